#pragma once

// Boost 1.74 uses std::exchange without including it, and does not know that clang has standard coroutines.
#include <utility>

#define BOOST_ASIO_HAS_CO_AWAIT 1
#define BOOST_ASIO_HAS_STD_COROUTINE 1

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace cordon {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
template <typename T = void>
using Async = asio::awaitable<T>;

/// For co_await: puts a failure into `error` instead of throwing it.
inline auto into(ErrorCode& error) { return asio::redirect_error(asio::use_awaitable, error); }

using Duration = std::chrono::steady_clock::duration;
constexpr Duration kForever = std::chrono::hours(24 * 365 * 100);

// GCC 12 destroys a lambda or a braced temporary twice if it stands in a co_await expression, so each gets a name
// first.

}  // namespace cordon
