#include "session/link.hpp"

#include <csignal>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

// The first request waits for a scan of the project.
constexpr int kTimeoutSeconds = 100;
constexpr int kStopSeconds = 10;

void start_supervisor(const SessionDir& session) {
  const SessionState record = session.load();
  if (!session.is_live(record)) fail("the session \"{}\" has ended; start a new one", session.id());
  auto [ours, theirs] = make_socket_pair();
  // The caller's environment may hold secrets, or a library path that leads into the project.
  start_detached({{sibling_program("cordon"), "supervisor", "--state", session.state(), "--session", session.id()},
                  {"HOME=" + record.home}},
                 theirs.get());
  theirs.reset();
  const Channel report(std::move(ours));
  report.set_timeout(kTimeoutSeconds);
  const std::string answer = read_all(report.fd());
  if (answer == "ready") return;
  fail("cannot start the sandbox: {}", answer.empty() ? "its supervisor ended at once; run `cordon doctor`" : answer);
}

}  // namespace

SupervisorLink::SupervisorLink(Fd socket, std::string session)
    : channel_(std::move(socket)), session_(std::move(session)) {
  channel_.set_timeout(kTimeoutSeconds);
}

std::optional<SupervisorLink> SupervisorLink::open_if_running(const SessionDir& session) {
  Fd socket = connect_unix(control_socket(session));
  if (!socket) return std::nullopt;
  return SupervisorLink(std::move(socket), session.id());
}

SupervisorLink SupervisorLink::open(const SessionDir& session) {
  if (auto link = open_if_running(session)) return std::move(*link);
  session.load();
  const Fd lock = lock_file(session.file("start.lock"));
  if (auto link = open_if_running(session)) return std::move(*link);
  start_supervisor(session);
  if (auto link = open_if_running(session)) return std::move(*link);
  fail_errno("cannot reach the supervisor at {}", control_socket(session));
}

void SupervisorLink::tell(const std::string& request, Json fields, const std::vector<int>& fds) const {
  fields["request"] = request;
  fields["protocol"] = kProtocolVersion;
  channel_.send(fields, fds);
}

Message SupervisorLink::ask(const std::string& request, Json fields, const Progress::Report& report) {
  std::optional<Message> answer;
  try {
    tell(request, std::move(fields));
    while ((answer = channel_.receive()) && answer->body.contains("progress")) {
      if (report) report(text_of(answer->body, "progress"));
    }
  } catch (const Error& error) {
    if (error.code != EPIPE && error.code != ECONNRESET) {
      fail("the session's supervisor does not answer ({}); `cordon session stop {}` ends it", error.what(), session_);
    }
  }
  if (!answer)
    throw Error("the session's supervisor has ended; the next call starts a new one", kExitNotConfined, EPIPE);
  if (answer->body.contains("error")) throw Error(text_of(answer->body, "error"), answer->body.at("status").get<int>());
  return std::move(*answer);
}

std::string explain_output(const SessionDir& session, std::string_view output, const std::string& command,
                           const std::string& directory) {
  auto link = trim(output).empty() ? std::nullopt : SupervisorLink::open_if_running(session);
  if (!link) return "";
  const Message answer =
      link->ask("explain", {{"output", ends_of(output, 32'000)}, {"command", command}, {"directory", directory}});
  std::string text;
  for (const Json& notice : answer.body.at("notices")) text += "\ncordon: " + notice.get<std::string>();
  return text;
}

std::optional<Owner> supervisor_of(const SessionDir& session) {
  const Json stored = parse_json(read_file(session.file("supervisor.json")).value_or(""));
  if (!member(stored, "pid").is_number() || !member(stored, "started").is_number()) return std::nullopt;
  const Owner process{stored["pid"].get<int>(), stored["started"].get<uint64_t>()};
  return process.alive() ? std::optional(process) : std::nullopt;
}

void register_supervisor(const SessionDir& session) {
  const Owner self = Owner::of(getpid());
  write_stored(session.file("supervisor.json"), {{"pid", self.pid}, {"started", self.started}});
}

void stop_supervisor(const SessionDir& session) {
  auto link = SupervisorLink::open_if_running(session);
  if (!link) return;
  const auto process = supervisor_of(session);
  try {
    link->set_timeout(kStopSeconds);
    link->ask("stop");
  } catch (const Error& error) {
    if (error.code != EPIPE && process && process->alive()) kill(process->pid, SIGKILL);
  }
}

}  // namespace cordon
