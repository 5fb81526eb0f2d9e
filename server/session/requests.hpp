#pragma once

// What the human can grant by number: refusals, and what the agent has asked for.

#include <functional>

#include "policy/judge.hpp"
#include "protocol/events.hpp"
#include "session/directory.hpp"

namespace cordon {

/// What a grant has to create at a path that does not exist.
enum class Shape { ByName, File, Directory };
CORDON_WORDS(Shape, "", "file", "directory")

struct Request {
  enum class State { Refused, Waiting, Declined, Granted };

  Access access;
  Shape shape = Shape::ByName;
  std::string reason = {};  ///< The agent's own words.
  State state = State::Refused;
  uint64_t number = 0;
  int64_t time = 0;  ///< When the state last changed.

  /// The arguments of the `allow` that grants it, quoted where they need to be.
  std::string text(const std::string& home) const;
};
CORDON_WORDS(Request::State, "refused", "waiting", "declined", "granted")

/// The latest few hundred, oldest first.
std::vector<Request> load_requests(const SessionDir& session);
/// Throws if there is none.
Request find_request(const SessionDir& session, uint64_t number);
/// Numbers it, unless the same access has a number already. `change` also sees the others, and may throw.
Request store_request(const SessionDir& session, const Request& wanted,
                      const std::function<void(Request&, const std::vector<Request>&)>& change = {});

struct Refusal {
  std::string tool;
  std::string action;  ///< It completes "refused to".
  Access access;
  Verdict verdict;
  Shape shape = Shape::ByName;
};

/// Numbers and journals it, and returns the explanation. `entry` has whatever else the journal is to say.
std::string report_refusal(const SessionDir& session, const Policy& policy, const Refusal& refusal,
                           RefusalEvent entry = {});

}  // namespace cordon
