#pragma once

// What the human can grant by number: refusals, and what the agent has asked for.

#include <functional>
#include <optional>
#include <vector>

#include "policy/judge.hpp"
#include "session/directory.hpp"

namespace cordon {

struct Request {
  enum class State { Refused, Waiting, Declined, Granted };

  std::string kind;
  std::string target;       ///< as a grant stores it
  std::string shape = {};   ///< "file" or "directory", for a path that a grant would have to create
  std::string reason = {};  ///< the agent's words
  State state = State::Refused;
  uint64_t number = 0;
  int64_t time = 0;  ///< of the last change of state

  /// The arguments of the `allow` that grants it.
  std::string text(const std::string& home) const;
};

/// The latest few hundred, oldest first.
std::vector<Request> load_requests(const SessionDir& session);
/// Throws if there is none.
Request find_request(const SessionDir& session, uint64_t number);
/// Numbers it, unless the same kind and target have a number already. `change` also sees the others, and may throw.
Request store_request(const SessionDir& session, const Request& wanted,
                      const std::function<void(Request&, const std::vector<Request>&)>& change = {});

struct Refusal {
  std::string tool;
  std::string action;  ///< completes "refused to"
  std::string kind;
  std::string target;
  Verdict verdict;
  std::string shape = {};
  Json details = Json::object();  ///< for the journal
};

/// Numbers and journals it, and returns the explanation.
std::string report_refusal(const SessionDir& session, const std::string& home, const Refusal& refusal);

}  // namespace cordon
