#pragma once

#include <string>
#include <vector>

#include "os/json.hpp"

namespace cordon {

/// One operation on a call's view of the file system, which starts out as the host's, read-only.
struct MountStep {
  enum class Kind {
    Pin,       ///< the name cannot be renamed or removed
    Writable,  ///< `source`, writable
    ReadOnly,  ///< `source`, read-only
    Overlay,   ///< the same files read-only, but no socket among them can be connected to
    Hide,      ///< an empty directory or an unreadable file
    Skeleton,  ///< like Hide, with room for the mount points of later steps
    Symlink,   ///< a symlink to `source`
    Redirect,  ///< the symlink `source`, in place of a file
  };
  Kind kind;
  std::string path;
  std::string source = {};
  bool directory = true;
  bool create = false;  ///< the mount point has to be made first
};

/// In the session's own /dev, where nothing inside can change them.
constexpr const char* kEmptyDirectory = "/dev/.cordon/directory";
constexpr const char* kUnreadableFile = "/dev/.cordon/file";
constexpr const char* kIgnoredDirectory = "/dev/.cordon/ignored";

inline void to_json(Json& json, const MountStep& step) {
  json = Json::array({step.kind, step.path, step.source, step.directory, step.create});
}

inline void from_json(const Json& json, MountStep& step) {
  step = {json.at(0).get<MountStep::Kind>(), json.at(1).get<std::string>(), json.at(2).get<std::string>(),
          json.at(3).get<bool>(), json.at(4).get<bool>()};
}

}  // namespace cordon
