#pragma once

#include <string>

namespace cordon {

/// A layer's directory. It lies in Cordon's state, which no command can see.
struct LayerPlace {
  std::string directory;
  std::string lent = {};  ///< While a private home holds the layer's files, that directory.

  /// What differs from the real files, in the kernel's overlay format.
  std::string upper() const { return lent.empty() ? directory + "/upper" : lent; }
  std::string work() const { return directory + "/work"; }
  /// Where the overlay is mounted, in the session's namespace only.
  std::string view() const { return directory + "/view"; }
};

}  // namespace cordon
