// The supervisor's parts, on real files and a fake backend.

#include <doctest/doctest.h>

#include "example.hpp"
#include "fake_backend.hpp"
#include "scratch.hpp"
#include "session/journal.hpp"
#include "session/notices.hpp"
#include "session/start.hpp"
#include "supervisor/call_runner.hpp"
#include "supervisor/housekeeping.hpp"
#include "supervisor/status.hpp"
#include "supervisor/tool_gate.hpp"
#include "support/environment.hpp"
#include "workspace/undo/history.hpp"

namespace cordon::test {
namespace {

class FakeSession {
 public:
  FakeSession() {
    for (const auto& path : {project, root + "/temp"}) make_directories(path);
    replace_file(project + "/file", "one");
    SessionState record = new_record({home, session.state(), home + "/.config/cordon"}, project, "default");
    record.registries_known = true;
    // The self-test would try a real backend.
    record.scratch = true;
    session.create([&] { return record; }, [](const SessionState&) { return false; });
    record_backend(session, backend.kind(), root + "/temp");
    parts = std::make_unique<SessionParts>(io, session, backend);
    session.update([](SessionState& changed) { changed.scratch = false; });
    runner = std::make_unique<CallRunner>(*parts);
    gate = std::make_unique<ToolGate>(*parts);
  }

  template <typename T>
  Started<T> start(Async<T> work) {
    return {io, std::move(work)};
  }

  Started<CallRunner::Begun> begin(const std::string& command, CallPurpose purpose = CallPurpose::Command) {
    return start(runner->begin({command, project, {}, purpose}, nullptr));
  }
  Strings end(CallId id) { return start(runner->end(id, 0)).result(); }
  Started<ToolVerdict> use_tool(ToolKind kind, const std::string& target) {
    return start(gate->judge({{"id", "Tool", kind, target}}, nullptr));
  }

  void give(Grant grant) const {
    grant.id = random_hex(4);
    grant.given = now_ms();
    session.update([&](SessionState& record) { record.grants.push_back(grant); });
  }

  /// No checkpoint ends while the result lasts, as if the project were huge.
  Fd hold_up_checkpoints() const {
    const std::string store = store_directory(session.state(), project);
    make_directories(store);
    return lock_file(store + "/lock");
  }

  bool plans_to_write(size_t call, const std::string& path) const {
    return judge(backend.planned.at(call), WriteFile{path}, FileType::File).allowed();
  }

  Strings checkpoint_causes() const {
    Strings causes;
    for (const Checkpoint& each : list_checkpoints(session, project)) causes.push_back(each.before);
    return causes;
  }

