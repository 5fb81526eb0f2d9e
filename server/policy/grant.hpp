#pragma once

// What reaches a policy besides profiles. Plain data, stored with the session.

#include <cstdint>
#include <string>

namespace cordon {

/// One `allow` or `deny` by the human.
struct Grant {
  std::string id;
  bool allow = true;
  std::string kind;     ///< read, write, net, socket, env, tool or secret
  std::string target;   ///< a path is absolute, as resolved when the grant was given
  int64_t given = 0;    ///< milliseconds since 1970
  int64_t expires = 0;  ///< likewise; 0 for never
  bool once = false;
  bool saved = false;

  bool expired(int64_t now) const { return expires != 0 && expires <= now; }
  std::string text() const { return (allow ? "allow " : "deny ") + kind + " " + target; }
};

enum class Effect {
  Read,     ///< makes readable, and leaves writing as it was
  Write,    ///< makes readable and writable
  Protect,  ///< stops writing, and leaves reading as it was
  Hide,     ///< stops both
  Private,  ///< the sandbox has its own copy of this place
  Layer,    ///< makes readable, and writes go to a layer instead of the originals
};

/// A file rule that follows from the surroundings: the host, the backend, the project's git set-up, Cordon itself.
struct BuiltinRule {
  Effect effect = Effect::Protect;
  std::string path;
  std::string reason;
  std::string pattern = {};  ///< matched below `path`
  bool locked = false;       ///< beyond any profile or grant
  bool tools_only = false;   ///< for the host's file tools, which cannot make symlinks, and not for commands
  bool for_host = false;     ///< about the host's files, not Cordon's
  bool operator==(const BuiltinRule&) const = default;
};

}  // namespace cordon
