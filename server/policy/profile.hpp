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

enum class ProjectMode { Write, Read, Layer };
CORDON_WORDS(ProjectMode, "write", "read", "layer")
enum class HomeMode { Layer, Read, Empty };
CORDON_WORDS(HomeMode, "layer", "read", "empty")

/// One profile file, as written. docs/profiles.md explains the keys.
struct Profile {
  std::string name;
  std::string description;
  std::string warning;  ///< It is shown while the profile is in use.
  Strings extends;
  std::optional<ProjectMode> project;
  std::optional<HomeMode> home;
  bool must_protect = false;
  Strings read, write, layer, protect, hide, redact;
  Strings net_allow, net_deny, packages;
  std::vector<RequestRule> requests;
  std::optional<bool> registries, publish, unlisted_fetch;
  Strings sockets;
  Strings env_pass, env_drop;
  std::map<std::string, std::string> env_set;
  Strings tools_allow, tools_ask, tools_deny;
  std::optional<bool> auto_approve, confined_files;
  std::set<TaintSource> taint_by;
  Strings taint_trusted;
  std::set<Suspended> taint_suspend;
  std::vector<Secret> secrets;
  Limits limits;
  std::map<Feature, bool> features;
  Strings mach_services;
  bool ignored_toolchain = false;  ///< It has a "toolchain" section, and only those of shipped profiles count.
  bool shipped = false;
  Tier tier = Tier::Profile;

  bool narrows_only() const { return tier == Tier::UntrustedProject; }
  size_t rule_count() const;
};

/// `file` is how messages name it.
Profile parse_profile(std::string_view text, const std::string& name, const std::string& file);
/// The same in two steps, for a file that has more keys.
Strings profile_keys();
Profile read_profile_keys(const Section& top, const std::string& name);
bool is_profile_name(std::string_view name);
bool is_variable_name(std::string_view name);
bool is_variable_pattern(std::string_view name);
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
  void add_named(const std::string& name, Strings chain, Tier tier);
  void add_after_parents(const Profile& profile, const Strings& chain);

  ProfileLookup lookup_;
  Strings known_;
  Strings added_;
  std::vector<Profile> profiles_;
  size_t rules_ = 0;
};

}  // namespace cordon
