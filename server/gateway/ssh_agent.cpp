#include "gateway/ssh_agent.hpp"

#include <openssl/sha.h>

#include <array>
#include <cstring>

#include "gateway/ssh_wire.hpp"
#include "os/base64.hpp"
#include "os/error.hpp"

namespace cordon {
namespace {

constexpr char kLogin = 50;

/// Takes a length and that many bytes off the front, or all that there is.
std::string_view take_string(std::string_view& data) {
  const std::string_view text = data.substr(std::min<size_t>(4, data.size()), ssh_length_in(data));
  data.remove_prefix(std::min(4 + text.size(), data.size()));
  return text;
}

SignWithSsh question_about(const std::string& whole) {
  std::string_view request = whole;
  const std::string_view key = take_string(request);
  std::string_view data = take_string(request);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  std::string fingerprint = base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
  fingerprint.pop_back();
  std::string purpose = "data of an unknown kind";
  if (data.starts_with("SSHSIG")) {
    data.remove_prefix(std::strlen("SSHSIG"));
    purpose = "a message for " + escape_controls(take_string(data).substr(0, 60));
  } else if (!take_string(data).empty() && data.starts_with(kLogin)) {
    data.remove_prefix(1);
    purpose = "a login as " + escape_controls(take_string(data).substr(0, 60));
  }
  return {whole, "SHA256:" + fingerprint, purpose};
}

}  // namespace

Async<> serve_ssh_client(Uplink& supervisor, SharedFd socket) {
  const auto executor = co_await asio::this_coro::executor;
  // Only reading and writing are used, so a Unix socket can stand in TCP's class.
  Tcp::socket client(executor, Tcp::v4(), socket->release());
  Strings bindings;
  while (true) {
    std::string request(4, '\0');
    co_await asio::async_read(client, asio::buffer(request), asio::use_awaitable);
    const size_t length = ssh_length_in(request);
    if (length == 0 || length > kLongestSshMessage) co_return;
    request.resize(length);
    co_await asio::async_read(client, asio::buffer(request), asio::use_awaitable);
    AgentReply reply{ssh_message(kSshFailure)};
    if (request[0] == kSshListKeys) {
      const ListSshKeys question{bindings};
      reply = co_await supervisor.ask(question);
    } else if (request[0] == kSshSign) {
      SignWithSsh question = question_about(request.substr(1));
      question.bindings = bindings;
      reply = co_await supervisor.ask(question);
    } else if (request[0] == kSshExtension && request.compare(1, kSshBind.size(), kSshBind) == 0 &&
               bindings.size() < kMostSshBindings && length < kLongestSshBinding) {
      bindings.push_back(request.substr(1 + kSshBind.size()));
      reply.message = ssh_message(kSshSuccess);
    }
    co_await asio::async_write(client, asio::buffer(reply.message), asio::use_awaitable);
  }
}

}  // namespace cordon
