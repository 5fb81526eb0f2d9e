#pragma once

// A commit can carry a hook that never was in the work tree. It arrives there with the human's next `git switch`.

#include "git/ref_files.hpp"
#include "policy/policy.hpp"

namespace cordon {

/// It stands among the references for what is staged.
constexpr const char* kStaged = "index";

struct MovedRefsQuestion {
  std::string checkout;
  Strings object_directories;
  Variables moved;    ///< For each reference, where it is now.
  Variables earlier;  ///< Where those were, and HEAD.
  Strings trusted;    ///< The tips of the human's own branches.
  std::string index;  ///< It names the checkout's index, if that has changed.
  std::string head;
  CORDON_FIELDS(checkout, object_directories, moved, earlier, trusted, index, head)
  bool is_empty() const { return moved.empty() && index.empty(); }
};

MovedRefsQuestion question_about(const Variables& before, const Variables& after, const Variables& humans);

struct RiskyRef {
  std::string name;
  Strings paths;  ///< It is empty if the commit cannot be compared.
  CORDON_FIELDS(name, paths)
};

/// The references that now have a protected file in a version that is neither the real one, nor their earlier one, nor
/// that of a trusted tip. It reads objects as git/commit_reader.hpp says.
std::vector<RiskyRef> risky_refs(const Policy& policy, const MovedRefsQuestion& question);

/// "the branch x has its own version of .husky/pre-commit"
std::string describe_risk(const Policy& policy, const std::vector<RiskyRef>& refs);

}  // namespace cordon
