#pragma once

#include "loop/background.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/process.hpp"

namespace cordon::test {

/// A directory that goes with this object.
struct ScratchDirectory {
  ScratchDirectory() = default;
  ~ScratchDirectory() { remove_tree(path); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  std::string path = make_unique_directory(environment_value("CORDON_TEST_SCRATCH") + "/u");
};

/// A coroutine that a test has started. The loop runs only while the test waits for one.
template <typename T>
class Started {
 public:
  Started(asio::io_context& io, Async<T> work) : io_(io) {
    asio::co_spawn(io, std::move(work), [state = state_](const std::exception_ptr& failure, auto... result) {
      state->done = true;
      state->failure = failure;
      ((state->result = std::move(result)), ...);
    });
  }

  /// Whether it is still waiting once all that was ready has run.
  bool waits() {
    io_.restart();
    io_.poll();
    return !state_->done;
  }

  /// Throws what it has thrown.
  auto result() {
    for (const int64_t deadline = now_ms() + 30'000; waits() && now_ms() < deadline;)
      io_.run_one_for(std::chrono::milliseconds(10));
    if (!state_->done) throw std::runtime_error("it never ended");
    if (state_->failure) std::rethrow_exception(state_->failure);
    return state_->result;
  }

 private:
  struct State {
    bool done = false;
    std::exception_ptr failure;
    std::conditional_t<std::is_void_v<T>, bool, T> result{};
  };

  asio::io_context& io_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace cordon::test
