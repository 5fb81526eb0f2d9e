#include "session/binding.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

constexpr const char* kFix = "delete it and start a new conversation";

std::string conversation_file(const std::string& state, const std::string& id) {
  if (!is_session_id(id))
    fail("the host sent the session id \"{}\", which cannot name a file", escape_controls(id.substr(0, 200)));
  return fmt::format("{}/conversations/{}.json", state, id);
}

std::string client_file(const std::string& state, const Owner& client) {
  return fmt::format("{}/clients/{}-{}", state, client.pid, client.started);
}

void forget_ended_clients(const std::string& state) {
  for (const auto& name : list_names(state + "/clients")) {
    const Strings parts = split(name, '-');
    const auto started = parts.size() >= 2 ? parse_number(parts[1]) : std::nullopt;
    if (!started) continue;
    const Owner client{static_cast<int>(parse_number(parts[0]).value_or(0)), static_cast<uint64_t>(*started)};
    if (!client.alive()) unlink(fmt::format("{}/clients/{}", state, name).c_str());
  }
}

}  // namespace

std::optional<Conversation> load_conversation(const std::string& state, const std::string& id) {
  const Json stored = read_stored(conversation_file(state, id), kFix);
  if (stored.is_null()) return std::nullopt;
  return Conversation{text_of(stored, "session"), member(stored, "host")};
}

void save_conversation(const std::string& state, const std::string& id, const Conversation& conversation) {
  write_stored(conversation_file(state, id), {{"session", conversation.session}, {"host", conversation.agent_data}});
}

std::optional<SessionDir> session_of_client(const std::string& state, const Owner& client) {
  const Json stored = read_stored(client_file(state, client), kFix);
  if (stored.is_null()) return std::nullopt;
  return SessionDir(state, text_of(stored, "session"));
}

std::string claims_file(const std::string& state, const Owner& client) {
  return client_file(state, client) + "-claims";
}

void bind_client(const std::string& state, const Owner& client, const SessionDir& session) {
  forget_ended_clients(state);
  write_stored(client_file(state, client), {{"session", session.id()}});
}

}  // namespace cordon
