#include "workspace/review/own_writes.hpp"

#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr const char* kOwnWritesFile = "own-writes";
/// It stands in place of the old stamp where a layer has dropped its version.
constexpr const char* kShownStamp = "shown";

}  // namespace

OwnWriteLog::~OwnWriteLog() {
  try {
    if (!records_.empty()) append_file(session_.file(kOwnWritesFile), records_);
  } catch (const Error&) {
    // A full disk must not hide what the verb has done.
  }
}

void OwnWriteLog::before(const Strings& paths) {
  open_.clear();
  for (std::string at : paths) {
    if (is_git_object(at)) continue;
    // Missing directories above it come into being with it.
    do {
      open_.try_emplace(at, Base{change_time_ns(examine(at)), version_stamp(at)});
      at = parent_of(at);
    } while (at != "/" && !open_.contains(at) && examine(at).st_mode == 0);
  }
}

void OwnWriteLog::after() {
  for (const auto& [path, old] : std::exchange(open_, {})) {
    const std::string stamp = version_stamp(path);
    if (stamp != old.stamp) add(path, old.stamp, old.since, stamp);
  }
}

void OwnWriteLog::shown(const std::string& path) {
  if (!is_git_object(path)) add(path, kShownStamp, 0, version_stamp(path));
}

// Records of five fields, each ended by a NUL: the path, the time, the old stamp, its change time, and the new stamp.
void OwnWriteLog::add(const std::string& path, const std::string& old_stamp, int64_t old_time,
                      const std::string& new_stamp) {
  records_ += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}", '\0', path, now_ns(), old_stamp, old_time, new_stamp);
}

OwnWrites::OwnWrites(const SessionDir& session) {
  const Strings fields = split(read_file(session.file(kOwnWritesFile), SIZE_MAX - 1).value_or(""), '\0');
  for (size_t i = 0; i + 4 < fields.size(); i += 5) {
    writes_[fields[i]].push_back({parse_number(fields[i + 1]).value_or(0), fields[i + 2],
                                  parse_number(fields[i + 3]).value_or(INT64_MAX), fields[i + 4]});
  }
}

bool OwnWrites::explain(const std::string& path, std::string stamp, const Base& base, HeldIn place) const {
  const auto found = writes_.find(path);
  if (found == writes_.end()) return false;
  const bool by_time = base.stamp.empty() || base.stamp == kChangedMeanwhile;
  // Going back from the file as it is, each write must have ended where the next began. A gap is the human's work.
  for (auto write = found->second.rbegin(); write != found->second.rend(); ++write) {
    if (write->new_stamp != stamp || write->time <= base.since) return false;
    if (write->old_stamp == kShownStamp) {
      if (place == HeldIn::Layer) return true;
      continue;
    }
    if (by_time ? write->old_time <= base.since : write->old_stamp == base.stamp) return true;
    stamp = write->old_stamp;
  }
  return false;
}

}  // namespace cordon
