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
  enum class Kind { Done, Conflict, Marked, Refused, Failed, Waiting };
  const Change* change;
  Kind kind = Kind::Done;
  std::string detail = {};
  /// For a part of git's that is Waiting: the changes that its commits have, and that do not land.
  std::shared_ptr<const std::vector<Outcome>> waits_for = {};
  std::optional<std::string> shown = {};  ///< If set, only a version with this digest may land.
};

/// What apply_changes() would do, without doing it.
std::vector<Outcome> plan_apply(const Pending& pending, const Selection& selection);
/// Returns the branches that it made for commits that could not land on their own.
Strings apply_changes(const Pending& pending, std::vector<Outcome>& plan, Progress& progress);

struct Discarded {
  std::vector<Outcome> outcomes;
  uint64_t number = 0;  ///< Its number in the store. It is 0 if there was nothing but caches.
};

/// Throws, having dropped nothing, if the changes cannot be kept.
Discarded discard_changes(const Pending& pending, const Selection& selection, const DiscardStore& store,
                          Progress& progress);

}  // namespace cordon
