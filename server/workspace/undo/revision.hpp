#pragma once

#include "workspace/undo/history.hpp"

namespace cordon {

/// What an `apply` or an `undo` changes, so that it can be undone like a call. It has the store to itself.
class Revision {
 public:
  /// Saves the project as it is now.
  Revision(const SessionDir& session, const SessionState& record, const Progress::Report& report);

  History& history() { return *history_; }
  /// Puts on the disk what is about to be done, and returns the checkpoint's number. If the session's last verb was
  /// asked the same and has not finished, this one goes on under its number.
  uint64_t begin(const std::string& label, const std::string& request, const std::map<std::string, TreeEntry>& planned);
  /// Returns whether anything has changed, in this try or an earlier one.
  bool end(const std::map<std::string, TreeEntry>& made, bool finished);

 private:
  std::string session_;
  std::unique_ptr<History> history_;
  Segment planned_;
};

}  // namespace cordon
