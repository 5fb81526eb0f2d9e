#pragma once

// What Cordon has to know of a coding agent. pipeline.cpp does the rest, in the same way for all of them.

#include <optional>
#include <vector>

#include "os/json.hpp"
#include "protocol/tool_call.hpp"
#include "session/binding.hpp"

namespace cordon {

class Visit;

/// No member has a default, so a new agent has to state each.
struct AgentTraits {
  Stated<const char*> name;  ///< The word that is typed and stored.
  Stated<const char*> title;
  Stated<const char*> command;       ///< The name of its program on the PATH.
  Stated<const char*> verb_prefix;   ///< What the human types before one of Cordon's verbs.
  Stated<bool> can_ask;              ///< A hook can have it put a question to the human.
  Stated<bool> blocks_on_failure;    ///< It does not run a tool whose hook has crashed or run out of time.
  Stated<bool> reports_every_start;  ///< Every process that takes up a conversation sends a start event.
  Stated<bool> serves_several_projects;
  Stated<bool> hears_before_tools;  ///< The answer to an event before a tool can carry notices.
};

enum class Step {
  Start,
  Prompt,  ///< The human, or the model, has sent a message that is none of Cordon's commands.
  Command,
  BeforeTool,
  AfterTool,
  Own,  ///< Only this agent has the event.
};

struct TypedVerb {
  std::string verb;
  std::string arguments;
};

struct ToolUse {
  std::vector<ToolCall> calls;  ///< There is one for each thing that the tool would touch.
  Json input;                   ///< The tool's input, with each path spelled as it was judged.
  bool model_listens = true;    ///< If not, notices for the model wait for a later event.
};

struct ShellRun {
  std::string command;
  std::string output;
  bool completed = false;  ///< The agent is sure that it ran to its end.
};

struct ToolResult {
  Strings call_ids;
  std::optional<ShellRun> shell = {};
  bool model_listens = true;
};

/// The pipeline's answer to an event, which the agent puts into its own format.
struct HookOutcome {
  Decision decision = Decision::Allow;  ///< After a tool, a denial means that its result should be withheld.
  std::string reason;
  bool approved = false;  ///< The tool needs no prompt.
  Json input;             ///< If it is not null, the tool has to get this instead of its own.
  std::string reply;      ///< What a command has to say.
  Json own;               ///< What the agent's own event has added.
  std::string opening;    ///< At a start, the user's first line.
  Strings for_user;
  Strings for_model;
};

/// No method has a default, so a half-added agent does not compile.
class Agent {
 public:
  virtual ~Agent() = default;

  virtual AgentTraits traits() const = 0;
  /// What stays open, although Cordon is attached.
  virtual Strings gaps() const = 0;

  /// The file through which `setup --managed` attaches Cordon for every user. Empty if the agent has none.
  virtual std::string managed_file() const = 0;
  /// Whether a managed hook gets the event before the plugin has prepared it for its own hook.
  virtual bool is_for_plugin(const Json& event) const = 0;

  // Its events and answers.
  virtual Step step_of(const Json& event) const = 0;
  /// A prompt, without what the agent itself has put into it.
  virtual std::string message_in(const Json& event) const = 0;
  /// Throws unless it is the human who has typed it.
  virtual TypedVerb verb_in(const Json& event) const = 0;
  /// Throws for a call that cannot be judged.
  virtual ToolUse tool_use_in(Visit& visit) const = 0;
  virtual ToolResult tool_result_in(Visit& visit) const = 0;
  virtual void handle_own_event(Visit& visit, HookOutcome& outcome) const = 0;
  /// Null if there is nothing to say.
  virtual Json format(const Json& event, const HookOutcome& outcome) const = 0;

  // Its sessions.
  /// Empty unless the event's directory is the human's choice.
  virtual std::string project_in(const Json& event) const = 0;
  /// The agent's process, given the hook's parent.
  virtual int client_above(int started_by) const = 0;
  /// For a conversation that is a fork: what it starts with.
  virtual std::optional<Decisions> inheritance(const std::string& state, const std::string& project,
                                               int client) const = 0;
  /// Adds the files that must stay out of the model's reach, the ones that it needs, and what runs outside the sandbox.
  virtual void add_rules(SessionState& record, const Json& event, int client) const = 0;
  /// It runs before anything else can fail.
  virtual void before_start(Visit& visit) const = 0;
  virtual void amend_greeting(const Json& event, const SessionState& record, HookOutcome& outcome) const = 0;

  // Its shell.
  /// See hooks/shell_start.hpp. Throws if what runs before the wrapper cannot be judged.
  virtual Variables loaded_outside(const Json& event, const std::string& home) const = 0;
  /// Sees to it that an allowed shell command goes through cordon-hook.
  virtual void confine_shell(Visit& visit, ToolUse& use, HookOutcome& outcome) const = 0;
  /// A command has not. Returns what happens about that, as the start of a sentence.
  virtual std::string mend_bypass(Visit& visit) const = 0;
  /// The wrapper itself. `words` and `command` stand before and after its "--".
  virtual int run_shell(const Strings& words, const Strings& command) const = 0;
};

/// If it names a file, a hook only notes there that it has run, and refuses the event.
constexpr const char* kProofVariable = "CORDON_HOOK_PROOF";

struct SetupCheck {
  std::string what;
  bool good = false;
  std::string fix;
};

/// A change to the user's own settings, which is made only if they agree.
struct SetupOffer {
  std::string option;  ///< The option of `setup` that agrees to it.
  std::string text;
  std::function<std::string()> accept;  ///< Returns what it has done.
};

/// Apart from Agent, so that cordon-hook need not carry it.
class AgentSetup {
 public:
  virtual ~AgentSetup() = default;

  /// Returns what the user does next.
  virtual std::string attach() const = 0;
  virtual std::vector<SetupOffer> offers() const { return {}; }
  virtual void detach() const = 0;
  /// The same for every user, through the agent's managed_file(). Only root calls them.
  virtual std::string attach_managed() const { return ""; }
  virtual void detach_managed() const {}
  /// Empty if there is no sign of the agent, or of Cordon in it.
  virtual std::vector<SetupCheck> check() const = 0;
};

}  // namespace cordon
