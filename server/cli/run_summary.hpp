#pragma once

#include <map>

#include "os/json.hpp"
#include "session/directory.hpp"

namespace cordon {

/// The last line of a headless run, which schemas/summary.schema.json describes.
class RunSummary {
 public:
  /// For each entry of a journal.
  void note(const Json& entry);
  /// For each session, once it has been stopped.
  void add_session(const SessionDir& session);
  Json entry(int status) const;

 private:
  void add_changes(const SessionDir& session);

  /// How often each kind, target and rule has occurred.
  std::map<Strings, uint64_t> refusals_;
  uint64_t calls_ = 0;
  uint64_t unconfined_ = 0;
  Json sessions_ = Json::array();
  Json changes_ = Json::array();
  Json held_ = Json::array();
  Strings problems_;
};

}  // namespace cordon
