#include "loop/waiting.hpp"

namespace cordon {

Async<> pause_for(Duration time) {
  Latch never;
  co_await never.wait(time);
}

Async<> give_way() {
  const auto executor = co_await asio::this_coro::executor;
  co_await asio::post(executor, asio::use_awaitable);
}

void Latch::open() {
  open_ = true;
  for (const auto& each : std::exchange(waiting_, {})) {
    if (const auto timer = each.lock()) timer->cancel();
  }
}

Async<bool> Latch::wait(Duration patience) {
  if (open_) co_return true;
  const auto executor = co_await asio::this_coro::executor;
  const auto timer = std::make_shared<asio::steady_timer>(executor, patience);
  waiting_.push_back(timer);
  ErrorCode woken;
  co_await timer->async_wait(into(woken));
  co_return open_;
}

Async<Turn::Held> Turn::take() {
  const auto before = std::exchange(last_, std::make_shared<Latch>());
  Held held(last_.get(), [mine = last_](void*) { mine->open(); });
  if (before) co_await before->wait();
  co_return held;
}

}  // namespace cordon
