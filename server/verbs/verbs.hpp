#pragma once

// The human's verbs. The slash commands and the CLI both end up here.

#include <functional>
#include <string>

#include "os/json.hpp"
#include "os/progress.hpp"
#include "session/directory.hpp"
#include "session/requests.hpp"
#include "verbs/target.hpp"

namespace cordon {

struct Reply {
  std::string text;
  Json json = Json::object();
  int status = 0;
};

/// Where the human has typed a verb.
enum class Caller { Terminal, Agent };

struct GrantOptions {
  std::string duration;
  bool once = false;
  bool save = false;
  bool file = false;  ///< A path that does not exist is created as a file, whatever its name.
};

/// A relative path in `words` starts at the current directory. Numbers are those of the session `asked_in`.
Reply give_grants(const SessionDir& session, const std::function<SessionDir()>& asked_in, Decision decision,
                  const Strings& words, const GrantOptions& options);
Reply grant_target(const SessionDir& session, Decision decision, const Target& target, const GrantOptions& options);
Reply answer_request(const SessionDir& session, Decision decision, const Request& request, GrantOptions options);
/// Marks the requests that a grant answers.
void settle_requests(const SessionDir& session, const Grant& grant);
/// The agent's side. If the human is to be asked, the reply has a "question".
Reply request_access(const SessionDir& session, const Strings& words, const std::string& reason);
Reply learn(const SessionDir& session);
Reply untaint(const SessionDir& session);
struct RevokeOptions {
  bool kill_jobs = false;
};
Reply revoke_grants(const SessionDir& session, const Strings& words, RevokeOptions options);
Reply explain(const SessionDir& session, const Strings& words);
/// With `save`, the project's later sessions start with the same change.
Reply change_profile(const SessionDir& session, const Strings& words, bool save = false);
Reply show_help(const std::string& name, Caller caller);
Reply trust_project(const SessionDir& session, const std::string& hash);
Reply accept_landlock(const std::string& config);
Reply withdraw_landlock(const std::string& config);
enum class StatusForm { Table, OneLine };
Reply show_status(const SessionDir& session, StatusForm form);

struct ReviewOptions {
  Strings paths;
  bool all = false;
  bool colour = false;
  bool in_host = false;
  Progress::Report report;
  bool unattended = false;  ///< A page has asked for the diff by itself, so nobody may have read it.
};

Reply show_diff(const SessionDir& session, const ReviewOptions& options);
Reply apply_held(const SessionDir& session, const ReviewOptions& options);
Reply discard_held(const SessionDir& session, const ReviewOptions& options);
Reply list_discarded(const std::string& state, const std::string& project, const std::string& home);
Reply restore_discarded(const SessionDir& session, uint64_t number, const ReviewOptions& options);
struct UndoOptions {
  uint64_t number = 0;  ///< With 0, it takes back the last call.
  bool exact = false;
  bool dry_run = false;
};
Reply undo(const SessionDir& session, const UndoOptions& asked, const ReviewOptions& options);
Reply list_undo(const SessionDir& session, const ReviewOptions& options);

enum class LogFormat { Text, JsonLines, Otlp };
CORDON_WORDS(LogFormat, "text", "json", "otlp")

struct LogOptions {
  bool denied = false;
  bool follow = false;
  LogFormat format = LogFormat::Text;
  bool all = false;
};

/// Empty for an event that is not worth a line.
std::string describe_event(const Event& event, const std::string& home, size_t longest = 160);
bool is_denial(std::string_view event);
/// The number by which the human can grant what it is about.
std::optional<uint64_t> number_to_allow(const Event& event);
void print_log(const SessionDir& session, const LogOptions& options);
/// Checks the journal's hash chain.
Reply verify_log(const SessionDir& session);
/// Becomes the human's own command, unconfined.
[[noreturn]] void run_unconfined(const SessionDir& session, const std::string& command);

}  // namespace cordon
