#include "sandbox/namespaces/linux/network.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <array>

#include "os/error.hpp"
#include "sandbox/namespaces/linux/netlink.hpp"
#include "sandbox/namespaces/linux/redirects.hpp"

// No interface leads out of these namespaces, so none of this protects anything: whatever is not
// redirected to the gateway goes nowhere.

namespace cordon {
namespace {

constexpr int kOriginalDestination = 80;  // SO_ORIGINAL_DST, from a header that clashes with libc's

class NamespaceNetwork : public PrivateNetwork {
 public:
  NamespaceNetwork(SocketMaker make_socket, NetworkUse use) : make_socket_(std::move(make_socket)), use_(use) {
    // Its entrance is at the address that comes with the route.
    if (use == NetworkUse::Engine) add_default_route();
    try {
      diagnostics();
    } catch (const Error&) {
      // Only publishing ports needs it, and that then reports the cause.
    }
  }

  Fd socket(int family, int type) override { return make_socket_(family, type, 0); }

  std::string entrance() const override {
    const uint32_t address = htonl(entrance_address());
    return spell(AF_INET, &address);
  }

  void capture(const CapturePorts& ports) override {
    // Kept open, because closing it waits several milliseconds for the kernel.
    netfilter_ = make_socket_(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER);
    add_redirects(netfilter_, use_, entrance_address(), ports);
    if (use_ == NetworkUse::Session) add_default_route();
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
      NetlinkBuffer buffer;
      const nlmsghdr* request = start_request(buffer.data(), SOCK_DIAG_BY_FAMILY, NLM_F_DUMP,
                                              inet_diag_req_v2{family, IPPROTO_TCP, 0, 0, 1U << TCP_LISTEN, {}});
      ask_kernel(diagnostics(), request, request->nlmsg_len, "list the session's servers",
                 [&](const nlmsghdr* message) {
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

  uint32_t entrance_address() const { return use_ == NetworkUse::Engine ? kSessionAddress : INADDR_LOOPBACK; }

  // getaddrinfo, asked with AI_ADDRCONFIG, also wants to see an address other than 127.0.0.1.
  void add_default_route() {
    const Fd routes = make_socket_(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    NetlinkBuffer buffer;
    nlmsghdr* request = start_request(buffer.data(), RTM_NEWADDR, NLM_F_CREATE | NLM_F_ACK,
                                      ifaddrmsg{AF_INET, 32, 0, RT_SCOPE_UNIVERSE, kLoopbackInterface});
    mnl_attr_put_u32(request, IFA_LOCAL, htonl(kSessionAddress));
    ask_kernel(routes, request, request->nlmsg_len, "add the session's address");
    request = start_request(buffer.data(), RTM_NEWROUTE, NLM_F_CREATE | NLM_F_ACK,
                            rtmsg{AF_INET, 0, 0, 0, RT_TABLE_MAIN, RTPROT_STATIC, RT_SCOPE_LINK, RTN_UNICAST, 0});
    mnl_attr_put_u32(request, RTA_OIF, kLoopbackInterface);
    mnl_attr_put_u32(request, RTA_PREFSRC, htonl(kSessionAddress));
    ask_kernel(routes, request, request->nlmsg_len, "add the session's route");
  }

  const Fd& diagnostics() {
    if (!diagnostics_) diagnostics_ = make_socket_(AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
    return diagnostics_;
  }

  SocketMaker make_socket_;
  NetworkUse use_;
  Fd netfilter_;
  Fd diagnostics_;
};

}  // namespace

std::unique_ptr<PrivateNetwork> network_of(SocketMaker make_socket, NetworkUse use) {
  return std::make_unique<NamespaceNetwork>(std::move(make_socket), use);
}

}  // namespace cordon
