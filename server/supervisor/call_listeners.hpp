#pragma once

#include "supervisor/place_writes.hpp"

namespace cordon {

/// Gives each call its listener, and does on the supervisor's thread what those ask for.
class CallListeners {
 public:
  CallListeners(asio::io_context& io, PolicyCache& cache, CallTable& calls, Backend& backend, Notifier& notifier,
                PathGuard& guard, OwnPlaces& places);

  /// The command has yet to start. Without `notifications`, nobody will know which names it makes.
  void start(CallId id, const SharedFd& notifications, std::function<void(const Touch&)> touch);
  /// The refused writes of a call that is ending. One that did not make it fail is told only once.
  Strings explanations(Call& call, bool failed);
  /// Whether a listener has explained a write there just now.
  bool has_explained(const std::string& path) const;

 private:
  void note(CallId id, const RefusedWrite& write);

  asio::io_context& io_;
  PolicyCache& cache_;
  CallTable& calls_;
  Backend& backend_;
  Notifier& notifier_;
  PathGuard& guard_;
  OwnPlaces& places_;
  PlaceWrites writes_;
  std::map<std::string, int64_t> explained_;  ///< For each path, when it last was.
  std::set<std::string> told_;
};

}  // namespace cordon
