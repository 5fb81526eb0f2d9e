#pragma once

#include <set>
#include <string>

namespace cordon::test {

/// This machine's row of tests/environments.txt.
struct Environment {
  std::string backend;
  std::set<std::string> gaps;
  int landlock_abi = 0;
};

const Environment& environment();
/// Both go by the table, so a feature that breaks cannot excuse its own tests.
bool has_gap(const std::string& id);
bool lacks_own_versions();
bool backend_is(const std::string& name);
/// It is false on a Mac, and on the stand-in for one.
bool on_linux();
bool on_stand_in();

/// Makes the running test count as skipped, unless it has failed.
void note_skip(const char* reason);

}  // namespace cordon::test

/// The only way in which a test may end early. .ci/lint refuses a bare `return`.
#define SKIP_IF(condition) \
  if (condition) return ::cordon::test::note_skip(#condition)
