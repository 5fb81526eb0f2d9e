#include "sandbox/namespaces/linux/network.hpp"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <libnftnl/chain.h>
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/table.h>
#include <linux/inet_diag.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <array>
#include <functional>

#include "os/error.hpp"

// The session's namespace has only a loopback interface, so none of this protects anything: whatever is not
// redirected to the gateway goes nowhere.

namespace cordon {
namespace {

constexpr uint32_t kLoopbackInterface = 1;
constexpr int kOriginalDestination = 80;  // SO_ORIGINAL_DST, from a header that clashes with libc's
constexpr int kDestinationNat = -100;
constexpr const char* kName = "cordon";

struct alignas(nlmsghdr) Buffer : std::array<char, 16384> {};

/// Sends requests and reads answers until one ends the exchange.
void exchange(const Fd& socket, const void* requests, size_t size, const char* what,
              const std::function<void(const nlmsghdr*)>& take = {}) {
  check(send(socket.get(), requests, size, 0), "the kernel does not {}", what);
  const auto forward = [](const nlmsghdr* message, void* data) {
    (*static_cast<decltype(&take)>(data))(message);
    return MNL_CB_OK;
  };
  Buffer answers;
  for (int state = MNL_CB_OK; state == MNL_CB_OK;) {
    // The kernel has answered by the time that send returns.
    const ssize_t count =
        check(recv(socket.get(), answers.data(), answers.size(), MSG_DONTWAIT), "the kernel does not {}", what);
    state = check(mnl_cb_run(answers.data(), static_cast<size_t>(count), 0, 0, take ? +forward : nullptr,
                             const_cast<std::function<void(const nlmsghdr*)>*>(&take)),
                  "the kernel does not {}", what);
  }
}

template <typename Payload>
nlmsghdr* start_request(Buffer& buffer, uint16_t type, uint16_t flags, const Payload& payload) {
  nlmsghdr* request = mnl_nlmsg_put_header(buffer.data());
  request->nlmsg_type = type;
  request->nlmsg_flags = NLM_F_REQUEST | flags;
  *static_cast<Payload*>(mnl_nlmsg_put_extra_header(request, sizeof payload)) = payload;
  return request;
}

/// One nftables rule of the form "these fields have these values: redirect to that port".
class Redirect {
 public:
  explicit Redirect(uint8_t protocol) {
    nftnl_rule_set_str(rule(), NFTNL_RULE_TABLE, kName);
    nftnl_rule_set_str(rule(), NFTNL_RULE_CHAIN, kName);
    constexpr uint32_t kProtocolOffset = 9;
    require(NFT_PAYLOAD_NETWORK_HEADER, kProtocolOffset, NFT_CMP_EQ, protocol);
  }

  template <typename Value>
  void require(uint32_t header, uint32_t offset, uint32_t comparison, Value value) {
    add("payload", {{NFTNL_EXPR_PAYLOAD_BASE, header},
                    {NFTNL_EXPR_PAYLOAD_OFFSET, offset},
                    {NFTNL_EXPR_PAYLOAD_LEN, sizeof value},
                    {NFTNL_EXPR_PAYLOAD_DREG, NFT_REG_1}});
    nftnl_expr_set(add("cmp", {{NFTNL_EXPR_CMP_SREG, NFT_REG_1}, {NFTNL_EXPR_CMP_OP, comparison}}), NFTNL_EXPR_CMP_DATA,
                   &value, sizeof value);
  }

  nftnl_rule* to(uint16_t port) {
    nftnl_expr_set_u16(add("immediate", {{NFTNL_EXPR_IMM_DREG, NFT_REG_1}}), NFTNL_EXPR_IMM_DATA, htons(port));
    add("redir", {{NFTNL_EXPR_REDIR_REG_PROTO_MIN, NFT_REG_1}});
    return rule();
  }

 private:
  nftnl_rule* rule() const { return rule_.get(); }

  nftnl_expr* add(const char* kind, std::initializer_list<std::pair<uint16_t, uint32_t>> attributes) {
    nftnl_expr* expression = nftnl_expr_alloc(kind);
    for (const auto& [key, value] : attributes) nftnl_expr_set_u32(expression, key, value);
    nftnl_rule_add_expr(rule(), expression);
    return expression;
  }

  std::unique_ptr<nftnl_rule, void (*)(const nftnl_rule*)> rule_{nftnl_rule_alloc(), nftnl_rule_free};
};

class NamespaceNetwork : public PrivateNetwork {
 public:
  explicit NamespaceNetwork(NamespaceInit& init) : init_(init) {}

  Fd socket(int family, int type) override { return init_.socket(family, type, 0); }

  void capture(uint16_t tcp_port, uint16_t dns_port) override {
    add_redirects(tcp_port, dns_port);
    add_default_route();
  }