  ScratchDirectory scratch;
  std::string root = scratch.path;
  std::string home = root + "/home";
  std::string project = home + "/project";
  SessionDir session{home + "/.local/state/cordon", "s"};
  FakeBackend backend;
  asio::io_context io;
  std::unique_ptr<SessionParts> parts;
  std::unique_ptr<CallRunner> runner;
  std::unique_ptr<ToolGate> gate;
};

}  // namespace

TEST_CASE("a call is retired only once its last job has ended, and never on an unclear listing") {
  FakeBackend backend;
  CallTable calls(backend, 0);
  const auto policy = std::make_shared<Policy>();
  for (const CallId id : {1, 2}) calls.add(id, {policy}).open = false;
  const auto left_with = [&](std::vector<Job> jobs) {
    backend.running = std::move(jobs);
    calls.retire(calls.take_census());
    return calls.all().size();
  };
  CHECK(left_with({{10, 2, "sleep"}, {11, 0, "of no known call"}}) == 2);
  CHECK(left_with({{10, 2, "sleep"}}) == 1);
  CHECK(calls.activity() == Activity::JobsRemain);
  CHECK(calls.active_policies().since_idle.size() == 1);
  CHECK(left_with({}) == 0);
  CHECK(calls.active_policies().since_idle.empty());
  CHECK(backend.forgotten == std::vector<CallId>{1, 2});
}

TEST_CASE("a notice goes to the call that is under way, or else waits for the next") {
  FakeSession live;
  live.parts->notifier.tell_model("early");
  const CallId id = live.begin("true").result().id;
  live.parts->notifier.tell_both("late");
  CHECK(live.end(id) == Strings{"early", "late"});
  CHECK(take_notices(live.session, Audience::User) == "late");
}

TEST_CASE("while a call waits for a checkpoint, status, reads and the guard on protected names go on") {
  FakeSession live;
  live.backend.can.guards_new_names = false;
  const CallId job = live.begin("job &").result().id;
  live.backend.running = {{10, job, "job"}};
  live.end(job);
  Fd held = live.hold_up_checkpoints();
  replace_file(live.project + "/file", "two");
  auto waiting = live.begin("next");
  auto writing = live.use_tool(ToolKind::Write, live.project + "/file");

  CHECK(live.start(status_of(*live.parts)).result().jobs.size() == 1);
  CHECK(live.use_tool(ToolKind::Read, live.project + "/file").result().decision == Decision::Allow);
  live.end(live.begin("read", CallPurpose::ReadOneFile).result().id);
  replace_file(live.project + "/.mcp.json", "{}");
  tick(*live.parts);
  CHECK_FALSE(exists(live.project + "/.mcp.json"));
  CHECK(waiting.waits());
  CHECK(writing.waits());

  held.reset();
  CHECK(waiting.result().id > job);
  CHECK(writing.result().decision == Decision::Allow);
}

TEST_CASE("what has waited for a checkpoint is judged by the rules that hold afterwards") {
  FakeSession live;
  const std::string file = live.project + "/file";
  live.end(live.begin("control").result().id);
  Fd held = live.hold_up_checkpoints();
  replace_file(file, "two");
  auto call = live.begin("next");
  auto tool = live.use_tool(ToolKind::Write, file);
  CHECK((call.waits() && tool.waits()));
  live.give({.decision = Decision::Deny, .access = WriteFile{file}});
  held.reset();
  call.result();
  CHECK(live.plans_to_write(0, file));
  CHECK_FALSE(live.plans_to_write(1, file));
  CHECK(tool.result().decision == Decision::Deny);
}

TEST_CASE("of two calls that wait together, only one gets a --once grant") {
  FakeSession live;
  const std::string file = live.home + "/notes";
  live.give({.decision = Decision::Allow, .access = WriteFile{file}, .once = true});
  Fd held = live.hold_up_checkpoints();
  auto first = live.begin("first");
  auto second = live.begin("second");
  CHECK((first.waits() && second.waits()));
  held.reset();
  first.result();
  second.result();
  CHECK(live.plans_to_write(0, file));
  CHECK_FALSE(live.plans_to_write(1, file));
}

TEST_CASE("a late checkpoint does not take the cause from a tool that has yet to write") {
  FakeSession live;
  Fd held = live.hold_up_checkpoints();
  auto tool = live.use_tool(ToolKind::Write, live.project + "/file");
  CHECK(tool.waits());
  auto late = live.start(live.parts->checkpointer.flush(nullptr));
  CHECK(late.waits());
  held.reset();
  tool.result();
  late.result();
  replace_file(live.project + "/file", "two");
  live.start(live.parts->checkpointer.after_tool("id", nullptr)).result();
  live.start(live.parts->checkpointer.flush(nullptr)).result();
  CHECK(live.checkpoint_causes() == Strings{"the session's first call", "Tool ~/project/file"});
}

TEST_CASE("no call gets a permit once the session is ending") {
  FakeSession live;
  Fd held = live.hold_up_checkpoints();
  auto call = live.begin("late");
  CHECK(call.waits());
  auto ending = live.start(shut_down(*live.parts, nullptr));
  CHECK(ending.waits());
  held.reset();
  CHECK(contains(complaint([&] { call.result(); }), "has ended"));
  ending.result();
  CHECK(live.backend.planned.empty());
}

TEST_CASE("a running call that cannot be guarded again is stopped, and no other") {
  FakeSession live;
  const CallId first = live.begin("first").result().id;
  const CallId second = live.begin("second").result().id;
  live.backend.running = {{10, first, "first"}, {11, second, "second"}};
  live.backend.cannot_guard = true;
  live.parts->calls.all().at(first).unguarded = {live.project + "/.envrc"};
  for (const CallId id : {first, second}) live.runner->started(id, {});
  REQUIRE(live.backend.running.size() == 1);
  CHECK(live.backend.running[0].call == second);
}

TEST_CASE("where the kernel cannot count processes, too many of them stop the session's jobs") {
  FakeSession live;
  Limiter& limiter = live.parts->limiter;
  limiter.set_limits({.processes = 2});
  SKIP_IF(limiter.status().at(0).by == Enforcer::Cgroup);
  live.backend.running = {{10, 1, "a"}, {11, 1, "b"}};
  live.start(limiter.enforce(Thoroughness::Thorough)).result();
  CHECK(live.backend.running.size() == 2);
  live.backend.running.push_back({12, 1, "c"});
  CHECK(contains(live.start(limiter.enforce(Thoroughness::Thorough)).result(), "more than 2 processes"));
  CHECK(live.backend.running.empty());
}

TEST_CASE("a backend that cannot guard files runs no profile that needs it to, whatever that is called") {
  Capabilities can = kSeatbeltBackend.capabilities();
  const Policy policy = Example().with(R"({"files": {"must_protect": true}})").policy();
  CHECK(obstacle_to_calls({}, policy, can).empty());
  can.guards_inside_writable = false;
  CHECK(contains(obstacle_to_calls({}, policy, can), "\"p1\" does not run here"));
  CHECK(obstacle_to_calls({}, Example().policy(), can).empty());
}

TEST_CASE("a policy that cannot be loaded refuses calls, and there is no falling back on the last one") {
  FakeSession live;
  live.end(live.begin("control").result().id);
  live.session.update([](SessionState& record) { record.profile = "missing"; });
  CHECK(contains(complaint([&] { live.begin("next").result(); }), "missing"));
  CHECK(contains(live.start(status_of(*live.parts)).result().obstacle, "missing"));
  CHECK(live.backend.planned.size() == 1);
}

TEST_CASE("a repository that a job plants just after a grant was spent is not taken for the user's") {
  FakeSession live;
  const CallId job = live.begin("job &").result().id;
  live.backend.running = {{10, job, "job"}};
  live.end(job);
  live.parts->cache.invalidate();
  for (const char* name : {"objects", "refs", "hooks"}) make_directories(live.project + "/bare/" + name);
  replace_file(live.project + "/bare/HEAD", "ref: refs/heads/main\n");
  replace_file(live.project + "/bare/hooks/post-update", "#!/bin/sh\n", 0700);
  live.backend.running.clear();
  retire_calls(*live.parts, Thoroughness::EventsOnly);
  live.parts->policy.current();
  CHECK(exists(live.project + "/bare/HEAD"));
  CHECK_FALSE(exists(live.project + "/bare/hooks/post-update"));
}

TEST_CASE("a call hears of a limit that a measurement under way at its end finds exceeded") {
  FakeSession live;
  const CallId id = live.begin("fill").result().id;
  live.parts->limiter.set_limits({.temp_mb = 1});
  replace_file(live.root + "/temp/tmp/big", std::string(size_t{2} << 20, 'x'));
  tick(*live.parts);
  CHECK(contains(join(live.end(id), "\n"), "more than 1 MiB of temp space"));
}

TEST_CASE("a call that is refused after it was journalled has its end in the journal") {
  FakeSession live;
  live.end(live.begin("control").result().id);
  live.give({.decision = Decision::Allow, .access = WriteFile{live.home + "/notes"}, .once = true});
  // Without the lock, the grant cannot be spent.
  remove_tree(live.session.file("session.lock"));
  make_directories(live.session.file("session.lock"));
  CHECK(contains(complaint([&] { live.begin("true").result(); }), "session.lock"));
  Strings events;
  for (const auto& line : split(read_file(live.session.journal_file()).value_or(""), '\n'))
    events.push_back(parse_journal_line(line).value_or(JournalEntry{}).name);
  CHECK(join(events, " ") == "call exit call exit refusal");
}

}  // namespace cordon::test
