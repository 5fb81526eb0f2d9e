#pragma once

#include <sys/types.h>

#include <optional>

#include "os/channel.hpp"
#include "os/text.hpp"
#include "sandbox/layer_place.hpp"

namespace cordon {

/// The process that keeps a session's user, pid, network, IPC and mount namespaces alive, as pid 1 inside them.
/// It ends with the supervisor, however that ends, and the kernel then ends every job.
class NamespaceInit {
 public:
  /// Throws with the errno of the step that failed.
  NamespaceInit();
  ~NamespaceInit();
  NamespaceInit(const NamespaceInit&) = delete;
  NamespaceInit& operator=(const NamespaceInit&) = delete;

  /// For setns.
  int pidfd() const { return pidfd_.get(); }
  /// The session's /proc and /dev/pts.
  int proc() const { return proc_.get(); }
  int terminals() const { return terminals_.get(); }
  /// The host's graphics devices in the session's /dev. A call that is not to have them has to hide them.
  const Strings& gpus() const { return gpus_; }
  bool alive() const;
  /// A socket in the session's network namespace.
  Fd socket(int family, int type, int protocol);
  /// Signals every other process inside, in one step that no fork can slip past. False if there is none.
  bool signal_all(int number);

  /// Mounts it in the session's namespace, from where each call takes it.
  void mount_layer(const std::string& root, const LayerPlace& place);

 private:
  /// Throws what the holder reports.
  Message ask(const Json& request);
  pid_t pid_ = -1;
  Strings gpus_;
  std::optional<Channel> channel_;
  Fd pidfd_, proc_, terminals_;
};

}  // namespace cordon
