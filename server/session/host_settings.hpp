#pragma once

// An agent's host runs, outside the sandbox, the programs that its settings name. No key is singled out: whichever
// value names a file, that file is protected.

#include <map>
#include <set>

#include "session/state.hpp"

namespace cordon {

/// Keeps up with the files in a session's `host_settings`. It only narrows.
class HostSettingsWatch {
 public:
  /// The rules that the record lacks.
  std::vector<BuiltinRule> missing_rules(const SessionState& record);
  /// One of the paths that the host looks for in its current directory. Empty if there is none.
  const std::string& relative_path() const { return relative_path_; }
  Strings warnings() const;

 private:
  struct Reading {
    std::string stamp = "unread";
    int64_t time = 0;
    std::vector<BuiltinRule> rules = {};
    std::set<std::string> programs = {};  ///< The names that its commands look up on the PATH.
    std::string relative_path = {};
    std::string problem = {};
  };
  static Reading read(const HostSettings& file, const SessionState& record);
  void guard_search_path(const SessionState& record, std::vector<BuiltinRule>& rules);

  std::map<std::string, Reading> read_;
  std::string relative_path_;
  bool is_recorded_ = true;
};

}  // namespace cordon
