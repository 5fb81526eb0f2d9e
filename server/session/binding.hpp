#pragma once

// Which session an agent's conversation belongs to. An agent changes its conversation's id on /clear and on a fork, so
// the client's process is remembered as well.

#include <optional>

#include "os/json.hpp"
#include "session/directory.hpp"

namespace cordon {

struct Conversation {
  std::string session;  ///< It is empty until the session could be created.
  Json agent_data;      ///< Whatever the agent's folder in hooks/ has to remember.
};

std::optional<Conversation> load_conversation(const std::string& state, const std::string& id);
void save_conversation(const std::string& state, const std::string& id, const Conversation& conversation);

std::optional<SessionDir> session_of_client(const std::string& state, const Owner& client);
/// It goes when the client has ended. See hooks/two_hooks.hpp.
std::string claims_file(const std::string& state, const Owner& client);
void bind_client(const std::string& state, const Owner& client, const SessionDir& session);

}  // namespace cordon
