#include "loop/workers.hpp"

#include <array>
#include <csignal>

#include "loop/streams.hpp"
#include "loop/waiting.hpp"
#include "os/child.hpp"
#include "os/error.hpp"

namespace cordon {

Async<bool> Workers::run(std::function<void()> work, Duration patience) {
  struct Progress {
    Latch done;
    std::exception_ptr failure;
  };
  const auto progress = std::make_shared<Progress>();
  const auto loop = co_await asio::this_coro::executor;
  if (!pool_) pool_.emplace(threads_);
  asio::post(*pool_, [work = std::move(work), progress, loop] {
    try {
      work();
    } catch (...) {
      progress->failure = std::current_exception();
    }
    asio::post(loop, [progress] { progress->done.open(); });
  });
  const bool done = co_await progress->done.wait(patience);
  if (done && progress->failure) std::rethrow_exception(progress->failure);
  co_return done;
}

Async<Output> run_program(Command command) {
  using namespace std::chrono_literals;
  Pipe pipe = make_pipe();
  Child child(command, {.output = pipe.write.get()});
  pipe.write.reset();
  set_nonblocking(pipe.read.get());
  const int64_t deadline = command.seconds == 0 ? INT64_MAX : now_ms() + int64_t{command.seconds} * 1000;
  Output output;
  std::array<char, 16'384> piece{};
  // What the program leaves in the background may keep the pipe open, so its end is not that of the pipe.
  while (true) {
    const bool running = child.running();
    const ssize_t size = read(pipe.read.get(), piece.data(), piece.size());
    if (size > 0) output.text.append(piece.data(), std::min<size_t>(size, command.limit - output.text.size()));
    if (!running && (size <= 0 || output.text.size() == command.limit)) break;
    if (now_ms() > deadline) child.signal(SIGKILL);
    if (size > 0) {
      co_await give_way();
    } else if (size == 0) {
      co_await pause_for(1ms);
    } else {
      co_await until_ready(pipe.read.get(), Direction::In, 20ms);
    }
  }
  output.status = child.status();
  co_return output;
}

}  // namespace cordon
