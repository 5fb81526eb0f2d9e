#include "session/dashboard_ports.hpp"

#include "os/file.hpp"

namespace cordon {

Fd claim_dashboard_port(const std::string& state, uint16_t port) {
  make_directories(state + "/dashboards");
  const Fd turn = lock_file(state + "/dashboards/lock");
  return lock_file(state + "/dashboards/" + std::to_string(port));
}

std::set<uint16_t> dashboard_ports(const std::string& state) {
  std::set<uint16_t> ports;
  if (!exists(state + "/dashboards")) return ports;
  const Fd turn = lock_file(state + "/dashboards/lock");
  for (const auto& name : list_names(state + "/dashboards")) {
    const std::string file = (state + "/dashboards/").append(name);
    const auto port = parse_number(name);
    if (!port) continue;
    if (lock_file(file, Lock::IfFree)) {
      unlink(file.c_str());
    } else {
      ports.insert(static_cast<uint16_t>(*port));
    }
  }
  return ports;
}

}  // namespace cordon
