#pragma once

#include "sandbox/namespaces/linux/network.hpp"

namespace cordon {

/// Adds the nftables rules that send a namespace's TCP and DNS to the gateway's ports at the address `entrance`.
void add_redirects(const Fd& netfilter, NetworkUse use, uint32_t entrance, const CapturePorts& ports);

}  // namespace cordon
