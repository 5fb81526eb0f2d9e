#include "workspace/retention.hpp"

#include "os/hostile.hpp"
#include "workspace/review/pending.hpp"
#include "workspace/undo/store_files.hpp"

namespace cordon {

void forget_unless_needed(const SessionDir& session) {
  if (!session.exists()) return;
  const SessionState record = session.load();
  if (may_hold_changes(session, record.home) || list_checkpoints(session, record.project).size() > 1) return;
  remove_tree(own_directory(store_directory(session.state(), record.project), session.id()));
  remove_tree(session.directory());
}

}  // namespace cordon
