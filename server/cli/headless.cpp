#include "cli/headless.hpp"

#include <sys/wait.h>

#include "cli/run_summary.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/process.hpp"
#include "os/readable.hpp"
#include "sandbox/signals.hpp"
#include "session/ceiling_files.hpp"
#include "session/journal_tail.hpp"
#include "session/link.hpp"
#include "session/locations.hpp"
#include "session/start.hpp"
#include "verbs/export.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

/// Finds the sessions that carry the run's id, and prints what they journal.
class HeadlessRun {
 public:
  HeadlessRun(std::string state, LogFormat format) : state_(std::move(state)), format_(format) {
    // The agent may resume one of these.
    for (const SessionDir& session : SessionDir::all(state_))
      others_[session.id()] = {file_stamp(session.record_file()), examine(session.journal_file()).st_size};
  }

  const std::string& id() const { return id_; }

  void catch_up() {
    for (const auto& name : list_names(state_ + "/sessions")) {
      if (is_session_id(name) && !followed_.contains(name)) consider({state_, name});
    }
    for (auto& [name, each] : followed_) {
      each.tail.read_on([&, &source = each](const std::string& line) {
        const Json entry = parse_json(line);
        if (!entry.is_object()) return;
        summary_.note(source.output.without_secrets(entry));
        print(source, entry);
      });
    }
  }

  /// Returns the exit status.
  int finish(int status) {
    catch_up();
    // Jobs could go on changing files after the summary.
    for (const auto& [name, each] : followed_) stop_supervisor(each.session);
    catch_up();
    if (followed_.empty()) {
      complain(
          "the command began no session, so Cordon confined nothing of it. Attach Cordon to the agent first: "
          "cordon setup AGENT --managed");
      if (status == 0) status = kExitNotConfined;
    }
    for (const auto& [name, each] : followed_) summary_.add_session(each.session);
    const Json summary = summary_.entry(status);
    const JournalExport output = followed_.empty() ? JournalExport() : followed_.begin()->second.output;
    write_all(STDOUT_FILENO,
              format_ == LogFormat::Otlp ? output.as_otlp(summary) : to_text(output.without_secrets(summary)) + "\n");
    return status;
  }

 private:
  struct Followed {
    SessionDir session;
    JournalTail tail;
    JournalExport output;
  };
  struct Other {
    std::string stamp;
    off_t journal_size = 0;
  };

  void consider(const SessionDir& session) {
    Other& known = others_[session.id()];
    const std::string stamp = file_stamp(session.record_file());
    if (std::exchange(known.stamp, stamp) == stamp) return;
    const auto record = session.load_if_sound();
    if (record && record->headless == id_ && !record->scratch)
      followed_.try_emplace(session.id(),
                            Followed{session, JournalTail(session, known.journal_size), JournalExport(session)});
  }

  void print(const Followed& source, Json entry) const {
    if (format_ == LogFormat::Otlp) return void(write_all(STDOUT_FILENO, source.output.as_otlp(entry)));
    entry["session"] = source.session.id();
    write_all(STDOUT_FILENO, to_text(source.output.without_secrets(std::move(entry))) + "\n");
  }

  std::string state_;
  LogFormat format_;
  std::string id_ = random_hex(8);
  std::map<std::string, Other> others_;
  std::map<std::string, Followed> followed_;
  RunSummary summary_;
};

pid_t start_agent(const Strings& command, const std::string& run, const SignalPipe& signals) {
  const pid_t agent = check(fork(), "cannot start a process");
  if (agent != 0) return agent;
  signals.restore();
  setenv(kHeadlessVariable, run.c_str(), 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  execvp(command[0].c_str(), c_strings(command).data());
  const int cause = errno;
  complain(fmt::format("cannot run {}: {}", escape_controls(command[0]), std::strerror(cause)));
  _exit(cause == ENOENT ? 127 : 126);
}

}  // namespace

int run_headless(const Strings& command, LogFormat format) {
  if (command.empty()) reject("usage: cordon headless [--format json|otlp] -- AGENT...");
  require_outside();
  // Under a broken ceiling the agent would be refused every call, and might still end well.
  read_ceiling();
  HeadlessRun run(Locations::from_environment().state, format);
  SignalPipe signals;
  const pid_t agent = start_agent(command, run.id(), signals);
  while (true) {
    run.catch_up();
    if (!becomes_readable(signals.fd(), {0, 200'000})) continue;
    const int number = signals.next();
    if (number != SIGCHLD) kill(agent, number);
    // As a container's first process, this one also inherits every orphan.
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == agent) return run.finish(exit_status(status));
    }
  }
}

}  // namespace cordon
