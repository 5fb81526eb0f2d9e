#include "os/child.hpp"

// Boost 1.74 uses std::exchange without including it.
#include <utility>

#if __has_include(<boost/process/v1/child.hpp>)
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/posix.hpp>
#include <boost/process/v1/start_dir.hpp>
namespace process = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/posix.hpp>
#include <boost/process/start_dir.hpp>
namespace process = boost::process;
#endif

#include <fcntl.h>

#include <csignal>

#include "os/error.hpp"
#include "os/platform.hpp"

namespace cordon {

struct Child::Process {
  process::child child;
};

Child::Child(const Command& command, Streams streams, const std::string& image) {
  constexpr int kChannel = 3;
  const std::string& program = command.arguments.at(0);
  // Closing the descriptors below also closes the pipe on which the library would learn of this.
  const std::string& file = image.empty() ? program : image;
  check(access(file.c_str(), X_OK), "cannot run {}", escape_controls(program));
  // The library's own class for this reads past the end of entries that are shorter than the name it looks for.
  auto environment = c_strings(command.environment);
  const Fd nothing(check(open("/dev/null", O_RDWR | O_CLOEXEC), "cannot open /dev/null"));
  const int output = streams.output < 0 ? nothing.get() : streams.output;
  const int channel = streams.channel < 0 ? nothing.get() : streams.channel;
  const auto tidy = [&](auto& executor) {
    executor.exe = file.c_str();
    executor.env = environment.data();
    fcntl(kChannel, F_SETFD, streams.channel < 0 ? FD_CLOEXEC : 0);
    close_descriptors(kChannel + 1);
    ::signal(SIGPIPE, SIG_DFL);
  };
  try {
    process_ = std::make_unique<Process>(Process{process::child(
        process::exe = program, process::args = Strings(command.arguments.begin() + 1, command.arguments.end()),
        process::start_dir = command.directory, process::posix::fd.bind(STDIN_FILENO, nothing.get()),
        process::posix::fd.bind(STDOUT_FILENO, output), process::posix::fd.bind(STDERR_FILENO, output),
        process::posix::fd.bind(kChannel, channel), process::extend::on_exec_setup(tidy))});
  } catch (const process::process_error& error) {
    fail("cannot run {}: {}", escape_controls(program), error.what());
  }
}

Child::~Child() {
  signal(SIGKILL);
  std::error_code ignored;
  process_->child.wait(ignored);
}

bool Child::running() {
  std::error_code ignored;
  return process_->child.running(ignored);
}

void Child::signal(int number) {
  if (running()) kill(process_->child.id(), number);
}

int Child::status() const { return exit_status(process_->child.native_exit_code()); }

}  // namespace cordon
