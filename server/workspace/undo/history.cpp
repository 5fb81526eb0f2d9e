#include "workspace/undo/history.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "session/link.hpp"
#include "session/settings.hpp"
#include "workspace/undo/store_files.hpp"

namespace cordon {
namespace {

constexpr uint64_t kFirstBudget = uint64_t{8} << 30;
constexpr uint64_t kLaterBudget = uint64_t{1} << 30;
constexpr size_t kMaxCause = 200;

}  // namespace

Strings checkpoint_roots(const SessionState& record) {
  Strings all{record.project};
  all.insert(all.end(), record.added_roots.begin(), record.added_roots.end());
  all.insert(all.end(), record.git_directories.begin(), record.git_directories.end());
  if (within(record.home, record.project)) return {};
  std::erase_if(all, [&](const std::string& root) { return within(record.home, root); });
  Strings roots;
  for (const auto& root : all) {
    const auto holds_it = [&](const std::string& other) { return other != root && within(root, other); };
    if (std::none_of(all.begin(), all.end(), holds_it)) add_once(roots, root);
  }
  return roots;
}

std::vector<Checkpoint> list_checkpoints(const SessionDir& session, const std::string& project) {
  return read_checkpoints(own_directory(store_directory(session.state(), project), session.id()));
}

History::History(const SessionDir& session, const SessionState& record, Upkeep upkeep)
    : session_(session),
      record_(record),
      upkeep_(upkeep),
      store_(store_directory(session.state(), record.project)),
      objects_(store_ + "/objects"),
      rules_(file("ignore")),
      scanner_(objects_, rules_, upkeep) {}

std::string History::file(std::string_view name) const { return join_path(own_directory(store_, session_.id()), name); }

Fd History::hold() const { return lock_file(store_ + "/lock", Lock::Shared); }

Strings History::record(const Strings& roots, const std::string& cause, Progress& progress) {
  Scanner::Result result;
  {
    const Fd held = hold();
    const bool first = !exists(file("list.jsonl"));
    // An undo, or this session's last supervisor, has written it.
    const bool taken_over = latest_stamp_.empty() || file_stamp(file("latest")) != latest_stamp_;
    const TreeEntry last = taken_over ? read_latest(file("")) : latest();
    if (taken_over) scanner_.start_from(read_scan_state(store_));
    for (const auto& root : first ? roots : Strings{}) rules_.learn_above(root, record_.home);
    // Beside a live supervisor, whatever it has not listed is the user's own work.
    const bool resumed = latest_stamp_.empty() && (upkeep_ == Upkeep::Watching || !supervisor_of(session_));
    latest_stamp_.clear();
    result = scanner_.scan({roots, taken_over ? kFirstBudget : kLaterBudget, first, session_.state()}, progress);
    if (taken_over) write_scan_state(store_, scanner_.state());
    if (first) append(result.top, "the session's first call");
    if (last.mode != 0 && (resumed || !cause.empty()) && matters(last, result.top))
      append(last, cause.empty() ? "changes that no supervisor saw" : cause);
    if (taken_over || result.top != last) write_latest(file(""), result.top);
    latest_stamp_ = file_stamp(file("latest"));
    if (result.top == last) result.not_kept.clear();
  }
  note_growth(result.bytes);
  return result.not_kept;
}

bool History::matters(const TreeEntry& from, const TreeEntry& to) const {
  bool found = false;
  objects_.compare("", from, to, [&](const std::string& path, const TreeEntry& old, const TreeEntry& now) {
    if (old.is_directory() && now.mode == old.mode) return !found;
    found = found || !is_git_side_effect(path, git_change(old.mode, now.mode));
    return false;
  });
  return found;
}

uint64_t History::append(const TreeEntry& top, const std::string& before) {
  return append_checkpoint(file(""), {0, now_ms(), top, before.substr(0, kMaxCause)});
}

uint64_t History::list_latest(const std::string& before) { return append(latest(), before); }

void History::close() { unlink(file("latest").c_str()); }

void History::note_growth(uint64_t bytes) {
  if (bytes == 0) return;
  const auto limit = static_cast<uint64_t>(load_user_settings(record_.config).checkpoint_limit_mb) << 20;
  const std::string counter = store_ + "/growth";
  bytes += static_cast<uint64_t>(parse_number(read_file(counter).value_or("")).value_or(0));
  // Pruning leaves a quarter of the limit free, and starts when that may be used up.
  if (const Fd alone = bytes > limit / 4 ? lock_file(store_ + "/lock", Lock::IfFree) : Fd()) {
    prune_store(store_, session_.state(), objects_, limit / 4 * 3);
    bytes = 0;
  }
  replace_file(counter, std::to_string(bytes));
}

}  // namespace cordon
