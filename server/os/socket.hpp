#pragma once

#include <cstdint>
#include <string>

#include "os/fd.hpp"
#include "os/tcp_sockets.hpp"

namespace cordon {

/// Both take a path of any length, from any thread. connect_unix gives an invalid descriptor, with errno set, on
/// failure.
Fd listen_unix(const std::string& path);
Fd connect_unix(const std::string& path);
/// Likewise, but the socket never waits: the connection fails if the listener's queue is full.
Fd connect_unix_now(const std::string& path);

/// AF_INET or AF_INET6. Here and below, `address` is a numeric one.
int family_of(const std::string& address);
/// These return false, with errno set, on failure.
bool bind_to(const Fd& socket, const std::string& address, uint16_t port);
bool listen_at(const Fd& socket, const std::string& address, uint16_t port);
bool connect_to(const Fd& socket, const std::string& address, uint16_t port);
uint16_t local_port(const Fd& socket);
/// The client's socket, for a connection that an IPv4 listener has accepted. Its ports are 0 if it has gone.
TcpSocket other_end_of(const Fd& connection);
/// Closes it so that the peer sees an error, and does not take a cut stream for a whole one.
void reset_connection(Fd socket);

}  // namespace cordon
