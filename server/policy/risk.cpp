#include "policy/risk.hpp"

#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

std::string risk_of_path(const Policy& policy, const std::string& path, Use use) {
  const Walk walk = Walk::to(policy, path, Via::Command, FileType::File);
  if (walk.view() == View::Hidden) return "it is hidden, and may hold a secret";
  if (use == Use::Read) return "";
  if (walk.mark() != nullptr) return "it is protected: something outside the sandbox may run or obey it";
  if (within(policy.home, path)) return "it holds your whole home";
  for (const char* system : {"/bin", "/boot", "/etc", "/lib", "/opt", "/sbin", "/usr", "/var/spool"}) {
    if (within(path, system)) return "it is part of the system";
  }
  return "";
}

std::string risk_of_host(const std::string& host) {
  const auto pattern = parse_host_pattern(host);
  if (!pattern || pattern->host.starts_with('*')) return "it covers many hosts";
  const bool local = is_localhost(pattern->host) || (is_address(pattern->host) && !looks_public(pattern->host));
  return local ? "it is on this machine or its private network" : "";
}

std::string risk_of_socket(const std::string& path) {
  return contains(path, "docker") || contains(path, "podman") ? "it amounts to full access to this machine"
                                                              : "the program behind it runs outside the sandbox";
}

}  // namespace

std::string risk_of(const Policy& policy, const Access& access) {
  return std::visit(
      Cases{[&](const ReadFile& file) { return risk_of_path(policy, file.path, Use::Read); },
            [&](const WriteFile& file) { return risk_of_path(policy, file.path, Use::Write); },
            [](const Connect& connect) { return risk_of_host(connect.host); },
            [](const UseSocket& socket) { return risk_of_socket(socket.path); },
            [](const PassVariable&) -> std::string { return "it may hold a secret, which the agent would see"; },
            [](const UseTool&) -> std::string { return "the tool runs outside the sandbox"; },
            [](const UseSecret&) -> std::string { return "the agent can then act with that secret in your name"; }},
      access);
}

}  // namespace cordon
