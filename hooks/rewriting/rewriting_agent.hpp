#pragma once

#include "hooks/agent.hpp"
#include "hooks/rewriting/tool_use_builder.hpp"

namespace cordon {

constexpr const char* kSwapGap =
    "a background job can swap a symlink under a file tool; that is noticed only afterwards";
constexpr const char* kRewriteGap = "its own rules for commands see Cordon's wrapper, and so no longer match";

/// Where an agent keeps what, and how its shell is wrapped. No member has a default.
struct AgentLayout {
  Stated<std::string> directory;  ///< It has the agent's login and settings.
  Stated<Strings> readable;       ///< The parts of that which the model needs.
  Stated<Strings> project_files;  ///< The settings in a project that could switch Cordon off.
  Stated<Strings>
      settings;  ///< Patterns for its settings files. They start at `directory`, or with "./" at the project.
  Stated<bool> runs_profile;      ///< It starts a login shell for each command.
  Stated<bool> uses_login_shell;  ///< It tells the model which shell the user has.
};

/// An agent whose shell commands Cordon rewrites in the hook. As it stands, it speaks Gemini CLI's format with either
/// Gemini's or Codex's names for the events, and so do Cordon's plugins for the agents that have no hooks.
class RewritingAgent : public Agent {
 public:
  virtual AgentLayout layout(const std::string& home) const = 0;
  virtual ToolUseBuilder& describe(const Json& event, ToolUseBuilder& call) const = 0;

  std::string managed_file() const override { return ""; }
  bool is_for_plugin(const Json& /*event*/) const override { return false; }
  Step step_of(const Json& event) const final;
  std::string message_in(const Json& event) const final;
  TypedVerb verb_in(const Json& event) const final;
  ToolUse tool_use_in(Visit& visit) const override;
  ToolResult tool_result_in(Visit& visit) const final;
  void handle_own_event(Visit& /*visit*/, HookOutcome& /*outcome*/) const final {}
  Json format(const Json& event, const HookOutcome& outcome) const override;

  std::string project_in(const Json& event) const override { return text_of(event, "cwd"); }
  int client_above(int started_by) const final;
  std::optional<Decisions> inheritance(const std::string& /*state*/, const std::string& /*project*/,
                                       int /*client*/) const final {
    return {};
  }
  void add_rules(SessionState& record, const Json& event, int client) const final;
  void before_start(Visit& /*visit*/) const final {}
  void amend_greeting(const Json& /*event*/, const SessionState& /*record*/, HookOutcome& /*outcome*/) const override {}

  Variables loaded_outside(const Json& event, const std::string& home) const final;
  void confine_shell(Visit& visit, ToolUse& use, HookOutcome& outcome) const final;
  std::string mend_bypass(Visit& /*visit*/) const final { return "Cordon cannot confine its commands"; }
  int run_shell(const Strings& words, const Strings& command) const final;

 protected:
  /// How a command is spelled as the wrapper's last word, and read back.
  virtual std::string encode_command(std::string command) const { return command; }
  virtual std::string decode_command(std::string word) const { return word; }

 private:
  ToolUse parse(Visit& visit) const;
  std::string wrap(const SessionDir& session, const std::string& command) const;
  std::string unwrap(const SessionDir& session, const std::string& command) const;
};

/// The variable's value if that is an absolute path.
std::string directory_from(const char* variable, const std::string& usual);

}  // namespace cordon
