#pragma once

#include <string>

#include "sandbox/backend.hpp"

namespace cordon {

/// Where each call is a sandbox of its own, it cannot signal the jobs of earlier ones. The session's `kill` command
/// then asks here, through a FIFO, and the supervisor signals the target if it is one of the session's jobs.
class SignalBroker {
 public:
  /// Also writes the `kill` command and the shell prelude into `temp`/bin.
  explicit SignalBroker(std::string temp);
  int fd() const { return requests_.get(); }
  void serve(Backend& backend);

 private:
  std::string temp_;
  Fd requests_;
};

}  // namespace cordon
