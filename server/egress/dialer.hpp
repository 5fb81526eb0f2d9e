#pragma once

#include <optional>
#include <vector>

#include "gateway/upstream.hpp"
#include "loop/workers.hpp"
#include "os/fd.hpp"
#include "policy/judge.hpp"

namespace cordon {

/// Reaches servers. It judges nothing.
class Dialer {
 public:
  /// Nothing if the answer takes longer than that.
  Async<std::optional<std::vector<Address>>> addresses_of(std::string host, Duration patience);

  struct Line {
    Fd socket;
    std::string address;
  };
  /// It is asked before each step how long that may take, and throws to end the attempt.
  using TimeLeft = std::function<Duration()>;
  /// Both throw if there is no way through.
  static Async<Line> connect(std::vector<Address> addresses, uint16_t port, const TimeLeft& time_left);
  /// For port 80 it asks for no tunnel, because proxies seldom allow one. The requests are passed on instead.
  Async<Fd> connect_through(UpstreamProxy proxy, Endpoint target, const TimeLeft& time_left);

 private:
  struct Answer {
    std::string host;
    std::vector<Address> addresses;
    int64_t time = 0;
  };

  Answer latest_;         ///< Package managers open connections to one host in bursts, which need only one look-up.
  Workers resolvers_{8};  ///< One slow name must not hold up the others.
};

}  // namespace cordon
