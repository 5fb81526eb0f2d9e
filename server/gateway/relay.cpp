#include "gateway/relay.hpp"

#include <array>
#include <optional>
#include <vector>

#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr size_t kChunk = size_t{1} << 20;
// The kernel limits a user's pipe memory, and the user's other programs need their share.
constexpr size_t kMaxPipes = 8;
constexpr int kMovesPerTurn = 8;

/// Moves bytes from one socket to another: through a kernel pipe without copying them, if one is free.
class Mover {
 public:
  enum class Step { Moved, NeedsInput, NeedsRoom, Ended, Failed, Unwanted };

  Mover() = default;
  ~Mover() {
    if (pipe_) --pipes_made_;
  }
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;

  Step move(int from, int to, uint64_t& total) {
    if (!pipe_) borrow_pipe();
    Step step = pipe_ ? splice(from, to, total) : copy(from, to, total);
    // splice stops at TCP's urgent mark although the socket is readable. recv gets past it.
    if (step == Step::NeedsInput && starved_ && pipe_) step = copy(from, to, total);
    starved_ = step == Step::NeedsInput;
    if (pipe_ && waiting_ == 0) spare_.push_back(*std::exchange(pipe_, std::nullopt));
    return step;
  }

 private:
  static Step after(ssize_t result, Step if_blocked) {
    if (result == 0) return Step::Ended;
    if (errno == EAGAIN || errno == EINTR) return if_blocked;
    return if_blocked == Step::NeedsRoom ? Step::Unwanted : Step::Failed;
  }

  void borrow_pipe() {
    if (!spare_.empty()) {
      pipe_ = std::move(spare_.back());
      spare_.pop_back();
    } else if (pipes_made_ < kMaxPipes && (pipe_ = make_splice_pipe(kChunk))) {
      ++pipes_made_;
    }
  }

  Step splice(int from, int to, uint64_t& total) {
    if (waiting_ == 0) {
      const ssize_t taken = splice_bytes(from, pipe_->write.get(), kChunk);
      if (taken <= 0) return after(taken, Step::NeedsInput);
      waiting_ = static_cast<size_t>(taken);
    }
    const ssize_t given = splice_bytes(pipe_->read.get(), to, waiting_);
    if (given <= 0) return after(given, Step::NeedsRoom);
    waiting_ -= static_cast<size_t>(given);
    total += static_cast<size_t>(given);
    return Step::Moved;
  }

  /// Takes from the source only what the destination accepted, so that nothing has to be kept here.
  static Step copy(int from, int to, uint64_t& total) {
    static std::array<char, 131'072> buffer;
    const ssize_t seen = recv(from, buffer.data(), buffer.size(), MSG_PEEK);
    if (seen <= 0) return after(seen, Step::NeedsInput);
    const ssize_t given = send(to, buffer.data(), static_cast<size_t>(seen), MSG_NOSIGNAL);
    if (given <= 0) return after(given, Step::NeedsRoom);
    total += static_cast<size_t>(given);
    return recv(from, buffer.data(), static_cast<size_t>(given), 0) == given ? Step::Moved : Step::Failed;
  }

  static inline std::vector<Pipe> spare_;
  static inline size_t pipes_made_ = 0;
  std::optional<Pipe> pipe_;
  size_t waiting_ = 0;
  bool starved_ = false;
};

Async<> pump(std::shared_ptr<Tunnel> tunnel, Tcp::socket* from, Tcp::socket* to, uint64_t* total) {
  using Step = Mover::Step;
  Mover mover;
  ErrorCode error;
  for (int moves = 1; !tunnel->aborted && !error; ++moves) {
    const Step step = mover.move(from->native_handle(), to->native_handle(), *total);
    if (step == Step::Ended || (step == Step::Moved && tunnel->half_closed_at != 0)) tunnel->half_closed_at = now_ms();
    if (step == Step::Ended) {
      to->shutdown(Tcp::socket::shutdown_send, error);
      co_return;
    }
    if (step == Step::Unwanted && to == &tunnel->far) {
      // A server may answer and close without reading the whole request. Its answer is still on its way to the
      // client, and closing with input unread would reset it.
      static std::array<char, 65'536> discarded;
      while (!error) co_await from->async_read_some(asio::buffer(discarded), into(error));
      co_return;
    }
    if (step == Step::Failed || step == Step::Unwanted) break;
    if (step == Step::NeedsRoom) {
      co_await to->async_wait(Tcp::socket::wait_write, into(error));
    } else if (step == Step::NeedsInput) {
      co_await from->async_wait(Tcp::socket::wait_read, into(error));
    } else if (moves % kMovesPerTurn == 0) {
      co_await give_way();
    }
  }

  tunnel->abort();
}

}  // namespace

void Tunnel::abort() {
  aborted = true;
  ErrorCode ignored;
  for (Tcp::socket* socket : {&near, &far}) {
    socket->set_option(Tcp::socket::linger(true, 0), ignored);
    socket->close(ignored);
  }
}

void Tunnel::attach(const SharedFd& server) {
  far.assign(Tcp::v4(), server->release());
  if (aborted) abort();
}

Async<> relay(std::shared_ptr<Tunnel> tunnel) {
  ErrorCode error;
  for (Tcp::socket* socket : {&tunnel->near, &tunnel->far}) {
    socket->non_blocking(true, error);
    socket->set_option(Tcp::no_delay(true), error);
    socket->set_option(Tcp::socket::keep_alive(true), error);
  }
  // Clients mostly speak first, so their direction starts at once.
  const auto downward = std::make_shared<Latch>();
  asio::co_spawn(tunnel->near.get_executor(), pump(tunnel, &tunnel->far, &tunnel->near, &tunnel->received),
                 [downward](const std::exception_ptr&) { downward->open(); });
  co_await pump(tunnel, &tunnel->near, &tunnel->far, &tunnel->sent);
  co_await downward->wait();
}

}  // namespace cordon
