#include "mcp/child.hpp"

#include <fcntl.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "os/child.hpp"
#include "os/error.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::string read_at(int fd, off_t offset, off_t size) {
  std::string text(static_cast<size_t>(size), '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(pread(fd, text.data(), text.size(), offset), 0)));
  return text;
}

std::string read_output(int fd, off_t kept) {
  const off_t size = lseek(fd, 0, SEEK_END);
  if (size <= 2 * kept) return read_at(fd, 0, size);
  return fmt::format("{}\n[{} bytes left out]\n{}", read_at(fd, 0, kept), size - 2 * kept,
                     read_at(fd, size - kept, kept));
}

}  // namespace

ChildResult run_child(const McpCall& call, const Strings& command, double seconds, size_t kept) {
  const std::atomic<bool>& cancelled = call.cancelled;
  const std::string directory = call.session.load().project;
  // A nameless file, so that a background job can go on writing afterwards.
  const std::string path = call.session.file("output-" + random_hex(6));
  const Fd output(check(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "cannot create {}", path));
  unlink(path.c_str());
  Child child({command, current_environment(), directory}, {.output = output.get()});

  ChildResult result;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  std::optional<Clock::time_point> asked_to_end;
  for (auto pause = 1ms; child.running(); pause = std::min(2 * pause, 20ms)) {
    if (!asked_to_end && (cancelled || Clock::now() > deadline)) {
      result.timed_out = !cancelled;
      asked_to_end = Clock::now();
      child.signal(SIGTERM);
    }
    if (asked_to_end && Clock::now() > *asked_to_end + 1s) child.signal(SIGKILL);
    if (call.pulse) call.pulse();
    std::this_thread::sleep_for(pause);
  }
  result.status = child.status();
  result.output = read_output(output.get(), static_cast<off_t>(kept));
  return result;
}

}  // namespace cordon
