#pragma once

#include <string>
#include <vector>

#include "os/text.hpp"

namespace cordon {

struct Link {
  std::string path;
  std::string target;
  bool operator==(const Link&) const = default;
};

struct Resolved {
  std::string path;
  std::vector<Link> links;  ///< the symlinks that were followed
  Strings visited;          ///< every name that the result depends on
  bool operator==(const Resolved&) const = default;
};

/// Walks an absolute path as the kernel would. Names that do not exist yet are kept, and a dangling symlink leads to
/// the file that writing to it would create.
Resolved resolve(const std::string& path);

/// Whether the file system of an existing directory takes "A" and "a" for the same name.
bool ignores_case(const std::string& directory);

}  // namespace cordon
