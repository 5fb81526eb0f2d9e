#include "sandbox/namespaces/linux/redirects.hpp"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "os/error.hpp"
#include "sandbox/namespaces/linux/netlink.hpp"

namespace cordon {
namespace {

constexpr auto kDestinationNat = static_cast<uint32_t>(-100);
constexpr const char* kName = "cordon";

/// An nftables transaction: one table, with chains of rules of the form "these fields have these values: send it to
/// that port". Numbers in its attributes are big-endian.
class NatBatch {
 public:
  using Numbers = std::vector<std::pair<uint16_t, uint32_t>>;

  /// Something that an expression finds out about a packet, compared with bytes.
  struct Condition {
    const char* expression;
    Numbers arguments;
    uint32_t comparison;
    std::string bytes;
  };

  /// Rules send packets to this address.
  explicit NatBatch(uint32_t address) : address_(address) {
    start(NFNL_MSG_BATCH_BEGIN, 0, {AF_UNSPEC, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)});
    start_object(NFT_MSG_NEWTABLE);
    mnl_attr_put_strz(message_, NFTA_TABLE_NAME, kName);
  }

  /// The rules that follow go into it.
  void start_chain(uint32_t hook) {
    chain_ = fmt::format("{}{}", kName, hook);
    start_object(NFT_MSG_NEWCHAIN);
    mnl_attr_put_strz(message_, NFTA_CHAIN_TABLE, kName);
    mnl_attr_put_strz(message_, NFTA_CHAIN_NAME, chain_.c_str());
    mnl_attr_put_strz(message_, NFTA_CHAIN_TYPE, "nat");
    nest(NFTA_CHAIN_HOOK, [&] { put({{NFTA_HOOK_HOOKNUM, hook}, {NFTA_HOOK_PRIORITY, kDestinationNat}}); });
  }

  void redirect(const std::vector<Condition>& conditions, uint16_t port) {
    start_object(NFT_MSG_NEWRULE);
    mnl_attr_put_strz(message_, NFTA_RULE_TABLE, kName);
    mnl_attr_put_strz(message_, NFTA_RULE_CHAIN, chain_.c_str());
    nest(NFTA_RULE_EXPRESSIONS, [&] {
      for (const Condition& each : conditions) {
        expression(each.expression, each.arguments);
        expression("cmp", {{NFTA_CMP_SREG, NFT_REG_1}, {NFTA_CMP_OP, each.comparison}}, NFTA_CMP_DATA, each.bytes);
      }
      expression("immediate", {{NFTA_IMMEDIATE_DREG, NFT_REG_1}}, NFTA_IMMEDIATE_DATA, bytes_of(htons(port)));
      if (address_ == INADDR_LOOPBACK) return expression("redir", {{NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1}});
      expression("immediate", {{NFTA_IMMEDIATE_DREG, NFT_REG_2}}, NFTA_IMMEDIATE_DATA, bytes_of(htonl(address_)));
      expression("nat", {{NFTA_NAT_TYPE, NFT_NAT_DNAT},
                         {NFTA_NAT_FAMILY, NFPROTO_IPV4},
                         {NFTA_NAT_REG_ADDR_MIN, NFT_REG_2},
                         {NFTA_NAT_REG_PROTO_MIN, NFT_REG_1}});
    });
  }

  void commit(const Fd& socket) {
    message_->nlmsg_flags |= NLM_F_ACK;
    start(NFNL_MSG_BATCH_END, 0, {AF_UNSPEC, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)});
    ask_kernel(socket, buffer_.data(), size_ + message_->nlmsg_len, "offer nftables NAT");
  }

  template <typename Number>
  static std::string bytes_of(Number number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
  }

 private:
  void start(uint16_t type, uint16_t flags, const nfgenmsg& header) {
    if (message_ != nullptr) size_ += message_->nlmsg_len;
    message_ = start_request(buffer_.data() + size_, type, flags, header);
  }

  void start_object(uint16_t type) {
    start(NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_CREATE, {NFPROTO_IPV4, NFNETLINK_V0, 0});
  }

  void put(const Numbers& numbers) {
    for (const auto& [type, value] : numbers) mnl_attr_put_u32(message_, type, htonl(value));
  }

  void nest(uint16_t type, const std::function<void()>& fill) {
    nlattr* opened = mnl_attr_nest_start(message_, type);
    fill();
    mnl_attr_nest_end(message_, opened);
  }