  std::optional<Endpoint> original_destination(int connection) override {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    if (getsockopt(connection, SOL_IP, kOriginalDestination, &address, &size) != 0 ||
        ntohl(address.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET) {
      return std::nullopt;
    }
    return Endpoint{spell(AF_INET, &address.sin_addr), ntohs(address.sin_port)};
  }

  std::vector<Endpoint> listeners() override {
    std::vector<Endpoint> found;
    for (const uint8_t family : {uint8_t{AF_INET}, uint8_t{AF_INET6}}) {
      Buffer buffer;
      const nlmsghdr* request = start_request(buffer, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP,
                                              inet_diag_req_v2{family, IPPROTO_TCP, 0, 0, 1U << TCP_LISTEN, {}});
      exchange(diagnostics_, request, request->nlmsg_len, "list the session's servers", [&](const nlmsghdr* message) {
        const auto& id = static_cast<const inet_diag_msg*>(mnl_nlmsg_get_payload(message))->id;
        found.push_back({spell(family, id.idiag_src), ntohs(id.idiag_sport)});
      });
    }
    return found;
  }

 private:
  static std::string spell(int family, const void* address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return normalize_host(inet_ntop(family, address, text.data(), text.size())).value_or("");
  }

  void add_redirects(uint16_t tcp_port, uint16_t dns_port) {
    constexpr uint32_t kDestinationAddress = 16;
    constexpr uint32_t kDestinationPort = 2;
    Redirect tcp(IPPROTO_TCP);
    tcp.require(NFT_PAYLOAD_NETWORK_HEADER, kDestinationAddress, NFT_CMP_NEQ, uint8_t{IN_LOOPBACKNET});
    tcp.require(NFT_PAYLOAD_NETWORK_HEADER, kDestinationAddress, NFT_CMP_NEQ, htonl(kSessionAddress));
    Redirect dns(IPPROTO_UDP);
    dns.require(NFT_PAYLOAD_TRANSPORT_HEADER, kDestinationPort, NFT_CMP_EQ, htons(53));

    const std::unique_ptr<nftnl_table, void (*)(const nftnl_table*)> table(nftnl_table_alloc(), nftnl_table_free);
    nftnl_table_set_str(table.get(), NFTNL_TABLE_NAME, kName);
    const std::unique_ptr<nftnl_chain, void (*)(const nftnl_chain*)> chain(nftnl_chain_alloc(), nftnl_chain_free);
    nftnl_chain_set_str(chain.get(), NFTNL_CHAIN_TABLE, kName);
    nftnl_chain_set_str(chain.get(), NFTNL_CHAIN_NAME, kName);
    nftnl_chain_set_str(chain.get(), NFTNL_CHAIN_TYPE, "nat");
    nftnl_chain_set_u32(chain.get(), NFTNL_CHAIN_HOOKNUM, NF_INET_LOCAL_OUT);
    nftnl_chain_set_s32(chain.get(), NFTNL_CHAIN_PRIO, kDestinationNat);

    Buffer batch{};
    size_t size = nftnl_batch_begin(batch.data(), 0)->nlmsg_len;
    const auto add = [&](uint16_t type, uint16_t flags, auto fill, auto* object) {
      nlmsghdr* message = nftnl_nlmsg_build_hdr(batch.data() + size, type, NFPROTO_IPV4, NLM_F_CREATE | flags, 0);
      fill(message, object);
      size += message->nlmsg_len;
    };
    add(NFT_MSG_NEWTABLE, 0, nftnl_table_nlmsg_build_payload, table.get());
    add(NFT_MSG_NEWCHAIN, 0, nftnl_chain_nlmsg_build_payload, chain.get());
    add(NFT_MSG_NEWRULE, 0, nftnl_rule_nlmsg_build_payload, tcp.to(tcp_port));
    add(NFT_MSG_NEWRULE, NLM_F_ACK, nftnl_rule_nlmsg_build_payload, dns.to(dns_port));
    size += nftnl_batch_end(batch.data() + size, 0)->nlmsg_len;
    // Kept open, because closing it waits several milliseconds for the kernel.
    netfilter_ = init_.socket(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER);
    exchange(netfilter_, batch.data(), size, "offer nftables NAT");
  }

  // getaddrinfo, asked with AI_ADDRCONFIG, also wants to see an address other than 127.0.0.1.
  void add_default_route() {
    const Fd routes = init_.socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    Buffer buffer;
    nlmsghdr* request = start_request(buffer, RTM_NEWADDR, NLM_F_CREATE | NLM_F_ACK,
                                      ifaddrmsg{AF_INET, 32, 0, RT_SCOPE_UNIVERSE, kLoopbackInterface});
    mnl_attr_put_u32(request, IFA_LOCAL, htonl(kSessionAddress));
    exchange(routes, request, request->nlmsg_len, "add the session's address");
    request = start_request(buffer, RTM_NEWROUTE, NLM_F_CREATE | NLM_F_ACK,
                            rtmsg{AF_INET, 0, 0, 0, RT_TABLE_MAIN, RTPROT_STATIC, RT_SCOPE_LINK, RTN_UNICAST, 0});
    mnl_attr_put_u32(request, RTA_OIF, kLoopbackInterface);
    mnl_attr_put_u32(request, RTA_PREFSRC, htonl(kSessionAddress));
    exchange(routes, request, request->nlmsg_len, "add the session's route");
  }

  NamespaceInit& init_;
  Fd netfilter_;
  Fd diagnostics_ = init_.socket(AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
};

}  // namespace

std::unique_ptr<PrivateNetwork> network_of(NamespaceInit& init) { return std::make_unique<NamespaceNetwork>(init); }

}  // namespace cordon
