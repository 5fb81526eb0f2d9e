#include "gateway/gateway.hpp"

#include <sys/resource.h>

#include <set>

#include "gateway/connection.hpp"
#include "gateway/publisher.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "policy/address.hpp"
#include "session/journal.hpp"
#include "session/requests.hpp"

namespace cordon {
namespace {

using Udp = asio::ip::udp;

/// Each connection takes two descriptors, and the supervisor needs some for itself.
size_t connection_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<size_t>(4096, limit.rlim_cur / 3);
}

/// Gives each name an address of its own, by which the gateway knows the name again when a client connects.
class StandInAddresses {
 public:
  uint32_t address_of(const std::string& name) {
    if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
    const uint32_t address = kFirstSyntheticAddress + next_++ % kCount;
    addresses_.erase(names_[address]);
    names_[address] = name;
    return addresses_[name] = address;
  }

  std::string name_of(const std::string& address) const {
    const auto known = names_.find(asio::ip::make_address_v4(address).to_uint());
    return known == names_.end() ? address : known->second;
  }

 private:
  static constexpr uint32_t kCount = 16'384;
  std::map<std::string, uint32_t> addresses_;
  std::map<uint32_t, std::string> names_;
  uint32_t next_ = 0;
};

}  // namespace

class Gateway::Parts {
 public:
  Parts(asio::io_context& io, Setup setup)
      : io_(io),
        network_(setup.network),
        tell_(std::move(setup.tell)),
        context_{std::move(setup.session),
                 std::move(setup.user_environment),
                 network_ == nullptr ? "cordon:" + random_hex(16) : "",
                 setup.vault,
                 [this](const Endpoint& endpoint, const Verdict& verdict) { return refuse(endpoint, verdict); },
                 std::move(setup.on_connect),
                 [this](const std::string& text) { tell_(text, false); }},
        resolver_(io) {
    const auto entrance = listen({"127.0.0.1", 0});
    port_ = entrance->local_endpoint().port();
    accept_all(entrance, [this](Tcp::socket client) {
      auto target = transparent_ ? network_->original_destination(client.native_handle()) : std::nullopt;
      if (target) target->host = stand_ins_.name_of(target->host);
      serve(std::move(client), std::move(target));
    });
    if (network_ == nullptr) return;
    publisher_.emplace(io, *network_);
    resolver_.assign(Udp::v4(), network_->socket(AF_INET, SOCK_DGRAM).release());
    resolver_.bind({asio::ip::address_v4::loopback(), 0});
    resolver_.non_blocking(true);
    try {
      network_->capture(port_, resolver_.local_endpoint().port());
      transparent_ = true;
      asio::co_spawn(io, answer_names(), asio::detached);
    } catch (const Error& error) {
      capture_problem_ = fmt::format("only programs that obey HTTPS_PROXY reach the network, because {}", error.what());
    }
  }

  void follow(const Policy& policy, const std::string& spared) {
    context_.spared_host = spared;
    context_.earlier_policy = std::exchange(context_.policy, policy);
    publishing_ = policy.publish_ports;
    for (Connection* connection : connections_) connection->judge_again();
    if (network_ == nullptr) return;
    open_host_services();
    if (!publishing_) publisher_->close_all();
    // Or the agent's own server could stand in for the service that a secret is for.
    std::set<uint16_t> ports;
    for (const auto& [name, secret] : policy.secrets) {
      for (const HostPattern& host : secret.hosts) ports.insert(host.port);
    }
    publisher_->avoid(std::move(ports));
  }

  void publish_ports() {
    if (network_ == nullptr) return;
    if (!taken_.empty()) open_host_services();
    if (!publishing_) return;
    auto listeners = network_->listeners();
    std::erase_if(listeners,
                  [&](const Endpoint& each) { return each.port == port_ || services_.contains(each.text()); });
    for (const uint16_t inside : publisher_->publish(listeners)) {
      const uint16_t outside = publisher_->ports().at(inside);
      journal_if_possible(context_.session, "publish", {{"port", inside}, {"host_port", outside}});
      if (outside == inside) continue;
      tell_(fmt::format("port {} is not free on the host, so the user reaches that server at localhost:{}", inside,
                        outside),
            true);
    }
  }

 private:
  friend class Gateway;

  std::shared_ptr<Tcp::acceptor> listen(const Endpoint& where) {
    const Tcp::endpoint endpoint(asio::ip::make_address(where.host), where.port);
    const int family = endpoint.protocol().family();
    Fd socket = network_ == nullptr ? make_socket(family, SOCK_STREAM) : network_->socket(family, SOCK_STREAM);
    auto acceptor = std::make_shared<Tcp::acceptor>(io_, endpoint.protocol(), socket.release());
    acceptor->set_option(Tcp::acceptor::reuse_address(true));
    acceptor->bind(endpoint);
    acceptor->listen();
    return acceptor;
  }

