#include "mcp/child.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#if __has_include(<boost/process/v1/child.hpp>)
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/io.hpp>
#include <boost/process/v1/start_dir.hpp>
namespace process = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/io.hpp>
#include <boost/process/start_dir.hpp>
namespace process = boost::process;
#endif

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
  const std::unique_ptr<FILE, int (*)(FILE*)> output(fopen(path.c_str(), "a+e"), fclose);
  if (!output) fail_errno("cannot create {}", path);
  unlink(path.c_str());
  process::child child(process::exe = command[0], process::args = Strings(command.begin() + 1, command.end()),
                       process::start_dir = directory, process::std_in<process::null, process::std_out> output.get(),
                       process::std_err > output.get());
  ChildResult result;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  std::optional<Clock::time_point> asked_to_end;
  for (auto pause = 1ms; child.running(); pause = std::min(2 * pause, 20ms)) {
    if (!asked_to_end && (cancelled || Clock::now() > deadline)) {
      result.timed_out = !cancelled;
      asked_to_end = Clock::now();
      kill(child.id(), SIGTERM);
    }
    if (asked_to_end && Clock::now() > *asked_to_end + 1s) kill(child.id(), SIGKILL);
    if (call.pulse) call.pulse();
    std::this_thread::sleep_for(pause);
  }
  result.status = exit_status(child.native_exit_code());
  result.output = read_output(fileno(output.get()), static_cast<off_t>(kept));
  return result;
}

}  // namespace cordon
