#include "workspace/retention.hpp"

#include <set>

#include "containers/store.hpp"
#include "guard/discarded.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/json.hpp"
#include "os/path.hpp"
#include "session/link.hpp"
#include "workspace/review/pending.hpp"
#include "workspace/review/project_clone.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {
namespace {

constexpr int kMissingProjectDays = 7;

/// A file that is missing is older than any.
bool is_older_than(const std::string& path, int days) {
  return examine(path).st_mtime < now_ms() / 1000 - int64_t{days} * 24 * 3600;
}

uint64_t bytes_at(const std::string& path) {
  return examine(path).st_blocks * 512 + bytes_below(open_directory(path).get());
}

class StatePruner {
 public:
  StatePruner(const std::string& state, const std::string& config, Pruning when)
      : state_(state), config_(config), when_(when) {}

  Pruned run() {
    for (const SessionDir& session : SessionDir::all(state_)) prune_session(session);
    for (const auto& key : list_names(state_ + "/checkpoints")) {
      try {
        prune_project(key);
      } catch (const Error& error) {
        if (error.code != EBADMSG) throw;
        // The project's next checkpoint says that it was lost.
        Store::erase(state_ + "/checkpoints/" + key);
      }
    }
    for (const auto& parent : {state_ + "/caches", state_ + "-caches"}) {
      for (const auto& key : list_names(parent)) {
        const std::string path = join_path(parent, key);
        if (!in_use_.contains(key) && (deleted_.contains(key) || is_older_than(path, kSessionDays))) remove(path);
      }
    }
    for (const auto& name : list_names(state_ + "/conversations")) {
      const std::string file = state_ + "/conversations/" + name;
      if (!is_older_than(file, kSessionDays)) continue;
      const std::string id = text_of(parse_json(read_file(file).value_or("")), "session");
      if (!is_session_id(id) || !SessionDir(state_, id).exists()) remove(file);
    }
    prune_discarded(state_);
    for (const auto& key : list_names(container_stores(state_))) {
      const std::string directory = join_path(container_stores(state_), key);
      const std::string project = read_file(directory + "/project").value_or("");
      if (!in_use_.contains(key) && has_expired(project, directory + "/project"))
        pruned_.bytes += remove_container_stores(directory);
    }
    return std::move(pruned_);
  }

 private:
  void remove(const std::string& path) {
    pruned_.bytes += bytes_at(path);
    remove_tree(path);
  }

  /// `file` shows when the project was last worked on.
  bool has_expired(const std::string& project, const std::string& file) {
    if (is_older_than(file, kSessionDays)) return true;
    const bool deleted = !exists(project) && (when_ == Pruning::AtOnce || is_older_than(file, kMissingProjectDays));
    if (deleted) deleted_.insert(project_key(project));
    return deleted;
  }

  void prune_session(const SessionDir& session) {
    const auto record = session.load_if_sound();
    const std::string key = project_key(session.project_if_legible());
    const bool expired = record && !supervisor_of(session) && (record->owners.empty() || !session.is_live(*record)) &&
                         has_expired(record->project, session.record_file()) &&
                         has_expired(record->project, session.journal_file());
    if (!expired) return void(in_use_.insert(key));
    if (may_hold_changes(session, record->home)) {
      pruned_.holding.push_back(session.id());
      // After a killed supervisor they may still be in a clone or a private home, beside the project's caches.
      if (has_clone(session)) in_use_.insert(key);
      for (const Layer& layer : Layer::all(session)) {
        if (!layer.place().lent.empty()) in_use_.insert(key);
      }
      return;
    }
    pruned_.sessions.push_back(session.id());
    remove(clone_directory(session, record->project));
    remove(session.directory());
  }

  void prune_project(const std::string& key) {
    const std::string directory = state_ + "/checkpoints/" + key;
    const uint64_t before = bytes_at(directory);
    {
      Store store(directory);
      const std::string project = read_file(directory + "/project").value_or("");
      if (!in_use_.contains(key) && (project.empty() || has_expired(project, directory + "/project"))) {
        remove_tree(directory);
      } else {
        for (const auto& id : pruned_.holding) store.checkpoints.remove_session(id);
        prune_checkpoints(store, state_, config_);
      }
    }
    pruned_.bytes += before - std::min(before, bytes_at(directory));
  }

  const std::string& state_;
  const std::string& config_;
  Pruning when_;
  std::set<std::string> in_use_;  ///< The keys of the projects that still have sessions.
  std::set<std::string> deleted_;
  Pruned pruned_;
};

}  // namespace

void forget_unless_needed(const SessionDir& session) {
  if (!session.exists()) return;
  const SessionState record = session.load();
  if (!record.headless.empty() || may_hold_changes(session, record.home) || has_calls_to_undo(session, record.project))
    return;
  // First, so that nobody takes what is left for a session whose supervisor has died.
  unlink(session.record_file().c_str());
  remove_tree(session.directory());
}

Pruned prune_state(const std::string& state, const std::string& config, Pruning when) {
  const std::string marker = state + "/pruned";
  const bool is_first = !exists(marker);
  if (!exists(state + "/sessions") || (when == Pruning::Daily && !is_older_than(marker, 1))) return {};
  Pruned pruned = when == Pruning::Daily && is_first ? Pruned{} : StatePruner(state, config, when).run();
  replace_file(marker, "");
  return pruned;
}

}  // namespace cordon
