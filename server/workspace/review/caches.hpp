#pragma once

// Package caches are part of the home layer, but belong to the project: one session hands them on to the next.

#include "os/fd.hpp"
#include "workspace/review/layer.hpp"

namespace cordon {

/// Whether tools write there on their own account, so that nobody wants to hear of it.
bool is_cache(const std::string& path, const std::string& home);

/// Whether such a place lies below this one.
bool leads_to_cache(const std::string& path, const std::string& home);

/// Both move them, so that no two sessions ever share one. Nothing may be using the layer.
void take_caches(const Layer& home, const std::string& state, const std::string& project);
void hand_on_caches(const Layer& home, const std::string& state, const std::string& project);

/// For a home that cannot have a layer: a directory of this project's that no other session is using.
struct PrivateCaches {
  PrivateCaches(const std::string& state, const std::string& project);
  /// Some tools keep their settings beside their caches. `home` is the one that commands get.
  void link_settings(const std::string& home) const;

  std::string directory;
  Fd claim;
};

}  // namespace cordon
