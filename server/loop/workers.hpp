#pragma once

// What would hold up the loop runs elsewhere, and is awaited.

#include <functional>
#include <optional>

#include "loop/asio.hpp"
#include "os/process.hpp"

namespace cordon {

/// Threads for work that blocks. They start with the first piece of it.
class Workers {
 public:
  explicit Workers(size_t threads) : threads_(threads) {}

  /// Throws what `work` throws. False if it has not ended in time: it then goes on, so it must own what it uses.
  Async<bool> run(std::function<void()> work, Duration patience = kForever);

 private:
  size_t threads_;
  std::optional<asio::thread_pool> pool_;
};

/// Like capture(), but it gives the program no input.
Async<Output> run_program(Command command);

}  // namespace cordon
