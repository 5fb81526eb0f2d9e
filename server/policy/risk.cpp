#include "policy/risk.hpp"

#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

std::string risk_of_path(const Policy& policy, const std::string& path, bool writing) {
  const Walk walk = Walk::to(policy, path, Via::Command, false);
  if (walk.view() == View::Hidden) return "it is hidden, and may hold a secret";
  if (!writing) return "";
  if (walk.mark() != nullptr) return "it is protected: something outside the sandbox may run or obey it";
  if (within(policy.home, path)) return "it holds your whole home";
  for (const char* system : {"/bin", "/boot", "/etc", "/lib", "/opt", "/sbin", "/usr", "/var/spool"}) {
    if (within(path, system)) return "it is part of the system";
  }
  return "";
}

}  // namespace

std::string risk_of(const Policy& policy, const std::string& kind, const std::string& target) {
  if (is_one_of(kind, {"read", "write"})) return risk_of_path(policy, target, kind == "write");
  if (kind == "socket") {
    return contains(target, "docker") || contains(target, "podman") ? "it amounts to full access to this machine"
                                                                    : "the program behind it runs outside the sandbox";
  }
  if (kind == "env") return "it may hold a secret, which the agent would see";
  if (kind == "secret") return "the agent can then act with that secret in your name";
  if (kind == "tool") return "the tool runs outside the sandbox";
  const auto pattern = parse_host_pattern(target);
  if (!pattern || pattern->host.starts_with('*')) return "it covers many hosts";
  const bool local = is_localhost(pattern->host) || (is_address(pattern->host) && !looks_public(pattern->host));
  return local ? "it is on this machine or its private network" : "";
}

}  // namespace cordon
