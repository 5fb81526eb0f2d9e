#pragma once

#include <memory>

#include "sandbox/namespaces/linux/init.hpp"
#include "sandbox/private_network.hpp"

namespace cordon {

std::unique_ptr<PrivateNetwork> network_of(NamespaceInit& init);

}  // namespace cordon
