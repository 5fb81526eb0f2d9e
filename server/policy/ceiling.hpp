#pragma once

// The ceiling: files in the profile language that grant nothing, and that no profile or grant can exceed.
// docs/ceiling.md explains the keys.

#include "policy/compile.hpp"

namespace cordon {

/// The backends, in rising order of what they can enforce.
enum class BackendStrength { Landlock, Seatbelt, Linux };
CORDON_WORDS(BackendStrength, "landlock", "seatbelt", "linux")

/// One file of the ceiling, as written.
struct CeilingFile {
  std::string path;
  std::vector<Profile> parents;  ///< The baseline, and the shipped profiles that it extends.
  Profile own;
  /// Of these kinds it allows only what it lists. Of the others it refuses only what it names.
  std::set<AccessKind> closed;
  std::optional<Strings> mach_services;

  // The section "ceiling".
  std::string contact;
  bool audit = false;
  bool exec = true;
  bool trust = true;
  bool accept_landlock = true;
  BackendStrength weakest_backend = BackendStrength::Landlock;
  int64_t longest_grant = INT64_MAX;  ///< In milliseconds.
  std::optional<Strings> addons;
  Strings secrets;

  bool closes(AccessKind kind) const { return closed.contains(kind); }
  /// A file that extends a profile stands for that profile as a whole, so a switch that is not on is forbidden.
  bool is_whole() const { return !own.extends.empty(); }
  /// "the ceiling /etc/cordon/ceiling.json: WHAT; ask SOMEBODY"
  std::string says(const std::string& what) const;
};

CeilingFile parse_ceiling(std::string_view text, const std::string& path);

/// In milliseconds, by the files that are not in audit mode.
int64_t longest_grant(const std::vector<CeilingFile>& files);
/// Has an `allow` end that long after it was given, at the latest.
void limit_duration(Grant& grant, int64_t longest);

/// A file of the ceiling, compiled for one session.
struct Bound {
  CeilingFile file;
  Policy allowed;  ///< The file taken as a profile.
  /// Everything is open in it but what the file protects and hides. That holds also for a project that lies there.
  Policy guarded;
};

constexpr const char* kInOtherHome = "it is hidden in $HOME, and so in the account's own home too";

/// What a session is made from, besides CompileInputs.
struct CeilingInputs {
  std::vector<BuiltinRule> backend_rules = {};  ///< No call runs without what these open.
  std::string account_home = {};                ///< Its home by the system's word, whatever $HOME says.
  std::string repository = {};                  ///< The one among `git_directories` that is the project's own.
};

std::shared_ptr<const Bound> compile_bound(const CeilingFile& file, const CompileInputs& inputs,
                                           const CeilingInputs& session);

/// Whether the file keeps that profile from opening anything. `addons` are those that the session names.
bool withholds_addon(const CeilingFile& file, const Profile& profile, const Strings& addons);
/// Those add-ons, and a trusted project file if the ceiling trusts none.
std::vector<Excess> withheld_profiles(const CeilingFile& file, const std::vector<Profile>& profiles,
                                      const Strings& addons);
/// Lowers what a policy is built on, where clamp() could only take it away: a project that may be no more than a layer
/// becomes one, and an empty home gets private caches. It also adds the file's taint, and disarms its add-ons.
void lower_profiles(std::vector<Profile>& profiles, const CeilingFile& file, const Strings& addons);

}  // namespace cordon
