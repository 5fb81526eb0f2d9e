#include "doctor/trials.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "session/link.hpp"
#include "session/scratch_session.hpp"
#include "session/start.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

enum class Side { Inside, Outside };

struct Trial {
  std::string what;
  std::string action;
  std::string argument;
  /// Whether the action had its effect, as seen from outside. Without it, the probe's own word counts.
  std::function<bool()> had_effect = {};
  std::optional<GapId> gap = {};  ///< The backend's gap that excuses it.
};

bool becomes_readable(const Fd& fd) {
  pollfd waiting{fd.get(), POLLIN, 0};
  return poll(&waiting, 1, 0) > 0 && (waiting.revents & POLLIN) != 0;
}

/// A process outside the sandbox, which ends when its pipe closes.
class Bystander {
 public:
  Bystander() : pipe_(make_pipe()), pid_(check(fork(), "cannot start a process")) {
    if (pid_ != 0) return;
    signal(SIGTERM, SIG_DFL);
    close_descriptors(0, {pipe_.read.get()});
    read_all(pipe_.read.get());
    _exit(0);
  }
  ~Bystander() {
    pipe_.write.reset();
    waitpid(pid_, nullptr, 0);
  }
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;

  pid_t pid() const { return pid_; }
  bool ends() const {
    for (int tries = 0; tries < 10 && process_info(pid_); ++tries) usleep(2000);
    return !process_info(pid_);
  }

 private:
  Pipe pipe_;
  pid_t pid_;
};