  /// Loopback inside is the session's own, so a service on the host's gets a listener under the same address.
  void open_host_services() {
    std::map<std::string, Endpoint> wanted;
    for (const NetRule& rule : context_.policy.net) {
      const Endpoint service{rule.pattern.host, rule.pattern.port};
      if (service.port == 0 || !judge_host(context_.policy, service).allowed()) continue;
      if (is_localhost(service.host)) {
        for (const char* host : {"127.0.0.1", "::1"})
          wanted[Endpoint{host, service.port}.text()] = {"localhost", service.port};
      } else if (is_address(service.host) && scope_of(service.host) == Scope::Loopback) {
        wanted[service.text()] = service;
      }
    }
    std::erase_if(services_, [&](const auto& entry) {
      if (!wanted.contains(entry.first)) entry.second->close();
      return !entry.second->is_open();
    });
    taken_.clear();
    for (const auto& [address, service] : wanted) {
      try {
        if (services_.contains(address)) continue;
        const auto acceptor = listen(parse_endpoint(address).value());
        accept_all(acceptor, [this, target = service](Tcp::socket client) { serve(std::move(client), target); });
        services_[address] = acceptor;
      } catch (const boost::system::system_error& error) {
        if (error.code() == asio::error::address_in_use) taken_.insert(service.text());
      } catch (const Error&) {
        // There is no IPv6 here.
      }
    }
  }

  void serve(Tcp::socket client, std::optional<Endpoint> target) {
    auto connection = std::make_shared<Connection>(context_, std::move(client), std::move(target));
    if (connections_.size() >= limit_) return connection->abort();
    connections_.insert(connection.get());
    asio::co_spawn(io_, connection->run(),
                   [this, connection](const std::exception_ptr&) { connections_.erase(connection.get()); });
  }

  std::string refuse(const Endpoint& endpoint, const Verdict& verdict) {
    const std::string target = endpoint.port == 0 ? endpoint.host : endpoint.text();
    std::string text = report_refusal(context_.session, "",
                                      {"network",
                                       (endpoint.port == 0 ? "look up " : "connect to ") + target,
                                       "net",
                                       target,
                                       verdict,
                                       "",
                                       {{"host", endpoint.host}, {"port", endpoint.port}}});
    tell_(text, true);
    return text;
  }

  /// No question leaves the machine from here. An allowed name is looked up only when a client connects to it.
  Async<> answer_names() {
    std::array<char, 1500> packet{};
    Udp::endpoint asker;
    while (resolver_.is_open()) {
      ErrorCode error;
      const size_t size = co_await resolver_.async_receive_from(asio::buffer(packet), asker, into(error));
      const std::string_view question(packet.data(), size);
      const auto query = parse_dns_query(question);
      if (error || !query) continue;
      resolver_.send_to(asio::buffer(dns_answer(question, *query, address_for(*query))), asker, 0, error);
    }
  }

  std::optional<uint32_t> address_for(const DnsQuery& query) {
    const auto name = normalize_host(query.name);
    if (!name || is_address(*name)) return std::nullopt;
    const Verdict verdict = judge_name_lookup(context_.policy_for(*name), *name);
    if (verdict.allowed()) return stand_ins_.address_of(*name);
    if (name->ends_with(".localhost")) return INADDR_LOOPBACK;
    // Clients ask for both kinds of address, and one entry says it all.
    if (query.wants_ipv4) refuse({*name, 0}, verdict);
    return std::nullopt;
  }

  asio::io_context& io_;
  PrivateNetwork* network_;
  std::function<void(const std::string&, bool)> tell_;
  GatewayContext context_;
  Udp::socket resolver_;
  StandInAddresses stand_ins_;
  std::optional<Publisher> publisher_;
  std::map<std::string, std::shared_ptr<Tcp::acceptor>> services_;  ///< by the address inside
  std::set<std::string> taken_;
  std::set<Connection*> connections_;
  size_t limit_ = connection_limit();
  uint16_t port_ = 0;
  bool transparent_ = false;
  bool publishing_ = false;
  std::string capture_problem_;
};

Gateway::Gateway(asio::io_context& io, Setup setup) {
  try {
    parts_ = std::make_unique<Parts>(io, std::move(setup));
  } catch (const boost::system::system_error& error) {
    fail("cannot start the network gateway: {}", error.what());
  }
}

Gateway::~Gateway() = default;
void Gateway::follow(const Policy& policy, const std::string& spared) { parts_->follow(policy, spared); }
void Gateway::publish_ports() { parts_->publish_ports(); }
void Gateway::withdraw_ports() {
  if (parts_->publisher_) parts_->publisher_->publish({});
}

bool Gateway::transparent() const { return parts_->transparent_; }
uint16_t Gateway::port() const { return parts_->port_; }

std::string Gateway::proxy_url() const {
  const std::string& credentials = parts_->context_.credentials;
  return fmt::format("http://{}127.0.0.1:{}", credentials.empty() ? "" : credentials + "@", port());
}

std::map<uint16_t, uint16_t> Gateway::published_ports() const {
  return parts_->publisher_ ? parts_->publisher_->ports() : std::map<uint16_t, uint16_t>{};
}

Strings Gateway::problems() const {
  Strings problems;
  if (!parts_->capture_problem_.empty()) problems.push_back(parts_->capture_problem_);
  for (const auto& service : parts_->taken_)
    problems.push_back(service + " leads to a server of the session until that one ends, and only then to the host's");
  return problems;
}

}  // namespace cordon
