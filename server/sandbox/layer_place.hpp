#pragma once

#include <string>

namespace cordon {

/// A layer's directory. It lies in Cordon's state, which no command can see.
struct LayerPlace {
  std::string directory;

  /// What differs from the real files, in the kernel's overlay format.
  std::string upper() const { return directory + "/upper"; }
  std::string work() const { return directory + "/work"; }
  /// Where the overlay is mounted, in the session's namespace only.
  std::string view() const { return directory + "/view"; }
};

}  // namespace cordon
