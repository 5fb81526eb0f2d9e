#pragma once

#include <libmnl/libmnl.h>

#include <array>
#include <functional>

#include "os/fd.hpp"

namespace cordon {

constexpr uint32_t kLoopbackInterface = 1;

struct alignas(nlmsghdr) NetlinkBuffer : std::array<char, 16384> {};

/// Sends requests and reads answers until one ends the exchange.
void ask_kernel(const Fd& socket, const void* requests, size_t size, const char* what,
                const std::function<void(const nlmsghdr*)>& take = {});

template <typename Payload>
nlmsghdr* start_request(char* buffer, uint16_t type, uint16_t flags, const Payload& payload) {
  nlmsghdr* request = mnl_nlmsg_put_header(buffer);
  request->nlmsg_type = type;
  request->nlmsg_flags = NLM_F_REQUEST | flags;
  *static_cast<Payload*>(mnl_nlmsg_put_extra_header(request, sizeof payload)) = payload;
  return request;
}

}  // namespace cordon
