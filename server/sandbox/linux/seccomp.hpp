#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace cordon {

struct FilterOptions {
  /// Without them, the filter also has to close the network and System V IPC, and what Landlock is too old to close.
  bool namespaces = true;
  int landlock_abi = 0;
  bool tcp = false;  ///< without namespaces: leaves IPv4 TCP to Landlock, which holds it to the gateway's port
  bool profiling = false;
  bool nested_sandboxes = false;
  auto operator<=>(const FilterOptions&) const = default;
};

/// A BPF program. It is built once, and each call only loads it.
const std::vector<uint8_t>& seccomp_filter(const FilterOptions& options);

}  // namespace cordon
