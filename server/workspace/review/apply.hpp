#pragma once

#include "os/progress.hpp"
#include "workspace/review/pending.hpp"

namespace cordon {

/// Which changes a verb is about.
struct Selection {
  Strings paths;     ///< With none, every change is selected.
  bool all = false;  ///< It also selects git-ignored files and caches that are not named.

  bool covers(const Change& change) const;
  /// Whether the human has named a marked file itself, and not just a directory far above it.
  bool names(const Change& change) const;
};

struct Outcome {
  enum class Kind { Done, Conflict, Marked, Refused, Failed };
  const Change* change;
  Kind kind = Kind::Done;
  std::string detail = {};
};

/// What apply_changes() would do, without doing it.
std::vector<Outcome> plan_apply(const Pending& pending, const Selection& selection);
/// Returns the branches that it made for commits that could not land on their own.
Strings apply_changes(const Pending& pending, std::vector<Outcome>& plan, Progress& progress);
std::vector<Outcome> discard_changes(const Pending& pending, const Selection& selection, Progress& progress);

}  // namespace cordon
