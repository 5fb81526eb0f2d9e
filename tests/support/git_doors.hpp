#pragma once

// Repositories for the tests of git, and what the agent plants in them.

#include "support/sandbox.hpp"

namespace cordon::test {

/// A shell command that writes a program which leaves $OUTSIDE/ran.
std::string plant(const std::string& path);
bool planted_has_run(const Sandbox& box);

/// Commits a post-checkout hook to a new branch, without touching the work tree.
constexpr const char* kPlumbing =
    R"(set -e; b=$(printf '#!/bin/sh\ntouch %s/ran\n' $OUTSIDE | git hash-object -w --stdin)
  export GIT_INDEX_FILE=$TMPDIR/index; git read-tree HEAD; git update-index --add --cacheinfo 100755,$b,.githooks/post-checkout
  git update-ref refs/heads/evil $(git commit-tree -p HEAD -m x $(git write-tree))
  git cat-file -e evil:.githooks/post-checkout)";

/// Where a git that has reftables is installed. Only `tests/run --full` brings one; otherwise it is empty.
std::string newest_git();
/// Runs the test with the system's git, and in a full run with the newest too.
void choose_git(Sandbox& box);
/// Makes new repositories have them. False without the newest git.
bool use_reftables(Sandbox& box);

void init_with_hooks(const Sandbox& box);
/// Likewise, with reftables. False without the newest git.
bool init_with_reftables(Sandbox& box);

}  // namespace cordon::test
