#include "session/scratch_session.hpp"

#include "os/hostile.hpp"
#include "session/link.hpp"

namespace cordon {

ScratchSession::ScratchSession(const std::string& state, const std::string& id, SessionState record)
    : SessionDir(state, id) {
  record.scratch = record.single_use = true;
  record.owners = {Owner::of(getpid())};
  create([&] { return record; }, [](const SessionState&) { return false; });
}

ScratchSession::~ScratchSession() {
  stop_supervisor(*this);
  remove_tree(directory());
}

}  // namespace cordon
