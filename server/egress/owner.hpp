#pragma once

#include <functional>
#include <string>

#include "os/process.hpp"
#include "os/tcp_sockets.hpp"
#include "policy/host.hpp"
#include "policy/policy.hpp"
#include "session/ceiling_audit.hpp"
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
  std::shared_ptr<CeilingAudit> audit = std::make_shared<CeilingAudit>(session);
};

/// A script that runs outside the sandbox, in "/", with what the user's own programs need.
inline Command command_of_user(const SessionState& record, const std::string& script, const Strings& search_path,
                               int seconds) {
  Command command{
      {"/bin/sh", "-c", script}, {"HOME=" + environment_value("HOME"), "PATH=" + join(search_path, ":")}, "/", seconds};
  for (const auto& [name, value] : record.user_environment) command.environment.push_back(name + "=" += value);
  return command;
}

}  // namespace cordon
