#pragma once

// The human's verbs. The slash commands and the CLI both end up here.

#include <functional>
#include <string>

#include "os/progress.hpp"
#include "session/session.hpp"

namespace cordon {

struct Reply {
  std::string text;
  Json json = Json::object();
  int status = 0;
};

struct GrantOptions {
  std::string duration;
  bool once = false;
  bool save = false;
};

/// `words` are KIND and TARGET as typed. A relative path starts at the current directory.
Reply give_grant(const Session& session, bool allow, const Strings& words, const GrantOptions& options);
Reply revoke_grants(const Session& session, const Strings& words, bool kill_jobs);
Reply explain(const Session& session, const Strings& words);
Reply change_profile(const Session& session, const Strings& words);
Reply trust_project(const Session& session, const std::string& hash);
Reply accept_landlock(const std::string& config, bool undo);
Reply show_status(const Session& session, bool one_line);

struct ReviewOptions {
  Strings paths;
  bool all = false;
  bool colour = false;
  bool in_host = false;
  Progress::Report report;
};

Reply show_diff(const Session& session, const ReviewOptions& options);
Reply apply_held(const Session& session, const ReviewOptions& options);
Reply discard_held(const Session& session, const ReviewOptions& options);
/// With `number` 0, goes back to before the last change.
Reply undo(const Session& session, uint64_t number, const ReviewOptions& options);
Reply list_undo(const Session& session, const ReviewOptions& options);

struct LogOptions {
  bool denied = false;
  bool follow = false;
  bool json = false;
  bool all = false;
};

void print_log(const Session& session, const LogOptions& options);
/// Becomes the human's own command, unconfined.
[[noreturn]] void run_unconfined(const Session& session, const std::string& command);

}  // namespace cordon
