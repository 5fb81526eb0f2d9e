#pragma once

#include <functional>

#include "os/fd.hpp"
#include "session/directory.hpp"

namespace cordon {

/// Reads a journal while it grows.
class JournalTail {
 public:
  /// It skips the first `start` bytes.
  explicit JournalTail(const SessionDir& session, off_t start = 0);
  /// Gives each whole line that it has not given yet.
  void read_on(const std::function<void(const std::string&)>& take);

 private:
  Fd file_;
  std::string partial_;
};

}  // namespace cordon
