#pragma once

// Which session a host's conversation belongs to. A host changes its conversation's id on /clear and on a fork, so
// the client's process is remembered as well.

#include <optional>

#include "session/directory.hpp"

namespace cordon {

struct Conversation {
  std::string session;  ///< empty until the session could be created
  Json host_data;       ///< the dialect's own
};

std::optional<Conversation> load_conversation(const std::string& state, const std::string& id);
void save_conversation(const std::string& state, const std::string& id, const Conversation& conversation);

std::optional<SessionDir> session_of_client(const std::string& state, const Owner& client);
void bind_client(const std::string& state, const Owner& client, const SessionDir& session);

}  // namespace cordon
