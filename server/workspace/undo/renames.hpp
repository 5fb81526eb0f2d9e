#pragma once

// What is left out of the checkpoints cannot be restored, but it can be found again if it was only renamed.

#include "workspace/store/trees.hpp"

namespace cordon {

/// Whether something that was not kept has gone from its path, or has changed.
bool is_loss(const PathChange& change);

class Renames {
 public:
  /// It looks among the names that these changes have made.
  void add(const std::vector<PathChange>& changes);
  /// Where that is on the disk now. Empty if it is nowhere.
  std::string place_of(const TreeEntry& left_out);

 private:
  Strings unexamined_;
  std::map<ObjectId, std::string> places_;
};

}  // namespace cordon
