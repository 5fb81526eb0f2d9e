#include "session/link.hpp"

#include <csignal>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

// The first request waits for a scan of the project.
constexpr int kTimeoutSeconds = 100;
constexpr int kStopSeconds = 10;

Json registration_of(const SessionDir& session) {
  return parse_json(read_file(session.file("supervisor.json")).value_or(""));
}

/// A supervisor closes the connection at a request that it cannot read.
bool runs_another_version(const SessionDir& session) {
  return supervisor_of(session) && member(registration_of(session), "protocol") != kProtocolVersion;
}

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
  if (answer.ends_with("ready")) return;
  if (contains(lower(answer), "library not loaded") || contains(answer, "loading shared libraries")) {
    fail(
        "cannot start the sandbox: a library that Cordon was built with has gone, as after `brew upgrade`. Install "
        "Cordon again\n{}",
        trim(answer));
  }
  fail("cannot start the sandbox: {}", answer.empty() ? "its supervisor ended at once; run `cordon doctor`" : answer);
}

}  // namespace

SupervisorLink::SupervisorLink(Fd socket, SessionDir session)
    : channel_(std::move(socket)), session_(std::move(session)) {
  channel_.set_timeout(kTimeoutSeconds);
}

std::optional<SupervisorLink> SupervisorLink::open_if_running(const SessionDir& session) {
  Fd socket = connect_unix(control_socket(session));
  if (!socket) return std::nullopt;
  return SupervisorLink(std::move(socket), session);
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

Message SupervisorLink::exchange(const ControlRequest& request, const Progress::Report& report) {
  std::optional<Failure> failure;
  try {
    channel_.send(encode(kProtocolVersion, request));
    while (auto message = channel_.receive()) {
      // Whatever the reply is, its first byte reads as that of a Done.
      const auto answer = Decoder(*message).next<Answer<Done>>();
      if (std::holds_alternative<Done>(answer)) return std::move(*message);
      if (std::holds_alternative<Failure>(answer)) {
        failure = std::get<Failure>(answer);
        break;
      }
      if (report) report(std::get<ProgressNote>(answer).text);
    }
  } catch (const Error& error) {
    if (error.code != EPIPE && error.code != ECONNRESET)
      fail("the session's supervisor does not answer ({}); `cordon session stop {}` ends it", error.what(),
           session_.id());
  }
  if (failure) throw Error(failure->text, failure->status, failure->code);
  if (runs_another_version(session_))
    fail("the session runs under another version of Cordon; `cordon session stop {}` restarts it", session_.id());
  throw Error("the session's supervisor has ended; the next call starts a new one", kExitNotConfined, EPIPE);
}

Strings explain_output(const SessionDir& session, FailedCommand failed) {
  auto link = trim(failed.output).empty() ? std::nullopt : SupervisorLink::open_if_running(session);
  if (!link) return {};
  failed.output = ends_of(failed.output, 32'000);
  Strings lines = link->ask(Explain{std::move(failed)}).lines;
  for (auto& line : lines) line.insert(0, "cordon: ");
  return lines;
}

std::optional<Owner> supervisor_of(const SessionDir& session) {
  const Json stored = registration_of(session);
  if (!member(stored, "pid").is_number_integer() || !member(stored, "started").is_number_integer()) return std::nullopt;
  const Owner process{stored["pid"].get<int>(), stored["started"].get<uint64_t>()};
  return process.alive() ? std::optional(process) : std::nullopt;
}

void register_supervisor(const SessionDir& session) {
  const Owner self = Owner::of(getpid());
  write_stored(session.file("supervisor.json"),
               {{"pid", self.pid}, {"started", self.started}, {"protocol", kProtocolVersion}});
}

void wait_for_exit(const Owner& supervisor) {
  for (int waited_ms = 0; waited_ms < kStopSeconds * 1000 && supervisor.alive(); waited_ms += 2) usleep(2'000);
}

void stop_supervisor(const SessionDir& session) {
  auto link = SupervisorLink::open_if_running(session);
  const auto process = supervisor_of(session);
  const bool cannot_be_asked = process && (!link || runs_another_version(session));
  // Every version ends in good order at this signal.
  if (cannot_be_asked) kill(process->pid, SIGTERM);
  // One without a socket may be ending already, which can take long.
  if (!link) return;
  if (cannot_be_asked) {
    wait_for_exit(*process);
    if (process->alive()) kill(process->pid, SIGKILL);
    return;
  }
  try {
    link->set_timeout(kStopSeconds);
    link->ask(StopSession{});
  } catch (const Error& error) {
    if (error.code != EPIPE && process && process->alive()) kill(process->pid, SIGKILL);
  }
}

}  // namespace cordon
