#pragma once

// An agent's file tool opens a path some time after Cordon has judged it. In between, a background job could put a
// symlink into the path, and take it out again afterwards. A claim watches every name in the path for that.

#include <deque>
#include <map>

#include "os/resolve.hpp"
#include "os/watcher.hpp"
#include "protocol/control.hpp"

namespace cordon {

class PathSwapDetector {
 public:
  struct Claim {
    std::string id;  ///< The agent's id for the tool call.
    std::string path;
    Resolved resolved;
    bool writing = false;
    bool busy = false;  ///< Something confined was running when the claim was made.
    uint64_t calls_begun = 0;
    std::map<std::string, int> arrivals = {};
    bool name_replaced = false;
    bool directory_changed = false;  ///< A directory on the way changed, and the watcher does not say how.
  };

  void add(Claim claim);
  /// Null if there is none. Valid until the next change to the claims.
  const Claim* find(const std::string& id);
  void remove(const std::string& id);

  /// Whether the path may have led somewhere else since it was judged. The tool's own write does not count.
  static bool tampered(const Claim& claim, Moment moment);

 private:
  void drain_events();

  Watcher watcher_;
  std::deque<Claim> claims_;
};

}  // namespace cordon
