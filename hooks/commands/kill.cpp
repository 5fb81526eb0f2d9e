// kill, pkill and pgrep, for the session's jobs.

#include <regex.h>

#include <csignal>
#include <map>

#include "hooks/commands/commands.hpp"
#include "hooks/commands/options.hpp"
#include "os/error.hpp"
#include "os/fd.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

bool matches_pattern(const Options& options, const ListedJob& job) {
  const auto matches = [&](const std::string& operand) {
    const std::string pattern = options.has('x') ? "^(" + operand + ")$" : operand;
    regex_t regex{};
    if (regcomp(&regex, pattern.c_str(), REG_EXTENDED | REG_NOSUB | (options.has('i') ? REG_ICASE : 0)) != 0)
      reject("{} is not a regular expression", escape_controls(operand));
    // A program that is started through a symlink, as python3 is, goes by either name.
    const Strings names{name_of(job.program), name_of(job.command.substr(0, job.command.find(' ')))};
    const Strings texts = options.has('f') ? Strings{job.command} : names;
    const bool found = std::any_of(texts.begin(), texts.end(),
                                   [&](const auto& text) { return regexec(&regex, text.c_str(), 0, nullptr, 0) == 0; });
    regfree(&regex);
    return found;
  };
  return options.operands.empty() || std::any_of(options.operands.begin(), options.operands.end(), matches);
}

/// As on macOS, the processes that have started this one do not count. Their command holds the pattern too.
void leave_out_ancestors(std::vector<ListedJob>& jobs) {
  for (int pid = getppid();;) {
    const auto found = std::find_if(jobs.begin(), jobs.end(), [&](const ListedJob& job) { return job.pid == pid; });
    if (found == jobs.end()) return;
    pid = found->parent;
    jobs.erase(found);
  }
}

/// Takes "9", "KILL" or "SIGKILL".
std::optional<int> signal_named(const std::string& text) {
  static const std::map<std::string, int> kNames = {
      {"hup", SIGHUP},   {"int", SIGINT},   {"quit", SIGQUIT}, {"abrt", SIGABRT}, {"kill", SIGKILL}, {"usr1", SIGUSR1},
      {"usr2", SIGUSR2}, {"alrm", SIGALRM}, {"term", SIGTERM}, {"stop", SIGSTOP}, {"cont", SIGCONT}, {"tstp", SIGTSTP}};
  if (const auto number = parse_number(text); number && *number >= 0 && *number < NSIG)
    return static_cast<int>(*number);
  const std::string name = lower(text);
  const auto found = kNames.find(name.starts_with("sig") ? name.substr(3) : name);
  return found == kNames.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

int run_kill(const SessionCommand& command) {
  const Strings& arguments = command.arguments;
  std::string signal = "TERM";
  size_t next = 0;
  if (arguments.size() > 1 && is_one_of(arguments[0], {"-s", "-n"})) {
    signal = arguments[1];
    next = 2;
  } else if (!arguments.empty() && arguments[0].starts_with('-') && arguments[0] != "--") {
    signal = arguments[0].substr(1);
    next = 1;
  }
  const auto number = signal_named(signal);
  if (!number) reject("kill: unknown signal {}", escape_controls(signal));
  if (next < arguments.size() && arguments[next] == "--") ++next;
  if (next == arguments.size()) reject("usage: kill [-SIGNAL] PID...");
  int status = 0;
  for (; next < arguments.size(); ++next) {
    const auto target = parse_number(arguments[next]);
    if (target && command.ask(SignalJobs{*target, *number})) continue;
    complain(fmt::format("kill: {} is not a process of this session", escape_controls(arguments[next])));
    status = 1;
  }
  return status;
}

int run_pgrep(const SessionCommand& command) {
  const bool kills = command.name == "pkill";
  Strings arguments = command.arguments;
  const auto signal = kills && !arguments.empty() && arguments[0].starts_with('-')
                          ? signal_named(arguments[0].substr(1))
                          : std::nullopt;
  if (signal) arguments.erase(arguments.begin());
  // Every job is this user's, so -u and -U select all.
  const Options options(command.name, arguments, "aficlnoqvx", "dgPuU");
  if (options.operands.empty() && !options.has('P') && !options.has('g') && !options.has('u') && !options.has('U'))
    reject("usage: {} [OPTION...] PATTERN", command.name);
  std::vector<ListedJob> jobs = command.jobs();
  leave_out_ancestors(jobs);
  std::erase_if(jobs, [&](const ListedJob& job) {
    return (matches_pattern(options, job) && options.selects('P', job.parent) && options.selects('g', job.group)) ==
           options.has('v');
  });
  if (!jobs.empty() && (options.has('n') || options.has('o'))) jobs = {options.has('n') ? jobs.back() : jobs.front()};
  Strings lines;
  for (const ListedJob& job : jobs) {
    if (kills) command.ask(SignalJobs{job.pid, signal.value_or(SIGTERM)});
    const bool whole = options.has('a') || (options.has('l') && options.has('f'));
    const std::string name = whole ? " " + job.command : options.has('l') ? " " + name_of(job.program) : "";
    lines.push_back(std::to_string(job.pid) + escape_controls(name));
  }
  if (options.has('c')) lines = {std::to_string(jobs.size())};
  if (!kills && !lines.empty() && !options.has('q'))
    write_all(STDOUT_FILENO, join(lines, options.has('d') ? options.value('d') : "\n") + "\n");
  return jobs.empty() ? 1 : 0;
}

}  // namespace cordon
