#pragma once

#include "hooks/agent.hpp"
#include "session/locations.hpp"

namespace cordon {

/// One event of an agent, and the session that it belongs to.
class Visit {
 public:
  /// `started_by` is the hook's parent.
  Visit(const Agent& agent, const Json& event, int started_by);

  const Json& event() const { return event_; }
  const Locations& places() const { return places_; }
  const std::string& conversation_id() const { return id_; }
  /// What the agent remembers of this conversation.
  Json& memory() { return conversation_.agent_data; }
  void save_memory() const { save_conversation(places_.state, id_, conversation_); }

  /// An unknown conversation gets a sandbox like any other.
  const SessionDir& session();
  /// Joins the conversation's session if it has one, else the client's, else a new one. The agent's rules are added
  /// again.
  const SessionDir& join();
  bool has_just_joined() const { return just_joined_; }

 private:
  bool is_part_of(const SessionState& record) const;
  std::optional<SessionDir> session_of(const Owner& client, const std::string& project) const;
  SessionState new_session(const std::string& project, int client) const;

  const Agent& agent_;
  const Json& event_;
  int started_by_;
  std::string id_;
  Locations places_ = Locations::from_environment();
  Conversation conversation_;
  std::optional<SessionDir> session_;
  bool just_joined_ = false;
};

}  // namespace cordon
