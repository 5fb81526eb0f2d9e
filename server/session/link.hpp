#pragma once

// The client's side of the control socket.

#include <optional>

#include "os/progress.hpp"
#include "protocol/channel.hpp"
#include "protocol/control.hpp"
#include "session/directory.hpp"

namespace cordon {

inline std::string control_socket(const SessionDir& session) { return session.file("control.sock"); }

class SupervisorLink {
 public:
  /// Starts the session's supervisor if there is none.
  static SupervisorLink open(const SessionDir& session);
  static std::optional<SupervisorLink> open_if_running(const SessionDir& session);

  /// Throws what the supervisor throws, or with EPIPE if it has ended. `report` hears how a long request is getting on.
  template <typename Request>
  typename Request::Reply ask(const Request& request, const Progress::Report& report = {}) {
    return std::get<typename Request::Reply>(decode<Answer<typename Request::Reply>>(exchange(request, report)));
  }
  int fd() const { return channel_.fd(); }
  void set_timeout(int seconds) const { channel_.set_timeout(seconds); }

 private:
  SupervisorLink(Fd socket, SessionDir session);
  Message exchange(const ControlRequest& request, const Progress::Report& report);

  Channel channel_;
  SessionDir session_;
};

/// The refusals behind the errors in a command's output, each starting with "cordon: ".
Strings explain_output(const SessionDir& session, FailedCommand failed);

/// The running supervisor's process, if there is one.
std::optional<Owner> supervisor_of(const SessionDir& session);
void register_supervisor(const SessionDir& session);

/// Ends the session's jobs and its supervisor, of whichever version, and waits until their work is put away.
void stop_supervisor(const SessionDir& session);
/// A supervisor answers a stop before it exits, and until then its session counts as in use.
void wait_for_exit(const Owner& supervisor);

}  // namespace cordon
