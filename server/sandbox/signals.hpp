#pragma once

#include <csignal>
#include <vector>

#include "os/fd.hpp"

namespace cordon {

/// Turns the signals that a wrapper must pass on into bytes on a pipe. One at a time in a process.
/// A signal that the caller ignores, as under nohup, stays ignored, and the command inherits that.
class SignalPipe {
 public:
  SignalPipe();
  ~SignalPipe() { restore(); }
  SignalPipe(const SignalPipe&) = delete;
  SignalPipe& operator=(const SignalPipe&) = delete;

  int fd() const { return pipe_.read.get(); }
  /// Waits for one.
  int next();
  void restore() const;

 private:
  Pipe pipe_;
  sigset_t old_mask_{};
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace cordon
