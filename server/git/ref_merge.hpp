#pragma once

// Takes one side's changes out of references that two sides have changed.

#include "git/refs.hpp"

namespace cordon {

/// Empty if there is none.
GitRef ref_named(const GitRefs& refs, const std::string& name);
/// The names whose values or logs differ.
Strings changed_refs(const GitRefs& one, const GitRefs& other);
/// What `now` would be without the change from `before` to `after`. If that is a move, `now` is where it has led.
GitRef revert_ref(const std::string& name, const GitRef& before, const GitRef& after, const GitRef& now);

/// Where a checkout is.
struct GitPosition {
  std::string head;
  std::string commit;

  /// Empty if HEAD is detached.
  std::string branch() const { return head.starts_with("ref: ") ? head.substr(5) : ""; }
  bool operator==(const GitPosition&) const = default;
};
/// `own` has its HEAD, and `common` its branches.
GitPosition position_of(const GitRefs& own, const GitRefs& common);
/// Whether a reference is or has been at that commit.
bool is_known_commit(const GitRefs& refs, const std::string& commit);
/// Whether the commit that `branch` had `then` has since been branched from, merged or pushed, going by the logs.
bool has_taken_up(const std::string& branch, const GitRefs& then, const GitRefs& now);
/// "a" and "a/b" cannot both exist.
bool clashes_with_another_ref(const GitRefs& refs, const std::string& name);

}  // namespace cordon
