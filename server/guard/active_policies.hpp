#pragma once

#include <algorithm>
#include <functional>

#include "os/path.hpp"
#include "os/watcher.hpp"
#include "policy/walk.hpp"

namespace cordon {

/// Who could have made a change. It counts as the agent's whenever it could be.
struct ActivePolicies {
  std::vector<PolicyPtr> since_idle;  ///< The policy of every call since nothing confined last ran.
  std::vector<PolicyPtr> running;     ///< A name that one of these may write is left alone.
  Strings cleared;                    ///< The paths that a file tool or a verb was just allowed to write.
  /// Whether a confined process may have made this name. With no listener to ask, any may have.
  std::function<bool(const std::string&)> suspects = [](const std::string&) { return true; };

  /// Whether containers may have written there. They can give files to other ids, which shuts the user out.
  std::function<bool(const std::string&)> is_lent = [](const std::string&) { return false; };
  /// Stops the containers, which gives the user their files. The argument completes "because".
  std::function<void(const std::string&)> take_back = [](const std::string&) {};
  /// A directory has come or gone. Modified stands for one in which that could have happened unseen.
  std::function<void(const std::string&, Watcher::Change)> note_directory = [](const std::string&, Watcher::Change) {};

  /// The kernel refuses the names that the rules spell out, unless they come along with a directory that is moved.
  bool names_are_refused = false;
  /// For a watcher that lags: `since_idle` as it last was, and when that time began and ended.
  struct Earlier {
    std::vector<PolicyPtr> policies;
    int64_t from_ns = 0;
    int64_t until_ns = 0;
  } earlier = {};

  bool is_cleared(const std::string& path) const {
    return std::any_of(cleared.begin(), cleared.end(),
                       [&](const std::string& written) { return within(written, path); });
  }
};

}  // namespace cordon
