#pragma once

// The ports on which dashboards listen. No session of this user reaches them, under any grant.

#include <cstdint>
#include <set>
#include <string>

#include "os/fd.hpp"

namespace cordon {

constexpr const char* kDashboardRule = "locked: Cordon's dashboard listens there";

/// The claim lasts as long as the descriptor.
Fd claim_dashboard_port(const std::string& state, uint16_t port);
std::set<uint16_t> dashboard_ports(const std::string& state);

}  // namespace cordon
