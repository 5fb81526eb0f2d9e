#pragma once

#include <string>

namespace cordon {

/// Where a user's files are. All resolved.
struct Locations {
  std::string home;
  std::string state;
  std::string config;

  static Locations from_environment();
};

}  // namespace cordon
