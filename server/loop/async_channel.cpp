#include "loop/async_channel.hpp"

#include "loop/waiting.hpp"
#include "os/error.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxQueued = 16'384;
constexpr unsigned kMessagesPerTurn = 32;

}  // namespace

AsyncChannel::AsyncChannel(asio::io_context& io, Fd socket) : channel_(std::move(socket)), stream_(io, channel_->fd()) {
  stream_.native_non_blocking(true);
}

Async<std::optional<Message>> AsyncChannel::receive() {
  if (++received_in_a_row_ % kMessagesPerTurn == 0) co_await give_way();
  while (channel_) {
    try {
      if (auto message = channel_->receive_now()) co_return message;
    } catch (const Error&) {
      break;
    }
    if (channel_->closed()) break;
    received_in_a_row_ = 0;
    ErrorCode ignored;
    co_await stream_.async_wait(asio::posix::stream_descriptor::wait_read, into(ignored));
  }
  close();
  co_return std::nullopt;
}

void AsyncChannel::send(Message message) {
  if (queue_.size() == kMaxQueued) close();
  if (!channel_) return;
  queue_.emplace_back(std::move(message));
  if (queue_.size() == 1) send_queued();
}

void AsyncChannel::send_queued() {
  try {
    while (!queue_.empty() && channel_->send_some(queue_.front())) queue_.pop_front();
  } catch (const Error&) {
    close();
  }
  if (queue_.empty()) return;
  stream_.async_wait(asio::posix::stream_descriptor::wait_write,
                     [self = shared_from_this()](const ErrorCode&) { self->send_queued(); });
}

void AsyncChannel::close() {
  if (channel_) stream_.release();
  channel_.reset();
  queue_.clear();
}

}  // namespace cordon
