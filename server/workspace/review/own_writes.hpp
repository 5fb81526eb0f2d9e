#pragma once

// A real file that is newer than a held version of it is taken for the human's work. `apply` and `undo` write real
// files too, so they leave a record here.

#include <map>
#include <vector>

#include "session/directory.hpp"
#include "workspace/review/stamp.hpp"

namespace cordon {

/// Collects records, and stores them when it ends. One that is lost costs a false conflict, and nothing else.
class OwnWriteLog {
 public:
  explicit OwnWriteLog(SessionDir session) : session_(std::move(session)) {}
  ~OwnWriteLog();
  OwnWriteLog(const OwnWriteLog&) = delete;
  OwnWriteLog& operator=(const OwnWriteLog&) = delete;

  /// Cordon is about to write or remove these real paths.
  void before(const Strings& paths);
  /// It has done so, for the paths of the last call of before().
  void after();
  /// A layer has dropped its version, so the sandbox sees the real file as it is now.
  void shown(const std::string& path);

 private:
  void add(const std::string& path, const std::string& old_stamp, int64_t old_time, const std::string& new_stamp);

  SessionDir session_;
  std::map<std::string, Base> open_;
  std::string records_;
};

enum class HeldIn { Layer, Quarantine };

class OwnWrites {
 public:
  explicit OwnWrites(const SessionDir& session);

  /// Whether nobody but Cordon has taken the real file from `base` to `stamp`. A base without a stamp goes by its time.
  bool explain(const std::string& path, std::string stamp, const Base& base, HeldIn place) const;

 private:
  struct Write {
    int64_t time;
    std::string old_stamp;
    int64_t old_time;
    std::string new_stamp;
  };
  std::map<std::string, std::vector<Write>> writes_;
};

}  // namespace cordon
