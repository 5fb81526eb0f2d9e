#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/text.hpp"
#include "policy/policy.hpp"

namespace cordon {

constexpr size_t kMaxRules = 10'000;
constexpr size_t kMaxExtendsDepth = 16;

/// One profile file, as written. docs/profiles.md explains the keys.
struct Profile {
  std::string name;
  std::string description;
  std::string warning;  ///< shown while the profile is in use
  Strings extends;
  std::string project;  ///< "", "write", "read" or "layer"
  std::string home;     ///< "", "layer", "read" or "empty"
  Strings read, write, layer, protect, hide, redact;
  Strings net_allow, net_deny, packages;
  std::optional<bool> registries, publish, unlisted_fetch;
  Strings sockets;
  Strings env_pass, env_drop;
  std::map<std::string, std::string> env_set;
  Strings tools_allow, tools_ask, tools_deny;
  std::optional<bool> auto_approve, confined_files;
  Strings taint_by, taint_trusted, taint_suspend;
  std::vector<Secret> secrets;
  Limits limits;
  std::map<std::string, bool> features;
  Strings mach_services;
  bool narrows_only = false;  ///< it comes from a project file that the human has not trusted

  size_t rule_count() const;
};

/// `file` is how messages name it.
Profile parse_profile(std::string_view text, const std::string& name, const std::string& file);
bool is_profile_name(std::string_view name);
bool is_variable_name(std::string_view name, bool wildcards);
/// What a profile would add to a sandbox, one line for each key.
Strings widenings(const Profile& profile);

/// The profiles under profiles/, built into the program.
Strings shipped_profile_names();
std::optional<Profile> shipped_profile(const std::string& name);

/// Finds the user's own profile of that name, if there is one.
using ProfileLookup = std::function<std::optional<Profile>(const std::string& name)>;

/// Profiles in the order in which they apply: each after the ones it extends, and each once.
class ProfileStack {
 public:
  /// Starts with the baseline. `known` are the names to suggest after a misspelling.
  ProfileStack(ProfileLookup lookup, Strings known);
  void add(const std::string& name);
  void add(const Profile& profile);
  const std::vector<Profile>& profiles() const { return profiles_; }

 private:
  void add_named(const std::string& name, Strings chain, bool narrows_only);
  void add_after_parents(const Profile& profile, const Strings& chain);

  ProfileLookup lookup_;
  Strings known_;
  Strings added_;
  std::vector<Profile> profiles_;
  size_t rules_ = 0;
};

}  // namespace cordon
