#pragma once

#include "os/file.hpp"

namespace cordon {

/// The host's, which the `gpu` feature opens.
inline Strings gpu_devices() {
  Strings paths;
  for (const auto& name : list_names("/dev")) {
    if (is_one_of(name, {"dri", "kfd", "dxg"}) || name.starts_with("nvidia")) paths.push_back("/dev/" + name);
  }
  return paths;
}

}  // namespace cordon
