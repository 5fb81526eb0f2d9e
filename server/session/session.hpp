#pragma once

#include <functional>
#include <string>
#include <vector>

#include "session/record.hpp"

namespace cordon {

bool is_session_id(std::string_view id);

/// Names what sessions of one project share.
std::string project_key(const std::string& project);

/// A session's directory under the state directory.
class Session {
 public:
  Session(std::string state, std::string id);
  /// Oldest first.
  static std::vector<Session> all(const std::string& state);

  const std::string& id() const { return id_; }
  const std::string& state() const { return state_; }
  std::string directory() const;
  std::string file(std::string_view name) const;
  std::string record_file() const { return file("session.json"); }
  std::string journal_file() const { return file("journal.jsonl"); }

  /// Where a host's file tools find copies of files that only the sandbox has.
  std::string stage() const { return file("view"); }

  bool exists() const;
  Record load() const;
  /// Calls `make` and stores the result, unless there is a record that `keep` accepts.
  void create(const std::function<Record()>& make, const std::function<bool(const Record&)>& keep) const;
  /// Read, change and write, safe against other processes. Nothing is written if `change` throws.
  Record update(const std::function<void(Record&)>& change) const;

  /// When something last happened, in milliseconds since 1970.
  int64_t last_active() const;
  bool is_live(const Record& record) const;

 private:
  std::string state_;
  std::string id_;
};

}  // namespace cordon
