#pragma once

#include <map>

#include "os/tcp_sockets.hpp"

namespace cordon {

/// Every TCP socket of this network namespace. The key is what /proc shows for a descriptor of it: "socket:[INODE]".
std::multimap<std::string, TcpSocket> tcp_table();

}  // namespace cordon
