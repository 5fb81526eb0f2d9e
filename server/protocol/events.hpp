#pragma once

// The journal's events. schemas/journal-entry.schema.json says what each means. The members' names are the keys of a
// released format, so they stay, and a new member has to be optional.

#include "policy/grant.hpp"
#include "protocol/status.hpp"

namespace cordon {

/// An Access as JSON has it.
struct KindAndTarget {
  AccessKind kind = {};
  std::string target;
  CORDON_FIELDS(kind, target)
};

struct TextOrNull {
  std::string or_null;
};

/// The kinds of Access, then the refusals that no grant is about, and last two that only the first release writes.
enum class RefusalKind { Read, Write, Net, Socket, Env, Tool, Secret, View, Limit, Command, Request, Search, List };
CORDON_WORDS(RefusalKind, "read", "write", "net", "socket", "env", "tool", "secret", "view", "limit", "command",
             "request", "search", "list")

inline RefusalKind refusal_kind(const Access& access) {
  return parse_word<RefusalKind>(word_for(kind_of(access))).value();
}

struct StartEvent {
  static constexpr const char* kName = "start";
  std::string host;
  std::string conversation;
  std::string profile;
  Strings addons;
  CORDON_FIELDS(host, conversation, profile, addons)
};

struct CallEvent {
  static constexpr const char* kName = "call";
  CallId call = 0;
  std::string command;
  std::string directory;
  CORDON_FIELDS(call, command, directory)
};

struct ExitEvent {
  static constexpr const char* kName = "exit";
  CallId call = 0;
  int status = 0;
  CORDON_FIELDS(call, status)
};

struct ToolEvent {
  static constexpr const char* kName = "tool";
  std::string tool;
  Decision decision = Decision::Deny;
  std::optional<AccessKind> kind = {};
  std::optional<std::string> target = {};
  CORDON_FIELDS(tool, decision, kind, target)
};

struct RequestEvent {
  static constexpr const char* kName = "request";
  uint64_t number = 0;
  AccessKind kind = {};
  std::string target;
  std::string reason;
  CORDON_FIELDS(number, kind, target, reason)
};

struct DeclineEvent {
  static constexpr const char* kName = "decline";
  uint64_t number = 0;
  AccessKind kind = {};
  std::string target;
  CORDON_FIELDS(number, kind, target)
};

struct TaintEvent {
  static constexpr const char* kName = "taint";
  std::string reason;
  CORDON_FIELDS(reason)
};

struct UntaintEvent {
  static constexpr const char* kName = "untaint";
};

struct SecretEvent {
  static constexpr const char* kName = "secret";
  std::string name;
  std::string host;
  uint16_t port = 0;
  std::string request;
  CORDON_FIELDS(name, host, port, request)
};

struct SignatureEvent {
  static constexpr const char* kName = "signature";
  std::string key;
  std::string purpose;
  CORDON_FIELDS(key, purpose)
};

struct RefusalEvent {
  static constexpr const char* kName = "refusal";
  std::string tool;
  RefusalKind kind = {};
  std::string target;
  std::string rule;
  std::optional<KindAndTarget> remedy = {};
  std::optional<uint64_t> number = {};
  std::optional<std::string> host = {};
  std::optional<uint16_t> port = {};
  std::optional<std::string> key = {};
  std::optional<std::string> purpose = {};
  CORDON_FIELDS(tool, kind, target, rule, remedy, number, host, port, key, purpose)
};

struct ConnectEvent {
  static constexpr const char* kName = "connect";
  std::string host;
  uint16_t port = 0;
  std::string address;
  CORDON_FIELDS(host, port, address)
};

struct CloseEvent {
  static constexpr const char* kName = "close";
  std::string host;
  uint16_t port = 0;
  uint64_t sent = 0;
  uint64_t received = 0;
  CORDON_FIELDS(host, port, sent, received)
};

struct FailureEvent {
  static constexpr const char* kName = "failure";
  std::string host;
  uint16_t port = 0;
  std::string reason;
  CORDON_FIELDS(host, port, reason)
};

struct PublishEvent {
  static constexpr const char* kName = "publish";
  uint16_t port = 0;
  uint16_t host_port = 0;
  CORDON_FIELDS(port, host_port)
};

struct ContainerEvent {
  static constexpr const char* kName = "container";
  std::string name;
  std::string image;
  std::vector<ContainerMount> mounts;
  CORDON_FIELDS(name, image, mounts)
};

struct GrantEvent {
  static constexpr const char* kName = "grant";
  std::string text;
  bool allow = false;
  AccessKind kind = {};
  std::string target;
  bool once = false;
  bool saved = false;
  TextOrNull expires;
  CORDON_FIELDS(text, allow, kind, target, once, saved, expires)
};

struct SpentEvent {
  static constexpr const char* kName = "spent";
  AccessKind kind = {};
  std::string target;
  CORDON_FIELDS(kind, target)
};

struct RevokeEvent {
  static constexpr const char* kName = "revoke";
  std::vector<GrantEvent> grants;
  CORDON_FIELDS(grants)
};

struct ProfileEvent {
  static constexpr const char* kName = "profile";
  std::string profile;
  Strings addons;
  CORDON_FIELDS(profile, addons)
};

struct TrustEvent {
  static constexpr const char* kName = "trust";
  std::string hash;
  CORDON_FIELDS(hash)
};

struct ExecEvent {
  static constexpr const char* kName = "exec";
  std::string command;
  std::string directory;
  CORDON_FIELDS(command, directory)
};

struct HeldEvent {
  static constexpr const char* kName = "held";
  std::string path;
  std::string rule;
  std::string kept_at;
  CORDON_FIELDS(path, rule, kept_at)
};

struct LayeredEvent {
  static constexpr const char* kName = "layered";
  Strings paths;
  CORDON_FIELDS(paths)
};

struct DriftEvent {
  static constexpr const char* kName = "drift";
  Strings paths;
  CORDON_FIELDS(paths)
};

struct MovedRefEvent {
  static constexpr const char* kName = "ref";
  Strings refs;
  Strings paths;
  CORDON_FIELDS(refs, paths)
};

struct CheckpointEvent {
  static constexpr const char* kName = "checkpoint";
  std::string reason;
  CORDON_FIELDS(reason)
};

struct ApplyEvent {
  static constexpr const char* kName = "apply";
  uint64_t files = 0;
  CORDON_FIELDS(files)
};

struct DiscardEvent {
  static constexpr const char* kName = "discard";
  uint64_t files = 0;
  CORDON_FIELDS(files)
};

struct RestoreEvent {
  static constexpr const char* kName = "restore";
  uint64_t discard = 0;
  uint64_t files = 0;
  CORDON_FIELDS(discard, files)
};

struct UndoEvent {
  static constexpr const char* kName = "undo";
  uint64_t checkpoint = 0;
  uint64_t files = 0;
  CORDON_FIELDS(checkpoint, files)
};

struct ChangedEvent {
  static constexpr const char* kName = "changed";
  std::string path;
  CORDON_FIELDS(path)
};

struct SwapEvent {
  static constexpr const char* kName = "swap";
  std::string path;
  bool has_run = false;
  CORDON_FIELDS(path, has_run)
};

struct StoppedEvent {
  static constexpr const char* kName = "stopped";
  CallId call = 0;
  std::string reason;
  CORDON_FIELDS(call, reason)
};

struct UnconfinedEvent {
  static constexpr const char* kName = "unconfined";
  std::string command;
  CORDON_FIELDS(command)
};

struct AuditEvent {
  static constexpr const char* kName = "audit";
  std::string action;
  std::string rule;
  bool used = false;
  CORDON_FIELDS(action, rule, used)
};

using Event =
    std::variant<StartEvent, CallEvent, ExitEvent, ToolEvent, RequestEvent, DeclineEvent, TaintEvent, UntaintEvent,
                 SecretEvent, SignatureEvent, RefusalEvent, ConnectEvent, CloseEvent, FailureEvent, PublishEvent,
                 GrantEvent, SpentEvent, RevokeEvent, ProfileEvent, TrustEvent, ExecEvent, HeldEvent, LayeredEvent,
                 DriftEvent, MovedRefEvent, CheckpointEvent, ApplyEvent, DiscardEvent, RestoreEvent, UndoEvent,
                 ChangedEvent, SwapEvent, StoppedEvent, UnconfinedEvent, ContainerEvent, AuditEvent>;

}  // namespace cordon
