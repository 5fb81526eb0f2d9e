#pragma once

#include "guard/git_config_sync.hpp"
#include "supervisor/path_guard.hpp"

namespace cordon {

/// Whether a session with this policy may have its own version of the path.
bool is_place_under(const Policy& policy, const std::string& path);

/// The session's own versions of protected paths: it keeps them in step with the real files, and in the view of every
/// running call. A version begins with the first write to its place, and ends once it holds nothing and nothing runs.
class OwnPlaces {
 public:
  OwnPlaces(PolicyCache& cache, CallTable& calls, Backend& backend, Notifier& notifier, PathGuard& guard);

  /// Null if the session has none.
  const OwnVersion* find(const std::string& place) const;
  std::vector<OwnVersion> all() const;
  std::vector<OwnVersion> written_by(CallId id) const;
  /// Whether the path lies in a place of which the session has its own version.
  bool covers(const std::string& path) const;

  /// Makes one if need be, and brings it up to date. Throws if the place cannot have one.
  /// A git process that is under way goes on seeing the real files until it changes them.
  const OwnVersion& open(const std::string& place, CallId writer, bool for_git);
  /// Makes these real files in a place, which the agent has written, the session's alone. Throws as open() does.
  void take_over(const std::string& place, const Strings& files);
  /// Has to come before a file in it is changed in place.
  void unshare(const std::string& place, const std::string& path);
  /// Has to come after each write.
  void wrote(const std::string& place, ConfigLock lock);
  /// Takes its placeholder away, if it has one.
  void withdraw(const OwnVersion& version);
  /// The real files are about to be removed too.
  void remove(const std::string& place);

  /// Takes in what the user has changed, and what a verb has.
  void follow_real();
  /// Brings the view of every call up to date.
  void show();
  /// For when calls have ended: says what they left held, and takes placeholders and idle versions away.
  void tidy();

 private:
  struct Place {
    OwnVersion version;
    std::string stamp = {};
    std::set<CallId> writers = {};
    bool untold = false;
    CallId shared_with = 0;       ///< The next view of this call shows the real files of `shared`.
    std::set<ino_t> shared = {};  ///< Some call may see a real file in the place of these.
  };
  void follow(Place& place, ConfigLock lock);
  void lend(const Place& place);
  void show_again(const std::string& path);
  void show_to(CallId id, Call& call);
  OwnMount mount_for(Place& place, CallId id);
  void announce();

  PolicyCache& cache_;
  CallTable& calls_;
  Backend& backend_;
  Notifier& notifier_;
  PathGuard& guard_;
  std::map<std::string, Place> places_;
};

}  // namespace cordon
