#pragma once

// How coroutines on one thread wait for each other.

#include <memory>
#include <vector>

#include "loop/asio.hpp"

namespace cordon {

Async<> pause_for(Duration time);
/// Lets whatever else is ready run first.
Async<> give_way();

/// Opens once. It must outlive those who wait for it.
class Latch {
 public:
  void open();
  bool is_open() const { return open_; }
  /// False if it is still shut after that time.
  Async<bool> wait(Duration patience = kForever);

 private:
  bool open_ = false;
  std::vector<std::weak_ptr<asio::steady_timer>> waiting_;
};

/// Lets one coroutine in at a time, in the order in which they came.
class Turn {
 public:
  /// The turn lasts as long as this does.
  using Held = std::shared_ptr<void>;

  Async<Held> take();
  bool is_free() const { return !last_ || last_->is_open(); }

 private:
  std::shared_ptr<Latch> last_;
};

}  // namespace cordon
