#pragma once

#include "guard/own_version.hpp"

namespace cordon {

/// Whether the caller holds git's lock on the configuration.
enum class ConfigLock { Free, Held };

/// Carries the harmless keys of the session's version of a repository's configuration over to the real file, and the
/// user's changes back, key by key. False if it has to be tried again, because git is changing the file.
bool sync_git_config(const Policy& policy, const OwnVersion& version, ConfigLock lock);

}  // namespace cordon
