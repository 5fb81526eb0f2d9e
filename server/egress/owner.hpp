#pragma once

#include <functional>
#include <string>

#include "os/tcp_sockets.hpp"
#include "policy/host.hpp"
#include "policy/policy.hpp"
#include "session/directory.hpp"

namespace cordon {

/// What the ways out need from the rest of the supervisor.
struct EgressOwner {
  SessionDir session;
  const SessionState& record;
  std::function<void(const std::string&)> tell_model;
  std::function<void(const std::string&)> tell_both;
  /// It is called before anything passes. If it throws, nothing does.
  std::function<void(const Endpoint&)> on_connect;
  std::function<PolicyPtr()> current_policy;
  std::function<void(const Strings& once_grants)> spend;
  /// Whether one of the session's processes holds this end of a connection.
  std::function<bool(const TcpSocket&)> is_from_job = [](const TcpSocket&) { return false; };
};

}  // namespace cordon
