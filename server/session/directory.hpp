#pragma once

#include <functional>
#include <string>
#include <vector>

#include "session/state.hpp"

namespace cordon {

bool is_session_id(std::string_view id);

/// Names what sessions of one project share.
std::string project_key(const std::string& project);

/// A session's directory under the state directory.
class SessionDir {
 public:
  SessionDir(std::string state, std::string id);
  /// Oldest first.
  static std::vector<SessionDir> all(const std::string& state);

  const std::string& id() const { return id_; }
  const std::string& state() const { return state_; }
  std::string directory() const;
  std::string file(std::string_view name) const;
  std::string record_file() const { return file("session.json"); }
  std::string journal_file() const { return file("journal.jsonl"); }

  /// Where an agent's file tools find copies of files that only the sandbox has.
  std::string stage() const { return file("view"); }

  bool exists() const;
  SessionState load() const;
  /// For a look at other sessions, where a damaged one must not stop this one. `session list` reports it.
  std::optional<SessionState> load_if_sound() const;
  /// It can be known even of a record that cannot be loaded.
  std::string project_if_legible() const;
  /// Calls `make` and stores the result, unless there is a record that `keep` accepts.
  void create(const std::function<SessionState()>& make, const std::function<bool(const SessionState&)>& keep) const;
  /// Read, change and write, safe against other processes. Nothing is written if `change` throws.
  SessionState update(const std::function<void(SessionState&)>& change) const;

  /// When something last happened, in milliseconds since 1970.
  int64_t last_active() const;
  bool is_live(const SessionState& record) const;

 private:
  std::string state_;
  std::string id_;
};

}  // namespace cordon
