#pragma once

// Other paths at which a guarded file is found: where a variable has moved it, and where it is mounted once more.

#include <string>
#include <vector>

#include "os/platform.hpp"
#include "os/text.hpp"

namespace cordon {

/// What is at `from` is also, or instead, at `to`.
struct Alias {
  std::string from;
  std::string to;
  bool operator==(const Alias&) const = default;
};

/// What the user's variables move, going by the toolchains' `moved_by`. A relative value starts at the project.
std::vector<Alias> moves_by_variables(const Variables& environment, const std::string& home,
                                      const std::string& project);
/// Where those take `path`.
Strings moved_paths(const std::vector<Alias>& moves, const std::string& path);

/// The other paths to `path`, and to parts of it, among these mounts.
std::vector<Alias> aliases_by_mounts(const MountTable& mounts, const std::string& path);

std::string gpg_home_of(const std::vector<Alias>& moves, const std::string& home);

}  // namespace cordon
