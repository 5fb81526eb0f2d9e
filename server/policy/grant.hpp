#pragma once

// What reaches a policy besides profiles. Plain data, stored with the session.

#include <cstdint>
#include <string>

#include "policy/access.hpp"

namespace cordon {

/// In rising order of strictness.
enum class Decision { Allow, Ask, Deny };
CORDON_WORDS(Decision, "allow", "ask", "deny")

/// One `allow` or `deny` by the human. Times are milliseconds since 1970.
struct Grant {
  std::string id = {};
  Decision decision = Decision::Deny;
  Access access;  ///< A path in it was resolved when the grant was given.
  int64_t given = 0;
  int64_t expires = 0;  ///< 0 stands for never.
  bool once = false;
  bool saved = false;

  bool allows() const { return decision == Decision::Allow; }
  bool expired(int64_t now) const { return expires != 0 && expires <= now; }
};

enum class Effect {
  Read,     ///< Makes a path readable, and leaves writing as it was.
  Write,    ///< Makes it readable and writable.
  Protect,  ///< Stops writing, and leaves reading as it was.
  Hide,     ///< Stops both.
  Private,  ///< The sandbox has its own copy of this place.
  Layer,    ///< Makes it readable, and writes go to a layer instead of the originals.
};
CORDON_WORDS(Effect, "read", "write", "protect", "hide", "private", "layer")

/// A file rule that no profile states: it follows from the agent, the backend, git's set-up or Cordon itself.
struct BuiltinRule {
  Effect effect = Effect::Protect;
  std::string path;
  std::string reason;
  std::string pattern = {};  ///< If set, the rule is about the names below `path` that match it.
  bool locked = false;       ///< No profile or grant can override the rule.
  bool tools_only = false;   ///< It holds for the agent's file tools, which cannot make symlinks, and not for commands.
  bool for_host = false;     ///< It guards the agent's own files, and not Cordon's.
  CORDON_FIELDS(effect, path, reason, pattern, locked, tools_only, for_host)
  bool operator==(const BuiltinRule&) const = default;
};

inline BuiltinRule lock(Effect effect, const std::string& path, const std::string& why) {
  return {.effect = effect, .path = path, .reason = why, .locked = true};
}

/// For what could switch Cordon off in the agent.
inline BuiltinRule lock_for_agent(const std::string& path, const std::string& why) {
  return {.effect = Effect::Protect, .path = path, .reason = why, .locked = true, .for_host = true};
}

inline BuiltinRule open_to_tools(const std::string& path, const std::string& why) {
  return {.effect = Effect::Write, .path = path, .reason = why, .tools_only = true};
}

}  // namespace cordon
