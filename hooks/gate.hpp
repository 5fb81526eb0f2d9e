#pragma once

// What every host's dialect needs: a session for the conversation, and a verdict for each tool call.

#include <functional>
#include <optional>

#include "session/binding.hpp"
#include "session/hosts.hpp"
#include "session/locations.hpp"

namespace cordon {

/// A tool call in words that do not depend on the host.
struct ToolCall {
  std::string id;
  std::string tool;
  /// "read", "write", "search" (the contents of a tree), "list" (its names), "net", "fetch" (a web page), "shell",
  /// "worktree" (the host's git changes the project), or "" for none of these.
  std::string kind = {};
  std::string target = {};  ///< an absolute path or a URL
  std::string doubt = {};   ///< why the human is asked, unless a `tools` rule decides
  bool own = false;         ///< one of Cordon's MCP tools
  std::string brings = {};  ///< "web" or "mcp", if its result is content from there
  bool can_stage = false;   ///< the host could be sent to a copy of the file (see staging.hpp)
  bool staged = false;      ///< it has been
  bool can_ask = true;      ///< the host can put a question to the human; if not, the call is refused instead
};

struct Ruling {
  std::string decision;  ///< "allow", "ask" or "deny"
  std::string text = {};
  bool ran_unconfined = false;
  bool needs_stage = false;
  bool approved = false;  ///< it needs no prompt
};

/// A peek spends no grant, and journals only a refusal.
Ruling judge_call(const SessionDir& session, const ToolCall& call, bool peek = false);

enum class Moment { BeforeRun, AfterRun, Finished };
/// Denies if a name in the call's path was replaced since it was judged.
Ruling recheck_call(const SessionDir& session, const std::string& id, Moment moment);

struct Arrival {
  std::string host;
  std::string conversation;
  std::string project;
  Owner client;
  /// For a conversation that is a fork: the profile and grants that it starts with.
  std::function<std::optional<SessionState>()> parent;
  /// Adds the host's own rules. It runs again when a conversation is resumed, cleared or forked.
  std::function<void(SessionState&)> furnish;
};

/// The conversation's session if it has one, else the client's, else a new one.
SessionDir join_or_start(const Locations& places, const Arrival& arrival, Conversation conversation);

/// Runs one of the human's verbs through the `cordon` program, and returns what it printed.
std::string run_verb(const SessionDir& session, const std::string& verb, const std::string& arguments);
/// The answer to a verb when the host itself runs inside a sandbox.
constexpr const char* kAlreadyConfined =
    "nothing was changed: this whole agent runs inside a Cordon sandbox, which only `cordon` in another terminal can "
    "change";

/// A few lines that tell the model what it may do and how to ask.
std::string briefing(const SessionState& record);

}  // namespace cordon
