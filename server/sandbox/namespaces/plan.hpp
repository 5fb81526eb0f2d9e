#pragma once

#include <map>

#include "os/platform.hpp"
#include "protocol/launch_plan.hpp"
#include "sandbox/survey.hpp"
#include "sandbox/system.hpp"

namespace cordon {

/// What a plan depends on of the session itself.
struct Layout {
  std::string temp;
  int landlock_abi = 0;
  bool overlay_home = true;  ///< A read-only home can be shown through an overlay, which closes its sockets.
  std::map<std::string, std::string> layers = {};  ///< For each layered directory, where its layer is mounted.
  std::map<std::string, FileType> gpus = {};       ///< The machine's graphics devices in the session's /dev.
};

/// In the session's own /dev, where nothing inside can change them.
constexpr const char* kEmptyDirectory = "/dev/.cordon/directory";
constexpr const char* kUnreadableFile = "/dev/.cordon/file";
constexpr const char* kIgnoredDirectory = "/dev/.cordon/ignored";

/// Landlock's ABI 1 forbids every rename between directories, which costs more than it adds to the mounts.
constexpr bool helps_mounts(int abi) { return abi >= kAbiRefer; }

/// A pure function. The mounts have the pins first, deepest first; then the rest, parents before children.
NamespacePlan plan_namespaces(const Policy& policy, const Survey& survey, const Layout& layout);

std::set<std::string> pinned_names(const std::vector<MountStep>& steps);

/// Where the machine has the files that these steps mount, or mount on. `uppers` has the upper directory of each
/// layered one.
Strings places_of_mounts(const std::vector<MountStep>& steps, const Variables& uppers);

/// Whether no mount namespace may be kept between calls. A namespace has its own copy of every mount, and `umount`
/// neither writes nor frees a disk while a copy is left.
bool has_disk_to_unmount(const MountTable& mounts, const std::string& home);

}  // namespace cordon
