#pragma once

#include "workspace/undo/history.hpp"
#include "workspace/undo/pack_copier.hpp"
#include "workspace/undo/touches.hpp"

namespace cordon {

/// Makes a live session's checkpoints. One thread at a time may use it.
class Recorder {
 public:
  Recorder(SessionDir session, Touches& touches, PackCopier& copier)
      : session_(std::move(session)),
        touches_(touches),
        copier_(copier),
        watching_{ProjectWatch(session_.file("markers/undo"))} {}

  struct Findings {
    std::string damage = {};
    Strings replaced = {};  ///< These roots are other directories now.
    Strings not_kept = {};
    Strings lost = {};  ///< The agent has changed or removed these, and no checkpoint has them.
  };

  /// It is quick, and may stand in for record() if there are no marks. True only if it is certain.
  bool finds_nothing(const SessionState& record);
  using Scanned = std::function<void(const Findings&)>;
  /// Calls `scanned` once the files may change again, which is before the checkpoint is on the disk.
  void record(const SessionState& record, const Running& running, Progress& progress, const Scanned& scanned);
  bool out_of_watches() const { return watching_.watch.out_of_watches(); }

 private:
  bool may_have_work(const SessionState& record);
  void record_changes(const SessionState& record, Progress& progress, const Scanned& scanned);

  SessionDir session_;
  Touches& touches_;
  PackCopier& copier_;
  Watching watching_;
  std::string store_stamp_;
};

}  // namespace cordon
