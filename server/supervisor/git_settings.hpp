#pragma once

#include "protocol/broker.hpp"
#include "supervisor/own_places.hpp"

namespace cordon {

/// Where no mount can show the session its own version of a repository's configuration, its git command reports each
/// change. Harmless keys reach the real file as they do elsewhere, and every git inside includes the rest from a copy.
class GitSettings {
 public:
  GitSettings(PolicyCache& cache, const Capabilities& can, OwnPlaces& own)
      : cache_(cache), own_(own), paths_{cache.record().temp}, needed_(can.has_own_git()) {}

  /// False unless the file is a repository's configuration of which the session may have its own version.
  bool change(const ChangeGitConfig& request, CallId call);
  /// Brings the copies up to date.
  void publish();
  /// The files that it has published are gone.
  void forget() { published_.clear(); }

 private:
  PolicyCache& cache_;
  OwnPlaces& own_;
  BrokerPaths paths_;
  bool needed_;
  Variables published_;
};

}  // namespace cordon
