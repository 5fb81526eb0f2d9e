#include "hooks/kill.hpp"

#include <fcntl.h>
#include <sys/select.h>
#include <sys/stat.h>

#include <csignal>
#include <map>

#include "os/error.hpp"
#include "os/fd.hpp"

namespace cordon {
namespace {

int signal_number(const std::string& text) {
  static const std::map<std::string, int> kNames = {
      {"hup", SIGHUP},   {"int", SIGINT},   {"quit", SIGQUIT}, {"abrt", SIGABRT}, {"kill", SIGKILL}, {"usr1", SIGUSR1},
      {"usr2", SIGUSR2}, {"alrm", SIGALRM}, {"term", SIGTERM}, {"stop", SIGSTOP}, {"cont", SIGCONT}, {"tstp", SIGTSTP}};
  if (const auto number = parse_number(text); number && *number >= 0 && *number < NSIG)
    return static_cast<int>(*number);
  const std::string name = lower(text);
  const auto found = kNames.find(name.starts_with("sig") ? name.substr(3) : name);
  if (found == kNames.end()) reject("kill: unknown signal {}", escape_controls(text));
  return found->second;
}

bool ask_supervisor(const std::string& temp, int number, int64_t target) {
  const std::string path = fmt::format("{}/.cordon-answer-{}", temp, getpid());
  unlink(path.c_str());
  check(mkfifo(path.c_str(), 0600), "kill: cannot create {}", path);
  const Fd answer(check(open(path.c_str(), O_RDWR), "kill: cannot open {}", path));
  const Fd requests(open((temp + "/.cordon-signals").c_str(), O_WRONLY | O_NONBLOCK));
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(answer.get(), &readable);
  timeval patience{10, 0};
  char verdict = 0;
  const bool answered = write_all(requests.get(), fmt::format("{} {} {}\n", number, target, getpid())) &&
                        select(answer.get() + 1, &readable, nullptr, nullptr, &patience) > 0 &&
                        read(answer.get(), &verdict, 1) == 1;
  unlink(path.c_str());
  return answered && verdict == 'y';
}

}  // namespace

int kill_through_supervisor(const std::string& temp, const Strings& arguments) {
  int number = SIGTERM;
  size_t next = 0;
  if (arguments.size() > 1 && is_one_of(arguments[0], {"-s", "-n"})) {
    number = signal_number(arguments[1]);
    next = 2;
  } else if (!arguments.empty() && arguments[0].starts_with('-') && arguments[0] != "--") {
    number = signal_number(arguments[0].substr(1));
    next = 1;
  }
  if (next < arguments.size() && arguments[next] == "--") ++next;
  if (next == arguments.size()) reject("usage: kill [-SIGNAL] PID...");
  int status = 0;
  for (; next < arguments.size(); ++next) {
    const auto target = parse_number(arguments[next]);
    if (target && ask_supervisor(temp, number, *target)) continue;
    complain(fmt::format("kill: {} is not a process of this session", escape_controls(arguments[next])));
    status = 1;
  }
  return status;
}

}  // namespace cordon
