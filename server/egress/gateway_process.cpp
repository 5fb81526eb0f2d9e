#include "egress/gateway_process.hpp"

#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr auto kConfirmPatience = std::chrono::seconds(2);
constexpr size_t kLongestMessage = size_t{512} << 10;
// A command that can make the gateway crash must not get to try at full speed.
constexpr size_t kMaxStarts = 5;
constexpr int64_t kStartWindowMs = 10'000;

}  // namespace

bool GatewayProcess::start() {
  if (channel_) return true;
  while (!starts_.empty() && now_ms() - starts_.front() > kStartWindowMs) starts_.pop_front();
  if (starts_.size() == kMaxStarts) {
    problem_ = "it keeps ending, and is tried again in a few seconds";
    return false;
  }
  starts_.push_back(now_ms());
  try {
    auto [ours, theirs] = make_socket_pair();
    child_.emplace(Command{{sibling_program("cordon"), "gateway"}, {}}, Child::Streams{.channel = theirs.get()},
                   own_program());
    channel_ = std::make_shared<AsyncChannel>(io_, std::move(ours));
  } catch (const Error& error) {
    problem_ = error.what();
    return false;
  }
  problem_.clear();
  confined_ = false;
  in_background(io_, listen(channel_));
  events_.started();
  return true;
}

void GatewayProcess::send(const ToGateway& message) {
  if (channel_) channel_->send(encode(message));
}

void GatewayProcess::enforce(const ToGateway& message) {
  if (!channel_) return;
  send(message);
  send(Sync{++last_ticket_});
  in_background(io_, insist(unconfirmed_[last_ticket_] = std::make_shared<Latch>()));
}

Async<> GatewayProcess::insist(std::shared_ptr<Latch> confirmed) {
  const bool in_time = co_await confirmed->wait(kConfirmPatience);
  if (!in_time) kill("it did not answer");
}

Async<> GatewayProcess::enforced() {
  if (unconfirmed_.empty()) co_return;
  const auto latest = unconfirmed_.rbegin()->second;
  co_await latest->wait();
}

Async<> GatewayProcess::listen(std::shared_ptr<AsyncChannel> channel) {
  std::string why = "it ended by itself";
  try {
    while (true) {
      const auto message = co_await channel->receive();
      if (!message) break;
      if (message->bytes.size() > kLongestMessage) fail("its message is too long");
      take(decode<FromGateway>(*message));
    }
  } catch (const std::exception& error) {
    why = error.what();
  }
  if (channel == channel_) kill(why);
}

void GatewayProcess::take(FromGateway message) {
  if (!std::exchange(confined_, true)) {
    // It has read nothing yet, so these words are its own.
    problem_ = std::get<GatewayStarted>(message).problem;
    if (!problem_.empty()) throw Error(problem_);
    return;
  }
  if (const auto* sync = std::get_if<Sync>(&message)) {
    if (unconfirmed_.empty() || unconfirmed_.begin()->first != sync->ticket) fail("it confirmed what it was not told");
    unconfirmed_.extract(sync->ticket).mapped()->open();
    return;
  }
  events_.received(std::move(message), [asker = std::weak_ptr(channel_)](const GatewayAnswer& answer) {
    if (const auto channel = asker.lock()) channel->send(encode(ToGateway(answer)));
  });
}

void GatewayProcess::kill(const std::string& why) {
  child_.reset();
  std::exchange(channel_, nullptr)->close();
  for (const auto& [ticket, confirmed] : std::exchange(unconfirmed_, {})) confirmed->open();
  events_.ended(why);
}

}  // namespace cordon
