#pragma once

#include "protocol/events.hpp"
#include "session/directory.hpp"
#include "supervisor/call_table.hpp"

namespace cordon {

/// Tells the user and the model what has happened.
class Notifier {
 public:
  Notifier(SessionDir session, Starter starter, CallTable& calls)
      : session_(std::move(session)), starter_(starter), calls_(calls) {}

  /// The model reads it in the output of a call that is under way, or else with the agent's next event or the next
  /// call.
  void tell_model(const std::string& text);
  void tell_user(const std::string& text) const;
  void tell_both(const std::string& text);
  /// Journals the event too.
  void announce(const Event& event, const std::string& text);
  /// For a file that may be the work of another session, which was allowed to write it.
  void tell_other_sessions(const std::string& path, const std::string& text) const;

  /// What came up while there was no call, in a session without an agent's events.
  Strings take_undelivered() { return std::exchange(undelivered_, {}); }
  /// For a call that is ending: what `work` has for the model goes into `output`.
  void collect_into(Strings& output, const std::function<void()>& work);

 private:
  Strings* output_for_model();

  SessionDir session_;
  Starter starter_;
  CallTable& calls_;
  Strings undelivered_;
  Strings* collector_ = nullptr;
};

}  // namespace cordon
