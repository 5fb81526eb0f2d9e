#include "gateway/ssh_agent.hpp"

#include <openssl/sha.h>

#include "gateway/relay.hpp"
#include "gateway/upstream.hpp"
#include "os/channel.hpp"
#include "os/error.hpp"

// After relay.hpp, which sets Asio up.
#include <boost/asio/read.hpp>

// The protocol is draft-miller-ssh-agent. Only reading and writing are used, so Unix sockets can stand in TCP's
// classes.

namespace cordon {
namespace {

constexpr char kFailure = 5;
constexpr char kListKeys = 11;
constexpr char kSign = 13;
constexpr char kLogin = 50;
constexpr size_t kLongestMessage = 262'144;
constexpr size_t kMaxClients = 64;

size_t length_in(std::string_view data) {
  size_t length = 0;
  for (const char byte : data.substr(0, 4)) length = length << 8 | static_cast<unsigned char>(byte);
  return length;
}

/// Takes a length and that many bytes off the front, or all that there is.
std::string_view take_string(std::string_view& data) {
  const std::string_view text = data.substr(std::min<size_t>(4, data.size()), length_in(data));
  data.remove_prefix(std::min(4 + text.size(), data.size()));
  return text;
}

Signature describe(std::string_view request) {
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
  return {"SHA256:" + fingerprint, purpose};
}

/// With its length in front.
Async<std::string> read_message(Tcp::socket& socket) {
  std::string message(4, '\0');
  co_await asio::async_read(socket, asio::buffer(message), asio::use_awaitable);
  const size_t length = length_in(message);
  if (length == 0 || length > kLongestMessage) fail("this is not the ssh agent's protocol");
  message.resize(4 + length);
  co_await asio::async_read(socket, asio::buffer(&message[4], length), asio::use_awaitable);
  co_return message;
}

}  // namespace

struct SshAgent::Parts {
  Setup setup;
  std::shared_ptr<Tcp::acceptor> acceptor;
  size_t clients = 0;

  static Async<> serve(std::shared_ptr<Parts> self, Tcp::socket client) {
    while (self->acceptor->is_open()) {
      const std::string request = co_await read_message(client);
      const char kind = request[4];
      std::string reply{0, 0, 0, 1, kFailure};
      Fd real =
          (kind == kListKeys || kind == kSign) && self->setup.may_list() ? connect_unix(self->setup.real_agent) : Fd();
      if (real && (kind == kListKeys || self->setup.may_sign(describe(std::string_view(request).substr(5))))) {
        Tcp::socket agent(client.get_executor(), Tcp::v4(), real.release());
        co_await asio::async_write(agent, asio::buffer(request), asio::use_awaitable);
        reply = co_await read_message(agent);
      }
      co_await asio::async_write(client, asio::buffer(reply), asio::use_awaitable);
    }
  }
};

SshAgent::SshAgent(asio::io_context& io, Setup setup) : parts_(std::make_shared<Parts>()) {
  parts_->acceptor = std::make_shared<Tcp::acceptor>(io, Tcp::v4(), listen_unix(setup.path).release());
  parts_->setup = std::move(setup);
  accept_all(parts_->acceptor, [&io, parts = parts_](Tcp::socket client) {
    if (parts->clients == kMaxClients) return;
    ++parts->clients;
    asio::co_spawn(io, Parts::serve(parts, std::move(client)),
                   [parts](const std::exception_ptr&) { --parts->clients; });
  });
}

SshAgent::~SshAgent() {
  ErrorCode ignored;
  parts_->acceptor->close(ignored);
}

}  // namespace cordon
