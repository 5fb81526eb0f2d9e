#pragma once

#include <string>

#include "os/json.hpp"

namespace cordon {

enum class Reach { List, Read, Connect, Write };

/// What Landlock allows at and below a path. It has no way to take part of that back further down.
struct PathReach {
  std::string path;
  Reach reach;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathReach, path, reach)

}  // namespace cordon
