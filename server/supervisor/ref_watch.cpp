#include "supervisor/ref_watch.hpp"

#include "git/branches.hpp"
#include "git/checkout.hpp"
#include "loop/workers.hpp"
#include "os/error.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "protocol/events.hpp"

namespace cordon {

RefWatch::RefWatch(PolicyCache& cache, CallTable& calls, Notifier& notifier, PathGuard& guard)
    : cache_(cache), calls_(calls), notifier_(notifier), guard_(guard) {
  checkout_ = checkout_of(cache.record().project, cache.record().home);
  if (checkout_.empty()) checkout_ = cache.record().project;
  repository_ = common_git_directory(own_git_directory(checkout_));
}

std::optional<Variables> RefWatch::read() {
  seen_changes_ = guard_.monitor().ref_changes();
  try {
    return ids_of_refs(read_ref_files(repository_));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void RefWatch::before_call() {
  if (cache_.record().scratch || std::exchange(active_, true) || !has_changed()) return;
  Variables now = read().value_or(last_);
  for (const auto& [name, id] : now) {
    if (!last_.contains(name) || last_.at(name) != id) humans_[name] = id;
  }
  last_ = std::move(now);
}

void RefWatch::before_tool(const std::string& path) {
  if (!within(path, repository_)) return;
  before_call();
  tool_may_write_ = true;
}

bool RefWatch::is_due() {
  if (!has_changed() && !calls_.busy() && !tool_may_write_) active_ = false;
  return active_ && has_changed() && cache_.loaded().policy;
}

Async<std::vector<RiskyRef>> RefWatch::ask(MovedRefsQuestion question) {
  constexpr int kAnswerSeconds = 10;
  std::vector<RiskyRef> risky;
  if (question.moved.empty()) co_return risky;
  question.checkout = checkout_;
  question.object_directories = {repository_ + "/objects"};
  const SessionDir& session = cache_.session();
  const std::string file = session.file("moved-refs.json");
  replace_file(file, to_text(json_of(question)));
  const Command command{.arguments = {sibling_program("cordon"), "moved-refs", session.state(), session.id(), file},
                        .environment = {},
                        .seconds = kAnswerSeconds};
  const Output output = co_await run_program(command);
  remove_file(file);
  const Json answer = parse_json(output.status == 0 ? output.text : "");
  if (answer.is_array()) {
    read_json(answer, risky);
    co_return risky;
  }
  for (const auto& [name, id] : question.moved) risky.push_back({name, {}});
  co_return risky;
}

Async<> RefWatch::check() {
  const Turn::Held turn = co_await turn_.take();
  if (!is_due()) co_return;
  const PolicyPtr policy = cache_.loaded().policy;
  std::vector<RiskyRef> risky;
  if (auto now = read()) {
    const Variables before = std::exchange(last_, std::move(*now));
    risky = co_await ask(question_about(before, last_, humans_));
  } else {
    risky.push_back({"the repository", {}});
  }
  // In a repository whose objects Cordon cannot read, that would be said after every commit.
  const bool is_foreign = last_.contains("HEAD") && !is_git_id(last_.at("HEAD"));
  if (risky.empty() || (is_foreign && std::exchange(told_of_unreadable_, true))) co_return;
  MovedRefEvent event;
  for (const RiskyRef& ref : risky) {
    event.refs.push_back(ref.name);
    for (const auto& path : ref.paths) add_once(event.paths, path);
  }
  notifier_.announce(event,
                     describe_risk(*policy, risky) +
                         ". Read that before you check it out or merge it outside the sandbox, where it can run");
}

Async<std::string> RefWatch::risk_of_new_worktree() {
  const Turn::Held turn = co_await turn_.take();
  if (!seen_changes_) co_return "";
  Variables starts = ids_of_refs(read_ref_files(repository_));
  // A worktree starts from one of these.
  const std::string branch = "refs/heads/" + current_branch(own_git_directory(checkout_));
  std::erase_if(starts, [&](const auto& ref) {
    return !is_one_of(ref.first, {"HEAD", branch, "refs/remotes/origin/HEAD", "refs/remotes/origin/main",
                                  "refs/remotes/origin/master"});
  });
  const PolicyPtr policy = cache_.loaded().policy;
  const std::vector<RiskyRef> risky = co_await ask(question_about(humans_, starts, humans_));
  co_return describe_risk(*policy, risky);
}

}  // namespace cordon
