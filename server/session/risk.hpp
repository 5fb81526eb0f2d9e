#pragma once

// The one judgement of risk, which `allow`, `learn`, `apply`, `status` and the dialog share.

#include <optional>

#include "policy/policy.hpp"
#include "session/state.hpp"

namespace cordon {

struct RunsOutside {
  std::string why;
  std::string at;  ///< The path that the reason is about: the file, or a directory above it.
};

/// Judges paths for one policy.
class Risks {
 public:
  Risks(const Policy& policy, const SessionState& record);

  /// What the human should weigh before allowing this. Empty for an ordinary grant.
  std::string of(const Access& access) const;
  /// A grant is for content that nobody knows yet. A program is a file that is executable.
  enum class Content { Data, Program, Unknown };
  /// Why something outside could run or obey a file there, although no rule protects it.
  std::optional<RunsOutside> of_writing(const std::string& path, Content content) const;

 private:
  std::string of_path(const std::string& path, bool writing) const;
  /// Whether a program of that name is on the PATH, programs lie there, or the baseline knows the place.
  bool belongs_to_a_program(const std::string& place) const;

  const Policy& policy_;
  Strings roots_;
  Strings search_path_;
};

}  // namespace cordon
