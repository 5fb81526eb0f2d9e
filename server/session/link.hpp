#pragma once

// The client's side of the control socket. docs/architecture.md lists the requests.

#include <optional>

#include "os/channel.hpp"
#include "os/progress.hpp"
#include "session/directory.hpp"

namespace cordon {

constexpr int kProtocolVersion = 2;

inline std::string control_socket(const SessionDir& session) { return session.file("control.sock"); }

class SupervisorLink {
 public:
  /// Starts the session's supervisor if there is none.
  static SupervisorLink open(const SessionDir& session);
  static std::optional<SupervisorLink> open_if_running(const SessionDir& session);

  /// Throws what the supervisor throws. `report` hears how a long request is getting on.
  Message ask(const std::string& request, Json fields = Json::object(), const Progress::Report& report = {});
  /// For requests that have no answer.
  void tell(const std::string& request, Json fields, const std::vector<int>& fds = {}) const;
  void set_timeout(int seconds) const { channel_.set_timeout(seconds); }

 private:
  SupervisorLink(Fd socket, std::string session);
  Channel channel_;
  std::string session_;
};

/// The refusals behind the errors in a command's output, each on a new line. Empty if there are none.
std::string explain_output(const SessionDir& session, std::string_view output, const std::string& command,
                           const std::string& directory);

/// The running supervisor's process, if there is one.
std::optional<Owner> supervisor_of(const SessionDir& session);
void register_supervisor(const SessionDir& session);

/// Ends the session's jobs and its supervisor, and waits for that.
void stop_supervisor(const SessionDir& session);

}  // namespace cordon
