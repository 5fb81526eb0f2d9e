#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "os/reflect.hpp"

namespace cordon {

struct TcpSocket {
  int descriptor = -1;
  bool ipv6 = false;
  bool listens = false;
  std::string local_address;
  uint16_t local_port = 0;
  std::string remote_address;
  uint16_t remote_port = 0;
  CORDON_FIELDS(descriptor, ipv6, listens, local_address, local_port, remote_address, remote_port)
};

/// Those that one of this user's processes has open.
std::vector<TcpSocket> tcp_sockets(pid_t pid);

}  // namespace cordon
