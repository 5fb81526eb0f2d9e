#include "gateway/uplink.hpp"

namespace cordon {

Async<std::optional<ToGateway>> Uplink::receive() {
  const auto message = co_await channel_->receive();
  if (!message) co_return std::nullopt;
  co_return decode<ToGateway>(*message);
}

void Uplink::deliver(GatewayAnswer answer) {
  Open& open = open_.at(answer.ticket);
  open.answer = std::move(answer);
  open.answered.open();
}

Async<GatewayAnswer> Uplink::answer_to(const GatewayQuestion& question) {
  Open& open = open_[question.ticket];
  tell(question);
  co_await open.answered.wait();
  GatewayAnswer answer = std::move(open.answer);
  open_.erase(question.ticket);
  if (const auto* refusal = std::get_if<TurnedAway>(&answer.reply)) turn_away(refusal->why, refusal->text);
  co_return answer;
}

}  // namespace cordon
