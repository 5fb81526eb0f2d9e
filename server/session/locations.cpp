#include "session/locations.hpp"

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

namespace cordon {

Locations Locations::from_environment() {
  const std::string home = environment_value("HOME");
  if (!home.starts_with('/')) fail("HOME is not set to an absolute path, so Cordon cannot tell what to protect");
  Resolver resolver;
  // The XDG specification says to ignore a relative value.
  const auto below = [&](const char* variable, const char* fallback) {
    const std::string base = environment_value(variable);
    return resolver(join_path(base.starts_with('/') ? base : join_path(home, fallback), "cordon")).path;
  };
  return {resolver(home).path, below("XDG_STATE_HOME", ".local/state"), below("XDG_CONFIG_HOME", ".config")};
}

}  // namespace cordon