  void expression(const char* name, const Numbers& numbers, uint16_t data_type = 0, const std::string& data = "") {
    nest(NFTA_LIST_ELEM, [&] {
      mnl_attr_put_strz(message_, NFTA_EXPR_NAME, name);
      nest(NFTA_EXPR_DATA, [&] {
        put(numbers);
        if (!data.empty()) nest(data_type, [&] { mnl_attr_put(message_, NFTA_DATA_VALUE, data.size(), data.data()); });
      });
    });
  }

  uint32_t address_;
  std::string chain_;
  NetlinkBuffer buffer_{};
  size_t size_ = 0;  ///< The bytes before the message that is being written.
  nlmsghdr* message_ = nullptr;
};

template <typename Number>
NatBatch::Condition field(uint32_t header, uint32_t offset, uint32_t comparison, Number value) {
  return {"payload",
          {{NFTA_PAYLOAD_DREG, NFT_REG_1},
           {NFTA_PAYLOAD_BASE, header},
           {NFTA_PAYLOAD_OFFSET, offset},
           {NFTA_PAYLOAD_LEN, sizeof value}},
          comparison,
          NatBatch::bytes_of(value)};
}

NatBatch::Condition of_protocol(uint8_t number) {
  return field(NFT_PAYLOAD_NETWORK_HEADER, offsetof(iphdr, protocol), NFT_CMP_EQ, number);
}

template <typename Number>
NatBatch::Condition to_address(uint32_t comparison, Number start) {
  return field(NFT_PAYLOAD_NETWORK_HEADER, offsetof(iphdr, daddr), comparison, start);
}

NatBatch::Condition to_port(uint32_t comparison, uint16_t port) {
  return field(NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(udphdr, dest), comparison, htons(port));
}

/// The address is not the namespace's own, and its route leads to loopback.
std::vector<NatBatch::Condition> takes_default_route(uint32_t hook) {
  const auto route = [](uint32_t result, uint32_t value) {
    return NatBatch::Condition{
        "fib",
        {{NFTA_FIB_DREG, NFT_REG_1}, {NFTA_FIB_RESULT, result}, {NFTA_FIB_FLAGS, NFTA_FIB_F_DADDR}},
        NFT_CMP_EQ,
        NatBatch::bytes_of(value)};
  };
  // A packet that is sent from here has its route already, and the kernel looks up no other.
  const NatBatch::Condition sent{"meta",
                                 {{NFTA_META_DREG, NFT_REG_1}, {NFTA_META_KEY, NFT_META_OIF}},
                                 NFT_CMP_EQ,
                                 NatBatch::bytes_of(kLoopbackInterface)};
  return {route(NFT_FIB_RESULT_ADDRTYPE, RTN_UNICAST),
          hook == NF_INET_LOCAL_OUT ? sent : route(NFT_FIB_RESULT_OIF, kLoopbackInterface)};
}

}  // namespace

void add_redirects(const Fd& netfilter, NetworkUse use, uint32_t entrance, const CapturePorts& ports) {
  NatBatch batch(entrance);
  const auto add_dns = [&](std::vector<NatBatch::Condition> conditions) {
    conditions.insert(conditions.end(), {to_port(NFT_CMP_EQ, 53), of_protocol(IPPROTO_TCP)});
    batch.redirect(conditions, ports.dns_over_tcp);
    conditions.back() = of_protocol(IPPROTO_UDP);
    batch.redirect(conditions, ports.dns_over_udp);
  };
  const auto add_tcp = [&](std::vector<NatBatch::Condition> conditions) {
    conditions.insert(conditions.end(), {of_protocol(IPPROTO_TCP), to_port(NFT_CMP_NEQ, 53)});
    batch.redirect(conditions, ports.tcp);
  };
  if (use == NetworkUse::Session) {
    batch.start_chain(NF_INET_LOCAL_OUT);
    add_tcp({to_address(NFT_CMP_NEQ, uint8_t{IN_LOOPBACKNET}), to_address(NFT_CMP_NEQ, htonl(kSessionAddress))});
    add_dns({});
  } else {
    for (const uint32_t hook : {NF_INET_LOCAL_OUT, NF_INET_PRE_ROUTING}) {
      batch.start_chain(hook);
      add_tcp(takes_default_route(hook));
      add_dns(takes_default_route(hook));
      add_dns({to_address(NFT_CMP_EQ, htonl(kSessionAddress))});
    }
  }
  batch.commit(netfilter);
}

}  // namespace cordon
