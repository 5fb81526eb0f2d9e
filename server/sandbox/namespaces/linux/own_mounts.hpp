#pragma once

#include <vector>

#include "os/fd.hpp"
#include "protocol/launch_plan.hpp"

namespace cordon {

/// Each place in a running call is a stack: the real file, read-only, and on top of it at most one mount of the
/// session's own. Only that top is ever taken off, so the real file is never open to the call, not even for a moment.
class OwnMounts {
 public:
  /// Takes the sources. It runs in the session's mount namespace, where they are in sight.
  explicit OwnMounts(const std::vector<OwnMount>& mounts);
  /// It runs in the call's mount namespace. A place whose real name has gone is left out.
  void attach_all();

 private:
  Fd take_absence(bool directory);

  const std::vector<OwnMount>& mounts_;
  std::vector<Fd> sources_;
  Fd scratch_network_;  ///< A socket in the network namespace that absences are taken from.
  Fd settings_file_, settings_directory_;
};

/// Whether a protected path, opened with O_PATH, shows the session's own version or its absence.
bool is_own_mount(const Fd& top);

}  // namespace cordon
