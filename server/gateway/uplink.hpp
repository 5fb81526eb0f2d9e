#pragma once

#include <map>
#include <memory>

#include "loop/async_channel.hpp"
#include "loop/waiting.hpp"
#include "protocol/gateway.hpp"

namespace cordon {

/// The gateway's end of its channel to the supervisor.
class Uplink {
 public:
  Uplink(asio::io_context& io, Fd socket) : channel_(std::make_shared<AsyncChannel>(io, std::move(socket))) {}

  void tell(const FromGateway& message) { channel_->send(encode(message)); }
  /// Throws TurnedAway if that is the answer.
  template <typename Question>
  Async<typename Question::Reply> ask(const Question& question) {
    const GatewayQuestion asked{++last_ticket_, question};
    const GatewayAnswer answer = co_await answer_to(asked);
    co_return std::get<typename Question::Reply>(answer.reply);
  }

  /// Nothing once the supervisor has ended.
  Async<std::optional<ToGateway>> receive();
  void deliver(GatewayAnswer answer);

 private:
  struct Open {
    Latch answered;
    GatewayAnswer answer;
  };

  Async<GatewayAnswer> answer_to(const GatewayQuestion& question);

  std::shared_ptr<AsyncChannel> channel_;
  std::map<uint64_t, Open> open_;
  uint64_t last_ticket_ = 0;
};

}  // namespace cordon
