#include "workspace/undo/recorder.hpp"

#include "os/platform.hpp"
#include "workspace/undo/attribution.hpp"

namespace cordon {

bool Recorder::may_have_work(const SessionState& record) {
  watching_.watch.catch_up();
  return watching_.watch.may_have_changed(checkpoint_roots(record)) || touches_.summary().unseen ||
         store_stamp_ != store_stamp(store_directory(session_.state(), record.project));
}

bool Recorder::finds_nothing(const SessionState& record) {
  const int64_t began = file_clock_ns();
  if (may_have_work(record)) return false;
  touches_.end_checkpoint(began);
  return true;
}

void Recorder::record(const SessionState& record, const Running& running, Progress& progress, const Scanned& scanned) {
  watching_.started = touches_.begin_checkpoint(running);
  if (may_have_work(record)) {
    record_changes(record, progress, scanned);
    store_stamp_ = store_stamp(store_directory(session_.state(), record.project));
  }
  touches_.end_checkpoint(watching_.started);
}

void Recorder::record_changes(const SessionState& record, Progress& progress, const Scanned& scanned) {
  const bool first = store_stamp_.empty();
  if (touches_.summary().through_links) watching_.watch.distrust();
  History history(session_, record, progress, &watching_);
  Store& store = history.store();
  const std::string& id = session_.id();
  const TreeEntry base = top_from(store.database.text("SELECT base FROM recorders WHERE session = ?", {id}));
  Marks marks = touches_.marks_for_checkpoint(watching_.watch.take_saves(), history.scan().left_out);
  const Strings lost = attribute_changes(store, id, base, history.present(), std::move(marks));
  if (base != history.present()) {
    store.database.run("INSERT OR REPLACE INTO recorders VALUES (?, ?)", {id, bytes_of(history.present().id)});
  }
  scanned({history.damage(), watching_.watch.take_replaced(), history.scan().not_kept, lost});
  std::vector<DueCopy> due = store.packs.take_due();
  history.commit();
  watching_.store_version = history.version();
  watching_.watch.end_scan(history.scan(), checkpoint_roots(record));
  if (first && due.empty()) store.packs.find_unfinished();
  copier_.add(due.empty() ? store.packs.take_due() : std::move(due));
}

}  // namespace cordon
