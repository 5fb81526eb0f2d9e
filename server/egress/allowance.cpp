#include "egress/allowance.hpp"

#include <algorithm>
#include <functional>

#include "policy/judge.hpp"

namespace cordon {
namespace {

bool is_once(const Origin& rule) { return !rule.once_grant.empty(); }

/// Adds the hosts and secrets whose rule `counts`.
void add_allowed(Allowance& allowance, const Policy& policy, const std::function<bool(const Origin&)>& counts) {
  for (const NetRule& rule : policy.net) {
    if (counts(rule.origin)) allowance.network.net.push_back(rule);
  }
  for (const auto& [name, secret] : policy.secrets) {
    const Verdict verdict = judge_secret(policy, name);
    if (verdict.allowed() && counts(verdict.rule)) allowance.secrets.push_back(secret);
  }
}

}  // namespace

Allowance allowance_of(const Policy& policy, const std::vector<Grant>& grants, const std::vector<OpenCall>& calls) {
  Allowance allowance;
  Policy& network = allowance.network;
  network.publish_ports = policy.publish_ports;
  network.taint = policy.taint;
  network.headless = policy.headless;
  network.requests = policy.requests;
  network.ceiling = policy.ceiling;
  network.audited = policy.audited;
  network.secrets = policy.secrets;
  std::erase_if(network.secrets, [&](const auto& each) {
    return each.second.is_login() && !judge_secret(policy, each.first).allowed();
  });
  allowance.authority_files = policy.authority_files;
  add_allowed(allowance, policy, std::not_fn(is_once));
  for (const OpenCall& call : calls) {
    const auto overrules = [&](const Grant& grant) {
      return !grant.allows() && is<Connect, UseSecret>(grant.access) && grant.given >= call.began;
    };
    const bool tainted_since = !policy.taint.cause.empty() && call.policy->taint.cause.empty();
    if (!tainted_since && std::none_of(grants.begin(), grants.end(), overrules))
      add_allowed(allowance, *call.policy, is_once);
  }
  std::stable_sort(network.net.begin(), network.net.end(),
                   [](const auto& a, const auto& b) { return a.origin.order < b.origin.order; });
  return allowance;
}

}  // namespace cordon
