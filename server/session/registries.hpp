#pragma once

#include <optional>
#include <set>

#include "os/process.hpp"
#include "policy/policy.hpp"
#include "policy/toolchain.hpp"
#include "session/state.hpp"

namespace cordon {

/// Finds the user's package registries in the sources that the toolchains name. It reads nothing that the policy lets
/// the agent write, and proposes no such program. The caller runs the programs, whose answers are cached under `state`.
class RegistryFinder {
 public:
  RegistryFinder(SessionState record, PolicyPtr policy, std::string state);

  /// Goes on to the next source whose tool has to be asked. Nothing once all have been read.
  std::optional<Command> next_question();
  void take_answer(const Output& output);
  void store(SessionState& record) const;

 private:
  std::string variables_like(const std::string& pattern) const;
  Strings files_of(const RegistrySource& source) const;
  std::string text_in(const std::string& file, const RegistrySource& source) const;
  std::optional<Command> question_for(const RegistrySource& source);
  void take(const RegistrySource& source, const std::string& text);

  SessionState record_;
  PolicyPtr policy_;
  std::string state_;
  size_t next_ = 0;
  std::string cache_;  ///< Where the answer to the latest question belongs.
  std::set<std::string> hosts_;
  Variables main_;
};

}  // namespace cordon
