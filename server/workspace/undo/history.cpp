#include "workspace/undo/history.hpp"

#include "os/durable.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "session/link.hpp"
#include "session/settings.hpp"
#include "workspace/store/first_format.hpp"
#include "workspace/store/prune.hpp"
#include "workspace/undo/attribution.hpp"

namespace cordon {
namespace {

uint64_t checkpoint_limit(const std::string& config) {
  return static_cast<uint64_t>(load_user_settings(config).checkpoint_limit_mb) << 20;
}

/// The marks of a supervisor that is gone. The human may have gone on working since.
Marks marks_left_by(const SessionDir& session) {
  constexpr int64_t kAfterLastMarkNs = 100'000'000;
  const int64_t last = change_time_ns(examine(mark_log_of(session)));
  Marks marks = MarkLog(mark_log_of(session)).read();
  for (auto& [path, mark] : marks.paths) mark.shared = change_time_ns(examine(path)) > last + kAfterLastMarkNs;
  for (Mark& mark : marks.blind) mark.until_ns = last;
  // A blind writer may have gone on, and after a power cut the log may lack its end.
  if (marks.blind.empty() && last >= boot_time_ns()) return marks;
  const Writer unseen{"unseen-" + random_hex(4), "changes that no supervisor saw", true};
  marks.blind.insert(marks.blind.begin(),
                     {.writer = std::make_shared<Writer>(unseen), .since_ns = last < boot_time_ns() ? 0 : last});
  return marks;
}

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
  std::vector<Checkpoint> list;
  read_checkpoints(store_directory(session.state(), project),
                   [&](const Checkpoints& all) { list = all.of(session.id()); });
  std::erase_if(list, [](const Checkpoint& each) { return each.pruned; });
  return list;
}

bool has_unrecorded_changes(const SessionDir& session) {
  const struct stat log = examine(mark_log_of(session));
  return log.st_mode != 0 && (log.st_size > 0 || change_time_ns(log) < boot_time_ns()) && !supervisor_of(session);
}

bool has_calls_to_undo(const SessionDir& session, const std::string& project) {
  return has_unrecorded_changes(session) || list_checkpoints(session, project).size() > 1;
}

History::History(const SessionDir& session, const SessionState& record, Progress& progress, Watching* watching)
    : session_(session), record_(record), directory_(store_directory(session.state(), record.project)) {
  // Each step gives up more of a damaged store: what the last scans saw, and then all of it.
  enum class Repair { None, ForgetScans, Erase };
  for (const Repair repair : {Repair::None, Repair::ForgetScans, Repair::Erase}) {
    try {
      store_.reset();
      if (repair == Repair::Erase) Store::erase(directory_);
      store_ = std::make_unique<Store>(directory_);
      if (repair == Repair::ForgetScans) {
        store_->database.run_script("DELETE FROM directories; DELETE FROM recorders");
        store_->set("damaged", "yes");
        store_->set("healed", random_hex(8));
        damage_ = "the checkpoints were damaged and have been repaired; undo names whatever they have lost";
      }
      look(progress, watching);
      return;
    } catch (const Error& error) {
      if (error.code != EBADMSG || repair == Repair::Erase) throw;
    }
  }
}

void History::look(Progress& progress, Watching* watching) {
  Store& store = *store_;
  const std::string known = watching != nullptr ? watching->store_version : "";
  const bool is_another = !known.empty() && !known.starts_with(store.setting("id"));
  if ((known != version() || !store.setting("damaged").empty()) && store.heal())
    damage_ =
        "some contents of the checkpoints were damaged or deleted; undo names each file that it cannot bring back";
  const bool lacks_own = known.empty() && exists(mark_log_of(session_)) && !store.checkpoints.has_any(session_.id());
  if (store.was_lost || is_another || lacks_own)
    damage_ =
        "the project's checkpoints were damaged or deleted, so nothing before now can be undone; they start afresh";

  ScanRequest request{checkpoint_roots(record_), record_.home, session_.state(),
                      watching != nullptr ? watching->started : file_clock_ns()};
  if (watching != nullptr && known != version()) watching->watch.distrust();
  const auto changed = watching != nullptr ? watching->watch.begin_scan(request) : nullptr;
  scan_ = scan_project(store, request, progress);
  // A first scan adds only what is never pruned.
  if (store.setting("present").empty()) counted_bytes_ = store.objects.bytes_written();
  store.set("present", bytes_of(present().id));
  complete_first_format(store, present());
  recover_verbs();
  recover_sessions(watching != nullptr && known.empty());
  if (store.checkpoints.has_any(session_.id())) return;
  store.checkpoints.add(
      {.session = session_.id(), .time = now_ms(), .top = present(), .before = "the session's first call"});
  replace_file(directory_ + "/project", record_.project);
}

std::string History::version() const { return store_->setting("id") + " " + store_->setting("healed"); }

void History::recover_verbs() {
  for (const auto& [session, planned] : store_->checkpoints.planned_segments()) {
    for (const PathChange& change : store_->trees.changes(planned.from, planned.to))
      remove_tree(draft_for(change.path));
    settle_planned(*store_, session, planned, present());
  }
}

void History::recover_sessions(bool also_own) {
  std::map<std::string, TreeEntry> bases;
  store_->database.run("SELECT session, base FROM recorders", {},
                       [&](const Database::Row& row) { bases[row.text(0)] = top_from(row.bytes(1)); });
  recovered_.clear();
  for (const auto& [id, base] : bases) {
    const SessionDir session(session_.state(), id);
    if (!(also_own && id == session_.id()) && supervisor_of(session)) continue;
    if (exists(mark_log_of(session))) attribute_changes(*store_, id, base, present(), marks_left_by(session));
    store_->database.run("DELETE FROM recorders WHERE session = ?", {id});
    if (!supervisor_of(session)) recovered_.push_back(session);
  }
}

void History::commit() {
  Store& store = *store_;
  const uint64_t written = store.objects.bytes_written();
  const uint64_t growth =
      parse_number(store.setting("growth")).value_or(0) + written - std::exchange(counted_bytes_, written);
  store.set("growth", std::to_string(growth));
  store.commit();
  for (const SessionDir& session : std::exchange(recovered_, {})) MarkLog(mark_log_of(session)).remove();
  // Pruning leaves a quarter of the limit free, and starts when that may be used up.
  if (growth > checkpoint_limit(record_.config) / 4) prune_checkpoints(store, session_.state(), record_.config);
}

void prune_checkpoints(Store& store, const std::string& state, const std::string& config) {
  Strings live;
  for (const auto& id : store.checkpoints.sessions()) {
    const SessionDir session(state, id);
    const auto record = session.load_if_sound();
    if (record && session.is_live(*record)) live.push_back(id);
    if (!exists(mark_log_of(session)) && !supervisor_of(session))
      store.database.run("DELETE FROM recorders WHERE session = ?", {id});
    if (session.exists()) continue;
    store.checkpoints.remove_session(id);
    remove_tree(parent_of(store.objects.directory()) + "/sessions/" + id);
  }
  // The last night's work stays whole until another session has begun.
  if (const Strings all = store.checkpoints.sessions(); !all.empty()) add_once(live, all.back());
  store.set("growth", "0");
  prune_store(store, live, checkpoint_limit(config) / 4 * 3);
}

}  // namespace cordon
