#pragma once

#include <optional>
#include <string>
#include <unordered_map>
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
  std::vector<Link> links;  ///< The symlinks that were followed.
  Strings visited;          ///< Every name that the result depends on.
  bool operator==(const Resolved&) const = default;
};

/// Walks an absolute path as the kernel would. Names that do not exist yet are kept, and a dangling symlink leads to
/// the file that writing to it would create.
Resolved resolve(const std::string& path);

/// Resolves many paths at one moment, and asks about each name only once.
class Resolver {
 public:
  Resolved operator()(const std::string& path);

 private:
  const std::optional<std::string>& target_of(const std::string& path);
  std::unordered_map<std::string, std::optional<std::string>> targets_;
};

/// Whether the file system of an existing directory takes "A" and "a" for the same name.
bool ignores_case(const std::string& directory);

}  // namespace cordon
