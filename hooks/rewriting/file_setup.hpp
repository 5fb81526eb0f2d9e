#pragma once

#include "hooks/rewriting/rewriting_agent.hpp"
#include "hooks/setup_tools.hpp"
#include "hooks/two_hooks.hpp"

namespace cordon {

/// The hook refuses by itself after the first, and the agent gives up on it after the second.
constexpr int kHookSeconds = 110;
constexpr int kAgentSeconds = 130;

/// Attaches Cordon by putting files of its own below the agent's directory.
class FileSetup : public AgentSetup {
 public:
  explicit FileSetup(const RewritingAgent& agent) : agent_(agent) {}

  std::string attach() const override;
  void detach() const override;
  std::vector<SetupCheck> check() const override;

 protected:
  /// For each name, its content.
  virtual Variables own_files() const = 0;

  /// The arguments with which the client starts, gets as far as a hook, and ends.
  virtual Strings trial_arguments() const = 0;
  virtual int trial_seconds() const { return kTrialSeconds; }
  std::string directory() const;
  bool file_holds(const std::string& name, const std::string& part) const;
  /// The shell command of a hook.
  std::string hook_line(Attachment attachment = Attachment::User) const;
  /// The agent's plugin from integrations/.
  std::string plugin_text() const;

 private:
  const RewritingAgent& agent_;
};

}  // namespace cordon
