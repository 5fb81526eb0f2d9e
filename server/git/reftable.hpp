#pragma once

// git's reftable format, which libgit2 does not know. A repository has a stack of tables, of which later ones win.

#include "git/refs.hpp"

namespace cordon {

constexpr const char* kReftableList = "reftable/tables.list";

/// `prefix` leads to a linked worktree's stack.
GitRefs parse_reftables(const GitFiles& files, const std::string& prefix = "");
/// Replaces the stack with one table. The old tables stay, because a git that is running may list them again.
GitFiles store_in_reftable(const GitRefs& wanted, GitFiles files);
/// The two files that put the deletion of one reference on top of the stack.
GitFiles delete_in_reftable(const std::string& ref, const GitFiles& files);

}  // namespace cordon
