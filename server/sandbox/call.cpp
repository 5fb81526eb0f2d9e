#include "sandbox/call.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/signals.hpp"
#include "sandbox/terminal.hpp"
#include "session/link.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS declares it in no header

namespace cordon {
namespace {

std::string variable_name(const std::string& entry) { return entry.substr(0, entry.find('=')); }

bool holds_url_with_password(std::string_view value) {
  for (size_t at = value.find("://"); at != std::string_view::npos; at = value.find("://", at + 1)) {
    const auto authority = value.substr(at + 3, value.find_first_of("/ ", at + 3) - at - 3);
    if (contains(authority, "@") && authority.find(':') < authority.rfind('@')) return true;
  }
  return false;
}

/// Values stay in this process: the supervisor judges by name.
Json describe_environment(const Strings& entries) {
  Json variables = Json::object();
  for (const auto& entry : entries) {
    Json& flagged = variables[variable_name(entry)];
    flagged = flagged == true || holds_url_with_password(entry);
  }
  return variables;
}

Strings confined_environment(Strings entries, const Json& answer) {
  const auto dropped = answer.at("drop").get<std::set<std::string>>();
  const Json& set = answer.at("set");
  std::erase_if(entries, [&](const std::string& entry) {
    return dropped.contains(variable_name(entry)) || set.contains(variable_name(entry));
  });
  for (const auto& item : set.items()) entries.push_back(item.key() + "=" + item.value().get<std::string>());
  for (auto& entry : entries) {
    if (entry.starts_with("PATH=")) entry.insert(std::strlen("PATH="), text_of(answer, "path_prefix"));
  }
  return entries;
}

void require_safe_stdio() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    struct stat info {};
    // A closed one would be taken by the next descriptor that is opened, such as the control socket.
    if (fstat(fd, &info) != 0) check(open("/dev/null", O_RDWR), "cannot open /dev/null");
    if (S_ISDIR(info.st_mode))
      fail("descriptor {} is a directory, through which a command could leave the sandbox", fd);
  }
}

void apply_limits(const Json& limits) {
  if (const std::string entrance = text_of(limits, "cgroup"); !entrance.empty()) {
    const Fd file(open(entrance.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file.get(), "0")) fail_errno("cannot join the session's cgroup");
  }
  // A limit on the address space would stop the JVM and V8, which reserve far more than they use.
  for (const auto& [key, resource] : {std::pair{"memory", RLIMIT_DATA}, {"processes", RLIMIT_NPROC}}) {
    if (!limits.contains(key)) continue;
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, limits.at(key).get<rlim_t>());
    check(setrlimit(resource, &limit), "cannot set the limit on {}", key);
  }
}

/// The supervisor gets the values of those variables that are a secret's source, and of no others.
void offer_secrets(SupervisorLink& link, const Json& names) {
  Json values = Json::object();
  for (const Json& name : names) values[name.get<std::string>()] = environment_value(name.get<std::string>().c_str());
  link.ask("secrets", {{"values", values}});
}

/// Passes signals on to the command's process group until the command ends.
int supervise(pid_t child, SignalPipe& signals, TerminalSide* terminal) {
  while (true) {
    int status = 0;
    const pid_t changed =
        check(waitpid(child, &status, WNOHANG | (terminal != nullptr ? WUNTRACED : 0)), "cannot wait");
    if (changed == child && !WIFSTOPPED(status)) return exit_status(status);
    if (changed == child && terminal != nullptr) terminal->command_stopped(child, WSTOPSIG(status));
    const int number = signals.next();
    if (number == SIGTSTP && terminal == nullptr) {
      // The command leads a session of its own, where the kernel discards SIGTSTP.
      kill(-child, SIGSTOP);
      raise(SIGSTOP);
    } else if (number != SIGCHLD) {
      kill(-child, number);
    }
  }
}

int launch(const SupervisorLink& link, const Message& grant, const std::string& directory, const Strings& command,
           const Strings& environment, TerminalSide* terminal) {
  join_session(grant);
  Pipe confined = make_pipe();
  SignalPipe signals;
  char** const own_environment = environ;
  const pid_t child = start_child([&] {
    try {
      signals.restore();
      // A process group shared with the caller would let kill(0) reach outside.
      if (terminal != nullptr) {
        terminal->adopt_command();
      } else {
        check(setsid(), "cannot leave the caller's session");
      }
      apply_limits(grant.body.at("limits"));
      const auto report = [&](const std::vector<int>& handles) { link.tell("started", Json::object(), handles); };
      enter_sandbox(grant, directory, command, environment, report, confined.write.get());
    } catch (const std::exception& error) {
      complain(fmt::format("the command was not run: {}", error.what()));
    }
  });
  environ = own_environment;
  confined.write.reset();
  char byte = 0;
  const bool started = retry([&] { return read(confined.read.get(), &byte, 1); }) == 1;
  const int status = supervise(child, signals, terminal);
  if (started) return status;
  complain("`cordon doctor` checks the sandbox on this machine");
  return kExitNotConfined;
}

void print_lines(const Json& lines) {
  for (const Json& line : lines) complain(line.get<std::string>());
}

}  // namespace

void run_command(const Strings& command, const Strings& environment, int confined_fd) {
  write_all(confined_fd, "k");
  close(confined_fd);
  auto variables = c_strings(environment);
  environ = variables.data();
  execvp(command[0].c_str(), c_strings(command).data());
  const int cause = errno;
  complain(
      fmt::format("{}: {}", escape_controls(command[0]), cause == ENOENT ? "command not found" : std::strerror(cause)));
  _exit(cause == ENOENT ? 127 : 126);
}

int run_call(const SessionDir& session, const CallRequest& request) {
  require_safe_stdio();
  const std::string directory = current_directory();
  const Strings inherited = current_environment();
  const Json begin{{"command", request.label.empty() ? shell_join(request.command) : request.label},
                   {"directory", directory},
                   {"variables", describe_environment(inherited)}};
  const Progress::Report report = request.make_command ? nullptr : Progress::Report(complain);
  auto link = SupervisorLink::open(session);
  Message grant;
  try {
    grant = link.ask("begin", begin, report);
  } catch (const Error& error) {
    if (error.code != EPIPE) throw;
    // It was on its way out, and nothing has run yet.
    link = SupervisorLink::open(session);
    grant = link.ask("begin", begin, report);
  }
  const Json& answer = grant.body;
  if (answer.contains("secret_sources")) offer_secrets(link, answer.at("secret_sources"));
  if (request.print_warnings) print_lines(answer.at("warnings"));
  const CallContext context{text_of(answer, "temp_inside"), text_of(answer, "temp_outside"),
                            text_of(answer, "shell_prelude"), text_of(answer, "project"), text_of(answer, "helper")};
  const Strings command = request.make_command ? request.make_command(context) : request.command;
  const Strings environment = confined_environment(inherited, answer);

  const auto run = [&](TerminalSide* terminal) {
    return launch(link, grant, directory, command, environment, terminal);
  };
  std::string shown;
  const int status = has_terminal() ? relay_terminal(open_pseudo_terminal(grant), run, shown) : run(nullptr);
  Json end{{"status", status}};
  if (status != 0) end.update({{"output", shown}, {"command", begin.at("command")}, {"directory", directory}});
  try {
    print_lines(link.ask("end", end).body.at("notices"));
  } catch (const Error& error) {
    complain(error.what());
  }
  return status;
}

}  // namespace cordon
