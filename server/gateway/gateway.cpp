#include "gateway/gateway.hpp"

#include <openssl/ssl.h>

#include <array>
#include <csignal>

#include "gateway/connection.hpp"
#include "gateway/ssh_agent.hpp"
#include "os/error.hpp"
#include "sandbox/system.hpp"

namespace cordon {
namespace {

using Udp = asio::ip::udp;

constexpr size_t kMaxSshClients = 64;

class Gateway {
 public:
  Gateway(asio::io_context& io, Fd socket) : io_(io), context_{Uplink(io, std::move(socket))} {}

  Async<> run() {
    try {
      // It reads its configuration now, because no file can be opened later.
      OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, nullptr);
      confine_to_descriptors();
    } catch (const Error& error) {
      context_.supervisor.tell(GatewayStarted{error.what()});
      co_return;
    }
    context_.supervisor.tell(GatewayStarted{});
    while (true) {
      auto message = co_await context_.supervisor.receive();
      if (!message) co_return;
      std::visit([this](auto& order) { obey(std::move(order)); }, *message);
    }
  }

 private:
  void obey(GatewaySetup setup) {
    context_.credentials = std::move(setup.credentials);
    if (setup.resolver) asio::co_spawn(io_, answer_names(setup.resolver), asio::detached);
  }

  void obey(SetSecrets secrets) { context_.vault.set(std::move(secrets)); }
  void obey(SetCertificates certificates) { context_.vault.set(std::move(certificates)); }
  void obey(GatewayAnswer answer) { context_.supervisor.deliver(std::move(answer)); }
  void obey(Sync sync) { context_.supervisor.tell(sync); }

  void obey(ServeClient order) {
    const auto tunnel = std::make_shared<Tunnel>(io_, order.client);
    track(order.connection, tunnel, serve_client(order.connection, tunnel, std::move(order.route)));
  }

  void obey(const ServeVisitor& order) {
    const auto tunnel = std::make_shared<Tunnel>(io_, order.visitor);
    tunnel->attach(order.server);
    track(order.connection, tunnel, serve_visitor(tunnel));
  }

  void obey(const ServeSshClient& order) {
    if (ssh_clients_ == kMaxSshClients) return;
    ++ssh_clients_;
    asio::co_spawn(io_, serve_ssh_client(context_.supervisor, order.client),
                   [this](const std::exception_ptr&) { --ssh_clients_; });
  }

  void obey(const CutConnections& order) {
    for (const ConnectionId id : order.connections) {
      if (const auto found = tunnels_.find(id); found != tunnels_.end()) found->second->abort();
    }
  }

  Async<bool> serve_client(ConnectionId id, std::shared_ptr<Tunnel> tunnel, std::optional<Route> route) {
    Connection connection(context_, id, std::move(tunnel));
    co_return co_await connection.run(std::move(route));
  }

  static Async<bool> serve_visitor(std::shared_ptr<Tunnel> tunnel) {
    co_await relay(std::move(tunnel));
    co_return true;
  }

  void track(ConnectionId id, const std::shared_ptr<Tunnel>& tunnel, Async<bool> work) {
    tunnels_[id] = tunnel;
    asio::co_spawn(io_, std::move(work), [this, id, tunnel](const std::exception_ptr&, bool relayed) {
      context_.supervisor.tell(ConnectionClosed{id, relayed, tunnel->sent, tunnel->received});
      tunnels_.erase(id);
    });
  }

  Async<> answer_names(SharedFd socket) {
    Udp::socket resolver(io_, Udp::v4(), socket->release());
    resolver.non_blocking(true);
    std::array<char, 1500> packet{};
    Udp::endpoint asker;
    while (true) {
      ErrorCode error;
      const size_t size = co_await resolver.async_receive_from(asio::buffer(packet), asker, into(error));
      const std::string_view received(packet.data(), size);
      const auto query = error ? std::nullopt : parse_dns_query(received);
      if (!query) continue;
      const LookUpName question{normalize_host(query->name).value_or(""), query->wants_ipv4};
      NameAddress found;
      try {
        found = co_await context_.supervisor.ask(question);
      } catch (const TurnedAway&) {
        // The name does not exist.
      }
      resolver.send_to(asio::buffer(dns_answer(received, *query, found.address)), asker, 0, error);
    }
  }

  asio::io_context& io_;
  GatewayContext context_;
  std::map<ConnectionId, std::shared_ptr<Tunnel>> tunnels_;
  size_t ssh_clients_ = 0;
};

}  // namespace

void run_gateway(Fd socket) {
  signal(SIGPIPE, SIG_IGN);
  asio::io_context io(1);
  Gateway gateway(io, std::move(socket));
  asio::co_spawn(io, gateway.run(), [](const std::exception_ptr& failure) { _exit(failure ? 1 : 0); });
  io.run();
  _exit(1);
}

}  // namespace cordon
