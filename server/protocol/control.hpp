#pragma once

// The requests that a supervisor serves on its control socket. Each names its Reply.

#include "os/path.hpp"
#include "policy/judge.hpp"
#include "protocol/events.hpp"
#include "protocol/launch_plan.hpp"
#include "protocol/status.hpp"
#include "protocol/tool_call.hpp"

namespace cordon {

/// It precedes each request, and rises with every change to a message of any kind.
constexpr uint32_t kProtocolVersion = 11;

struct Done {};

struct Notices {
  Strings lines;
  CORDON_FIELDS(lines)
};

/// Where a call's things are.
struct CallContext {
  std::string temp_inside;    ///< The session's temp directory as the command sees it.
  std::string temp_outside;   ///< The same directory from outside. Its content is the agent's.
  std::string shell_prelude;  ///< A file for shells to source, if they need one.
  std::string project;
  std::string helper;              ///< A copy of cordon-hook that commands can run.
  std::string relative_path = {};  ///< If set, the agent's host looks for this one from its current directory.
  std::string clone = {};          ///< If set, the command works there instead of in the project.
  CORDON_FIELDS(temp_inside, temp_outside, shell_prelude, project, helper, relative_path, clone)

  /// Where the command finds a path of the project, and the other way round.
  std::string inside(const std::string& path) const {
    return clone.empty() || !within(path, project) ? path : clone + path.substr(project.size());
  }
  std::string outside(const std::string& path) const {
    return clone.empty() || !within(path, clone) ? path : project + path.substr(clone.size());
  }
};

struct CallEnvironment {
  Strings drop;
  Variables set;
  Variables add;  ///< Each value follows the caller's own, or stands without its first character, which separates them.
  std::string path_prefix;
  CORDON_FIELDS(drop, set, add, path_prefix)

  /// A value that starts with a blank, a comma or a colon is added, and any other is set.
  void put(const std::string& name, const std::string& value) {
    value.find_first_of(" ,:") == 0 ? add[name] += value : set[name] = value;
  }
};

/// The limits that a call applies to itself.
struct CallLimits {
  std::string cgroup = {};  ///< The file through which it joins the session's cgroup, if there is one.
  std::optional<uint64_t> memory_bytes = {};
  std::optional<uint64_t> processes = {};
  CORDON_FIELDS(cgroup, memory_bytes, processes)
};

struct CallPermit {
  LaunchPlan plan;
  CallLimits limits;
  CallEnvironment environment;
  CallContext context;
  Strings warnings;
  std::optional<Strings> secret_sources;  ///< If set, the call sends OfferSecrets with these variables.
  CORDON_FIELDS(plan, limits, environment, context, warnings, secret_sources)
};

enum class CallPurpose {
  Command,
  ReadOneFile,  ///< Cordon's own helper reads a file. It changes nothing, so it waits for no checkpoint.
};
CORDON_WORDS(CallPurpose, "command", "read one file")

// A call sends these four on one connection, in this order. If that closes early, the call's processes are killed.

struct BeginCall {
  using Reply = CallPermit;
  std::string command;
  std::string directory;
  std::map<std::string, ValueKind> variables;  ///< The values stay with the caller.
  CallPurpose purpose = CallPurpose::Command;
  bool from_agents_shell = false;
  CORDON_FIELDS(command, directory, variables, purpose, from_agents_shell)
};

struct OfferSecrets {
  using Reply = Done;
  Variables values;
  CORDON_FIELDS(values)
};

/// The call is confined. Its command starts once the reply has come.
struct CallStarted {
  using Reply = Done;
  SharedFd mount_namespace;
  SharedFd listener;
  CORDON_FIELDS(mount_namespace, listener)
};

struct FailedCommand {
  std::string output;
  std::string command;
  std::string directory;
  CORDON_FIELDS(output, command, directory)
};

struct EndCall {
  using Reply = Notices;
  int status = 0;
  FailedCommand failed;  ///< Its output is empty unless the command failed in a terminal.
  CORDON_FIELDS(status, failed)
};

/// Asks for the refusals behind a command's errors.
struct Explain {
  using Reply = Notices;
  FailedCommand failed;
  CORDON_FIELDS(failed)
};

/// The MCP server is about to give the model this page.
struct PageFetched {
  using Reply = Done;
  std::string url;
  CORDON_FIELDS(url)
};

struct ToolVerdict {
  Decision decision = Decision::Deny;
  std::string text = {};
  bool approved = false;     ///< The call needs no prompt.
  bool needs_stage = false;  ///< The tool has to be sent to a copy of its file.
  CORDON_FIELDS(decision, text, approved, needs_stage)
};

struct JudgeTool {
  using Reply = ToolVerdict;
  ToolCall call;
  bool peek = false;  ///< A peek spends no grant, and journals only a refusal.
  CORDON_FIELDS(call, peek)
};

enum class Moment { BeforeRun, AfterRun, Finished };
CORDON_WORDS(Moment, "before it runs", "after it ran", "finished")

struct ToolRecheck {
  std::string objection;  ///< It is set if a name in the tool's path was replaced since the call was judged.
  bool bypassed = false;  ///< The tool was a shell's, and no call began while it ran.
  CORDON_FIELDS(objection, bypassed)
};

struct RecheckTool {
  using Reply = ToolRecheck;
  std::string id;
  Moment moment = Moment::BeforeRun;
  CORDON_FIELDS(id, moment)
};

/// cordon-hook leaves the journal to the supervisor, because it carries no library to hash with.
struct JournalEvent {
  using Reply = Done;
  std::variant<StartEvent, UnconfinedEvent> event;
  CORDON_FIELDS(event)
};

struct GetStatus {
  using Reply = SupervisorStatus;
};

/// An agent has joined. The first checkpoint is made while it starts.
struct Greet {
  using Reply = SupervisorStatus;
};

/// The reply comes once the change is in force, also for open connections.
struct PolicyChanged {
  using Reply = SupervisorStatus;
};

/// The reply comes once layers, copies and checkpoints are up to date with what calls have done.
struct Flush {
  using Reply = SupervisorStatus;
};

/// A verb is about to write these protected paths for the human.
struct ExpectWrites {
  using Reply = Done;
  Strings paths;
  CORDON_FIELDS(paths)
};

struct StopCalls {
  using Reply = Done;
  std::vector<CallId> calls;
  CORDON_FIELDS(calls)
};

/// Asks for the plan that the next call would get.
struct ShowPlan {
  using Reply = LaunchPlan;
};

/// The reply comes once the session's jobs have ended.
struct StopSession {
  using Reply = Done;
};

using ControlRequest =
    std::variant<BeginCall, OfferSecrets, CallStarted, EndCall, Explain, PageFetched, JudgeTool, RecheckTool, GetStatus,
                 Greet, PolicyChanged, Flush, ExpectWrites, StopCalls, ShowPlan, StopSession, JournalEvent>;

/// Any number of these may come before a reply.
struct ProgressNote {
  std::string text;
  CORDON_FIELDS(text)
};

/// An Error on its way to another process.
struct Failure {
  std::string text;
  int status = 0;
  int code = 0;
  CORDON_FIELDS(text, status, code)
};

template <typename Reply>
using Answer = std::variant<Failure, ProgressNote, Reply>;

}  // namespace cordon
