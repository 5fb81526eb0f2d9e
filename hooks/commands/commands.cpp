#include "hooks/commands/commands.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/readable.hpp"
#include "protocol/codec.hpp"

namespace cordon {

bool SessionCommand::ask(const BrokerRequest& request) const {
  const int64_t number = getpid();
  const std::string fifo = paths.answer(number);
  replace_file(paths.request(number), encode(request).bytes);
  unlink(fifo.c_str());
  check(mkfifo(fifo.c_str(), 0600), "{}: cannot create {}", name, fifo);
  const Fd answer(check(open(fifo.c_str(), O_RDWR | O_CLOEXEC), "{}: cannot open {}", name, fifo));
  const Fd requests(open(paths.requests().c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  char verdict = 0;
  const bool answered = write_all(requests.get(), encode(number).bytes) && becomes_readable(answer.get(), {10, 0}) &&
                        read(answer.get(), &verdict, 1) == 1;
  unlink(fifo.c_str());
  unlink(paths.request(number).c_str());
  if (!answered) fail("{}: the session's supervisor does not answer", name);
  return verdict == 'y';
}

std::vector<ListedJob> SessionCommand::jobs(bool with_sockets) const {
  if (!ask(ListJobs{with_sockets})) fail("{}: cannot list the session's processes", name);
  auto listed = decode<std::vector<ListedJob>>({read_file(paths.jobs(), SIZE_MAX - 1).value_or(""), {}});
  std::erase_if(listed, [](const ListedJob& job) { return job.pid == getpid(); });
  std::sort(listed.begin(), listed.end(), [](const auto& a, const auto& b) { return a.pid < b.pid; });
  return listed;
}

std::string SessionCommand::real_program() const {
  // A program that stands before this one on PATH may be what has started it.
  Strings directories = split(environment_value("PATH"), ':');
  const auto own = std::find(directories.begin(), directories.end(), paths.commands());
  if (own != directories.end()) directories.erase(directories.begin(), own);
  for (const auto& directory : directories) {
    std::string program = directory + "/" + name;
    if (!within(directory, paths.temp) && access(program.c_str(), X_OK) == 0) return program;
  }
  complain(name + ": command not found");
  _exit(127);
}

void SessionCommand::become_real(const Strings& new_arguments) const {
  // ssh starts itself again by this name for a jump host.
  Strings words{name == "ssh" ? paths.commands() + "/ssh" : name};
  words.insert(words.end(), new_arguments.begin(), new_arguments.end());
  execv(real_program().c_str(), c_strings(words).data());
  fail_errno("cannot run {}", name);
}

int run_session_command(const std::string& script, const Strings& arguments) {
  const std::string path = absolute(script, script.starts_with('/') ? "/" : current_directory(), "/");
  const SessionCommand command{name_of(path), arguments, {parent_of(parent_of(path))}};
  const std::string& name = command.name;
  if (is_one_of(name, {"pgrep", "pkill", "lsof"}) && !environment_value("CORDON_HOST_PROCESSES").empty())
    command.become_real(arguments);
  static const std::map<std::string, int (*)(const SessionCommand&)> kCommands{
      {"kill", run_kill},   {"pgrep", run_pgrep},
      {"pkill", run_pgrep}, {"ps", run_ps},
      {"lsof", run_lsof},   {"ssh", run_ssh},
      {"scp", run_ssh},     {"sftp", run_ssh},
      {"git", run_git},     {"cordon-connect", run_connect}};
  if (!kCommands.contains(name)) reject("the session has no command {}", escape_controls(name));
  return kCommands.at(name)(command);
}

}  // namespace cordon
