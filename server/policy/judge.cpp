#include "policy/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "os/path.hpp"

namespace cordon {
namespace {

/// Among the rules that match, the most specific one wins, then the later one. A stricter rule from a later profile
/// or a grant wins even if it is broader, so that `deny net *` closes the network. `specificity` is 0 for no match.
template <typename Rule, typename Specificity>
const Rule* winner(const std::vector<Rule>& rules, Specificity specificity, Decision fallback) {
  const Rule* best = nullptr;
  size_t best_specificity = 0;
  for (const Rule& rule : rules) {
    const size_t own = specificity(rule);
    const bool stricter = rule.decision > (best == nullptr ? fallback : best->decision);
    if (own == 0 || (rule.origin.narrows_only && !stricter && rule.decision != Decision::Deny)) continue;
    if (own < best_specificity && !(stricter && rule.origin.rank > best->origin.rank)) continue;
    best = &rule;
    best_specificity = own;
  }
  return best;
}

size_t name_specificity(std::string_view pattern, std::string_view name) {
  if (!wildcard_match(pattern, name)) return 0;
  return has_wildcard(pattern)
             ? 1 + pattern.size() - static_cast<size_t>(std::count(pattern.begin(), pattern.end(), '*'))
             : SIZE_MAX;
}

size_t host_specificity(const NetRule& rule, const Endpoint& endpoint) {
  const HostPattern& pattern = rule.pattern;
  const bool every_port =
      pattern.any_port || (pattern.port == 0 && (pattern.host == "*" || rule.decision == Decision::Deny));
  const bool web_port = pattern.port == 0 && (endpoint.port == 80 || endpoint.port == 443);
  if (!every_port && !web_port && pattern.port != endpoint.port) return 0;
  constexpr size_t kExact = 1000;
  const size_t for_port = pattern.port == 0 ? 1 : 2;
  if (pattern.host == endpoint.host) return kExact + for_port;
  const bool matches = pattern.host.starts_with('*') && endpoint.host.ends_with(pattern.host.substr(1));
  return matches ? 2 * pattern.host.size() + for_port : 0;
}

template <typename Rule>
Verdict verdict_of(const Rule* rule, Decision fallback, const char* fallback_rule, const std::string& remedy) {
  Verdict verdict{fallback, fallback_rule, "", "", true};
  if (rule != nullptr) verdict = {rule->decision, rule->origin.text, "", rule->origin.once_grant, false};
  if (!verdict.allowed()) verdict.remedy = remedy;
  return verdict;
}

}  // namespace

std::string shown(const Policy& policy, const std::string& path) { return inert(abbreviate(path, policy.home)); }

Verdict judge_file(const Policy& policy, const std::string& path, bool writing, Via via, bool is_directory) {
  const Access access = Walk::to(policy, path, via, is_directory).access();
  const View view = access.view();
  const FileRule& rule = access.reason(writing);
  const bool allowed =
      view == View::Private ? via == Via::Command : view == View::Writable || (view == View::ReadOnly && !writing);
  Verdict verdict{allowed ? Decision::Allow : Decision::Deny, rule.origin.text};
  // Reading a file on the way to editing it leaves a grant to write it unspent.
  if (allowed && (writing || rule.effect == Effect::Read)) verdict.once_grant = rule.origin.once_grant;
  const bool locked = rule.locked || (writing && access.write->locked);
  if (!allowed && !locked) verdict.remedy = (writing ? "write " : "read ") + shown(policy, path);
  return verdict;
}

Verdict judge_host(const Policy& policy, const Endpoint& endpoint) {
  const auto* rule = winner(
      policy.net, [&](const NetRule& each) { return host_specificity(each, endpoint); }, Decision::Deny);
  const bool web = endpoint.port == 80 || endpoint.port == 443;
  return verdict_of(rule, Decision::Deny, "no rule allows this host", "net " + (web ? endpoint.host : endpoint.text()));
}

Verdict judge_socket(const Policy& policy, const std::string& path) {
  const auto* rule = winner(
      policy.sockets, [&](const NameRule& each) { return static_cast<size_t>(each.pattern == path); }, Decision::Deny);
  return verdict_of(rule, Decision::Deny, "the host's sockets are out of reach", "socket " + shown(policy, path));
}

Verdict judge_variable(const Policy& policy, const std::string& name, bool holds_password) {
  const std::string folded = lower(name);
  // A drop rule ignores case, so that it also catches npm_config__authToken and the like.
  const auto specificity = [&](const NameRule& each) {
    return each.decision == Decision::Deny ? name_specificity(each.pattern, folded)
                                           : name_specificity(each.pattern, name);
  };
  const Decision fallback = holds_password ? Decision::Deny : Decision::Allow;
  return verdict_of(winner(policy.env, specificity, fallback), fallback,
                    holds_password ? "its value is a URL with a password" : "no rule drops it", "env " + inert(name));
}

Verdict judge_tool(const Policy& policy, const std::string& name) {
  const auto* rule = winner(
      policy.tools, [&](const NameRule& each) { return name_specificity(each.pattern, name); }, Decision::Allow);
  return verdict_of(rule, Decision::Allow, "no rule names this tool", "tool " + inert(name));
}

std::string refusal_text(const std::string& action, const Verdict& verdict) {
  const std::string way_on = verdict.remedy.empty() ? "no grant can allow this"
                                                    : "to allow it, the user can type: /cordon:allow " + verdict.remedy;
  return fmt::format("refused to {} ({})\n        {}", action, verdict.rule, way_on);
}

}  // namespace cordon
