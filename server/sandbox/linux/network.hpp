#pragma once

#include <memory>

#include "sandbox/linux/holder.hpp"
#include "sandbox/private_network.hpp"

namespace cordon {

std::unique_ptr<PrivateNetwork> network_of(Holder& holder);

}  // namespace cordon
