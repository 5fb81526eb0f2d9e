#include "workspace/undo/revision.hpp"

#include "workspace/undo/attribution.hpp"

namespace cordon {

Revision::Revision(const SessionDir& session, const SessionState& record, const Progress::Report& report)
    : session_(session.id()) {
  Progress progress("making a checkpoint", report);
  progress.during([&] {
    history_ = std::make_unique<History>(session, record, progress);
    Store& store = history_->store();
    store.commit();
    // Those with a link can wait for the next supervisor.
    for (const DueCopy& copy : store.packs.take_due()) {
      if (!copy.is_linked) copy.make();
    }
    await_pack_copies(store.objects.directory());
  });
}

uint64_t Revision::begin(const std::string& label, const std::string& request,
                         const std::map<std::string, TreeEntry>& planned) {
  Store& store = history_->store();
  const TreeEntry& present = history_->present();
  const Checkpoint last = store.checkpoints.of(session_).back();
  planned_ = {.number = last.unfinished == request ? last.number : 0,
              .from = present,
              .to = store.trees.with(present, planned),
              .certainty = Segment::Certainty::Planned};
  if (planned_.number == 0) {
    planned_.number = store.checkpoints.add({.session = session_,
                                             .time = now_ms(),
                                             .top = present,
                                             .before = label,
                                             .by_verb = true,
                                             .unfinished = request});
  }
  planned_.order = store.checkpoints.put_segment(session_, planned_);
  store.commit();
  return planned_.number;
}

bool Revision::end(const std::map<std::string, TreeEntry>& made, bool finished) {
  Store& store = history_->store();
  settle_planned(store, session_, planned_, store.trees.with(history_->present(), made));
  if (finished) store.checkpoints.set_unfinished(session_, planned_.number, "");
  const bool changed = !store.checkpoints.segments(session_, planned_.number).empty();
  history_->commit();
  return changed;
}

}  // namespace cordon
