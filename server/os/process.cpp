#include "os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS declares it in no header

namespace cordon {
namespace {

/// A nameless file, so that neither side has to wait for the other.
Fd file_holding(std::string_view content) {
  if (content.empty()) return {};
  const std::unique_ptr<FILE, int (*)(FILE*)> file(tmpfile(), fclose);
  Fd copy(file ? fcntl(fileno(file.get()), F_DUPFD_CLOEXEC, 4) : -1);
  if (!copy || !write_all(copy.get(), content) || lseek(copy.get(), 0, SEEK_SET) != 0)
    fail_errno("cannot pass on the input");
  return copy;
}

/// Without an `output`, what goes wrong is written to `errors`, which the program has as stderr and as number 3.
[[noreturn]] void become(const Command& command, int output, int errors, int input = -1) {
  try {
    const int nothing = check(open("/dev/null", O_RDWR), "cannot open /dev/null");
    errors = fcntl(errors, F_DUPFD, 4);
    dup2(output < 0 ? nothing : output, STDOUT_FILENO);
    dup2(output < 0 ? errors : STDOUT_FILENO, STDERR_FILENO);
    dup2(input < 0 ? nothing : input, STDIN_FILENO);
    errors = dup2(errors, 3);
    if (output >= 0) fcntl(errors, F_SETFD, FD_CLOEXEC);
    close_descriptors(4);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    signal(SIGPIPE, SIG_DFL);
    check(chdir(command.directory.c_str()), "cannot enter {}", command.directory);
    execve(command.arguments[0].c_str(), c_strings(command.arguments).data(), c_strings(command.environment).data());
    fail_errno("cannot run {}", command.arguments[0]);
  } catch (const std::exception& error) {
    write_all(errors, error.what());
  }
  _exit(kExitNotConfined);
}

}  // namespace

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Strings current_environment() {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::string sibling_program(const std::string& name) { return join_path(parent_of(process_program(getpid())), name); }

int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int wait_for(pid_t child) {
  int status = 0;
  check(retry([&] { return waitpid(child, &status, 0); }), "cannot wait for a process");
  return exit_status(status);
}

int exit_status_of(const std::function<int()>& work) {
  try {
    return work();
  } catch (const Error& error) {
    complain(error.what());
    return error.status;
  } catch (const std::exception& error) {
    complain(std::string("internal error: ") + error.what());
    return kExitNotConfined;
  }
}

int64_t now_ns() {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

std::string random_hex(size_t bytes) {
  std::string raw(bytes, '\0');
  check(getentropy(raw.data(), bytes), "cannot get random bytes");
  std::string hex;
  for (const char byte : raw) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  constexpr uint64_t kEnough = 1 << 17;
  // macOS accepts a limit above its ceiling, and reports it back, but does not honour it.
  limit.rlim_cur =
      std::min<uint64_t>({limit.rlim_max, std::max<uint64_t>(limit.rlim_cur, kEnough), descriptor_ceiling()});
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::vector<char*> c_strings(const Strings& strings) {
  std::vector<char*> pointers;
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Output capture(const Command& command) {
  const Fd given = file_holding(command.input);
  Pipe pipe = make_pipe();
  const pid_t child = check(fork(), "cannot start a process");
  if (child == 0) become(command, pipe.write.get(), pipe.write.get(), given.get());
  pipe.write.reset();
  Output output;
  int status = 0;
  bool ended = false;
  std::array<char, 8192> buffer;
  const int64_t deadline = command.seconds == 0 ? INT64_MAX : now_ms() + command.seconds * 1000;
  while (!ended || output.text.size() < command.limit) {
    if (!ended && now_ms() > deadline) kill(child, SIGKILL);
    pollfd input{pipe.read.get(), POLLIN, 0};
    if (poll(&input, 1, ended ? 0 : 50) > 0) {
      const ssize_t count = retry([&] { return read(pipe.read.get(), buffer.data(), buffer.size()); });
      if (count <= 0) break;
      if (output.text.size() < command.limit) output.text.append(buffer.data(), static_cast<size_t>(count));
    } else if (ended) {
      break;
    }
    ended = ended || waitpid(child, &status, WNOHANG) == child;
  }
  output.status = ended ? exit_status(status) : wait_for(child);
  return output;
}

void start_detached(const Command& command, int report) {
  const pid_t child = check(fork(), "cannot start a process");
  if (child == 0) {
    setsid();
    if (fork() == 0) become(command, -1, report);
    _exit(0);
  }
  // The result does not matter, and there is none if the caller ignores SIGCHLD.
  retry([&] { return waitpid(child, nullptr, 0); });
}

}  // namespace cordon
