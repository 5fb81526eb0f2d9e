#pragma once

#include <string>
#include <vector>

#include "os/json.hpp"
#include "sandbox/landlock/reach.hpp"

namespace cordon {

/// The first ABI that has each feature.
constexpr int kAbiRefer = 2;
constexpr int kAbiTruncate = 3;
constexpr int kAbiTcp = 4;
constexpr int kAbiScopes = 6;
constexpr int kAbiUnixSockets = 9;

/// 0 if the kernel has no Landlock.
int landlock_abi();

struct LandlockRules {
  int abi = 0;  ///< 0 applies nothing
  /// With no namespaces around it, Landlock also limits reading, signals and abstract sockets.
  bool alone = false;
  std::vector<PathReach> paths = {};
  uint16_t tcp_port = 0;  ///< when alone, the only one that can be connected to
  bool any_signal = false;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LandlockRules, abi, alone, paths, tcp_port, any_signal)

void apply_landlock(const LandlockRules& rules);

}  // namespace cordon
