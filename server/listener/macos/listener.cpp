#include "listener/listener.hpp"

#include "os/error.hpp"

namespace cordon {

void start_listener(const SharedFd& /*notifications*/, const std::shared_ptr<const Listening>& /*listening*/) {
  fail("macOS has no system-call listener");
}

bool has_left_system_call(const WritingThread& /*thread*/) { return false; }

std::string core_file_pattern() { return ""; }

}  // namespace cordon
