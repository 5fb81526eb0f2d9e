#include "gateway/gpg_agent.hpp"

#include <boost/asio/read_until.hpp>

namespace cordon {
namespace {

/// The answer to a line, or the question that the supervisor has to answer. `signature` collects what is to be signed.
std::variant<AgentReply, AskGpgAgent> read_gpg_request(Strings words, AskGpgAgent& signature) {
  const std::string command = words.front();
  words.erase(words.begin());
  std::optional<AskGpgAgent> question;
  if (command == "SIGKEY") {
    signature.keygrips = words;
  } else if (command == "SETHASH" && words.size() == 2 && parse_number(words[0])) {
    signature.algorithm = static_cast<uint16_t>(*parse_number(words[0]));
    signature.hash = words[1];
  } else if (command == "PKSIGN") {
    question = signature;
  } else if (command == "HAVEKEY" || command == "KEYINFO") {
    std::erase_if(words, [](const std::string& word) { return word.starts_with("--"); });
    question.emplace().what = command == "HAVEKEY" ? GpgQuestion::HasKeys : GpgQuestion::KeyInfo;
    question->keygrips = words;
  } else if (command == "GETINFO" && words.size() == 1 && words[0] == "version") {
    question.emplace().what = GpgQuestion::AgentVersion;
  } else if (!is_one_of(command, {"RESET", "OPTION", "SETKEYDESC", "NOP", "BYE"})) {
    return AgentReply{kGpgForbidden};
  }
  if (question) return *question;
  return AgentReply{"OK\n"};
}

}  // namespace

// The protocol is Assuan: one line for each request, answered by lines of which the last starts with OK or ERR.
Async<> serve_gpg_client(Uplink& supervisor, SharedFd socket) {
  constexpr size_t kLongestLine = 1002;
  const auto executor = co_await asio::this_coro::executor;
  // Only reading and writing are used, so a Unix socket can stand in TCP's class.
  Tcp::socket client(executor, Tcp::v4(), socket->release());
  std::string inbox;
  AskGpgAgent signature{GpgQuestion::Sign};
  for (AgentReply reply{"OK Cordon's filter\n"};;) {
    co_await asio::async_write(client, asio::buffer(reply.message), asio::use_awaitable);
    const size_t length =
        co_await asio::async_read_until(client, asio::dynamic_buffer(inbox, kLongestLine), '\n', asio::use_awaitable);
    Strings words = split(trim(std::string_view(inbox).substr(0, length)), ' ');
    inbox.erase(0, length);
    if (words.empty()) co_return;
    const auto step = read_gpg_request(std::move(words), signature);
    if (const auto* question = std::get_if<AskGpgAgent>(&step)) {
      reply = co_await supervisor.ask(*question);
    } else {
      reply = std::get<AgentReply>(step);
    }
  }
}

}  // namespace cordon