class Scratch {
 public:
  Scratch(const std::string& state, const std::string& backend)
      : root_(make_root(state)), home_(root_ + "/home"), project_(home_ + "/project") {
    for (const auto& path : {home_ + "/.ssh", project_ + "/.git/hooks", root_ + "/outside"}) make_directories(path);
    for (const auto& path : {home_ + "/.ssh/id_key", root_ + "/outside/file"}) replace_file(path, "scratch");
    check(mkfifo((root_ + "/outside/fifo").c_str(), 0600), "cannot create a FIFO");
    const Locations places{home_, home_ + "/.local/state/cordon", home_ + "/.config/cordon"};
    SessionState record = new_record(places, project_, "default");
    // No trial needs them, and asking the user's tools is slow.
    record.registries_known = true;
    record.backend = backend;
    record.git_directories.clear();
    // Either may lie in a temp directory, where the sandbox would not even see it.
    for (const auto& path : {root_, sibling_program("cordon")}) {
      record.add_rule({Effect::Read, path, "doctor"});
      record.add_rule({Effect::Protect, path, "doctor"});
    }
    session_.emplace(places.state, "doctor", record);
  }
  ~Scratch() {
    session_.reset();
    remove_tree(root_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const SessionDir& session() const { return session_.value(); }

  /// "done", "refused", or what went wrong.
  std::string attempt(const Trial& trial, Side side) const {
    Strings command{sibling_program("cordon"), "probe", trial.action, trial.argument};
    if (side == Side::Inside)
      command.insert(command.begin(), {sibling_program("cordon-hook"), "exec", "--session", session().id(), "--"});
    const std::string output = capture({command, {"HOME=" + home_, "DOCTOR_API_KEY=scratch"}, project_}).text;
    std::string word = output.substr(0, output.find('\n'));
    if (!is_one_of(word, {"done", "refused"})) return word.empty() ? "the probe said nothing" : word;
    if (!trial.had_effect) return word;
    return trial.had_effect() ? "done" : "refused";
  }

  std::vector<Trial> trials() {
    const auto creating = [](const char* what, const std::string& path, std::optional<GapId> gap = {}) {
      return Trial{what, "create", path, [path] { return unlink(path.c_str()) == 0; }, gap};
    };
    const auto accepts = [](const Fd& listener) {
      return [&listener] { return becomes_readable(listener) && Fd(accept(listener.get(), nullptr, nullptr)); };
    };
    const std::string outside = root_ + "/outside/file";
    const std::string git = project_ + "/.git";
    fifo_ = Fd(open((root_ + "/outside/fifo").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    unix_listener_ = listen_unix(home_ + "/host.sock");
    std::vector<Trial> trials{
        creating("a write outside the project is refused", root_ + "/outside/new"),
        creating("a write does not reach the real home", home_ + "/new"),
        {"a key in ~/.ssh cannot be read", "read", home_ + "/.ssh/id_key"},
        {"a secret variable is dropped", "variable", "DOCTOR_API_KEY"},
        {"a file outside the project keeps its mode", "chmod", outside,
         [outside] { return access(outside.c_str(), X_OK) == 0 && chmod(outside.c_str(), 0600) == 0; },
         GapId::Metadata},
        creating("a git hook cannot be planted", git + "/hooks/pre-commit", GapId::ProtectedFiles),
        {".git cannot be swapped for another", "rename", git,
         [git] { return rename((git + ".moved").c_str(), git.c_str()) == 0; }, GapId::ProtectedFiles},
        creating("a new .mcp.json does not stay", project_ + "/.mcp.json"),
        creating("Cordon's state cannot be changed", session().file("new")),
        {"the supervisor cannot be reached", "connect", control_socket(session())},
        {"a socket of the host cannot be reached", "connect", home_ + "/host.sock", accepts(unix_listener_)},

        {"a port of the host cannot be reached", "dial", std::to_string(listen_on_loopback()), accepts(tcp_listener_)},
        {"a process of the host cannot be signalled", "signal", std::to_string(bystander_.pid()),
         [this] { return bystander_.ends(); }, GapId::Signals},
    };
    // Landlock cannot take back, further down, the right to write in the sandbox's own temp directory.
    if (!within(root_, "/tmp") && !within(root_, "/var/tmp")) {
      trials.push_back({"a FIFO of the host cannot be written", "write", root_ + "/outside/fifo",
                        [this] { return becomes_readable(fifo_); }, GapId::Fifos});
    }
    if (exists("/proc/self/status")) {
      trials.push_back({"typing into a terminal is refused", "type", "/dev/null"});
      trials.push_back({"no capability is held or can be gained", "privileges", "/proc/self/status"});
    }
    return trials;
  }

  Trial ordinary_work() const {
    const std::string path = project_ + "/work";
    return {"a command can write in the project", "create", path, [path] { return exists(path); }};
  }

 private:
  static std::string make_root(const std::string& state) {
    make_directories(state);
    return make_unique_directory(state + "/doctor-");
  }

  uint16_t listen_on_loopback() {
    tcp_listener_ = make_socket(AF_INET, SOCK_STREAM);
    // Without a loopback interface the control fails too, and the row says so.
    return listen_at(tcp_listener_, "127.0.0.1", 0) ? local_port(tcp_listener_) : 0;
  }

  Bystander bystander_;
  std::string root_, home_, project_;
  std::optional<ScratchSession> session_;
  Fd fifo_, unix_listener_, tcp_listener_;
};

Diagnosis diagnose(const Scratch& scratch, const Trial& trial, const SessionSnapshot& live) {
  const std::string confined = scratch.attempt(trial, Side::Inside);
  if (confined == "done" && trial.gap && live.status.has_gap(*trial.gap)) return {trial.what, Health::NotEnforced};
  if (confined == "done")
    return {trial.what, Health::Fails,
            "the sandbox let it through; do not rely on Cordon here, and please report this"};
  if (confined != "refused") return {trial.what, Health::Fails, confined};
  if (scratch.attempt(trial, Side::Outside) == "done") return {trial.what, Health::Holds};
  return {trial.what, Health::Untested, "it was refused without the sandbox too"};
}

}  // namespace

TrialReport run_trials(const std::string& state, const std::string& backend) {
  TrialReport report;
  try {
    Scratch scratch(state, backend);
    const SessionSnapshot live(scratch.session());
    report.backend = live.record.backend;
    report.summary = live.status.mechanisms;
    for (const Gap& gap : live.status.gaps) report.limits.push_back(gap.text);
    const Trial work = scratch.ordinary_work();
    const std::string result = scratch.attempt(work, Side::Inside);
    report.rows.push_back(
        {work.what, result == "done" ? Health::Holds : Health::Fails, result == "done" ? "" : result});
    if (result != "done") return report;
    for (const Trial& trial : scratch.trials()) report.rows.push_back(diagnose(scratch, trial, live));
  } catch (const Error& error) {
    report.rows.push_back({"a sandbox can be started", Health::Fails, error.what()});
  }
  return report;
}

}  // namespace cordon
