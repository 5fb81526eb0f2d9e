#include "policy/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/credential.hpp"
#include "policy/login.hpp"
#include "policy/objections.hpp"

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
    if (own == 0 || (rule.origin.tier == Tier::UntrustedProject && !stricter && rule.decision != Decision::Deny))
      continue;
    if (own < best_specificity && !(stricter && rule.origin.order > best->origin.order)) continue;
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
  if (pattern.host == endpoint.host || (is_localhost(pattern.host) && is_localhost(endpoint.host)))
    return kExact + for_port;
  const bool matches = pattern.host.starts_with('*') && endpoint.host.ends_with(pattern.host.substr(1));
  return matches ? 2 * pattern.host.size() + for_port : 0;
}

template <typename Rule>
Verdict verdict_of(const Rule* rule, Decision fallback, const char* fallback_rule, const Access& remedy) {
  Verdict verdict{.decision = fallback, .rule = {fallback_rule}, .by_default = true};
  if (rule != nullptr) verdict = {rule->decision, rule->origin};
  if (!verdict.allowed()) verdict.remedy = remedy;
  return verdict;
}

/// A verdict of the profiles and grants gives way to the ceiling's, unless it is stricter.
Verdict capped(const Verdict& own, const std::optional<Verdict>& objection) {
  return objection && objection->decision >= own.decision ? *objection : own;
}

/// Like a deny, a rule with no port is about every port.
bool is_about(const RequestRule& rule, const Endpoint& endpoint) {
  return std::any_of(rule.hosts.begin(), rule.hosts.end(), [&](const HostPattern& host) {
    return host_specificity({host, Decision::Deny, {}}, endpoint) > 0;
  });
}

}  // namespace

const NetRule* rule_for(const Policy& policy, const Endpoint& endpoint) {
  return winner(
      policy.net, [&](const NetRule& each) { return host_specificity(each, endpoint); }, Decision::Deny);
}

std::string display_path(const Policy& policy, const std::string& path) {
  return escape_controls(abbreviate(path, policy.home));
}

std::string typed_path(const Policy& policy, const std::string& path) {
  const std::string top = join_path(policy.project, "");
  const bool relative = path.starts_with(top) && path[top.size()] != '-' && path[top.size()] != '~';
  return escape_controls(shell_quote(relative ? path.substr(top.size()) : path));
}

Verdict judge_file(const Policy& policy, const std::string& path, Use use, Via via, FileType type) {
  const bool writing = use == Use::Write;
  const Rights rights = Walk::to(policy, path, via, type).rights();
  const View view = rights.view();
  const FileRule& rule = rights.reason(use);
  const bool allowed =
      view == View::Private ? via == Via::Command : view != View::Hidden && (view != View::ReadOnly || !writing);
  Verdict verdict{allowed ? Decision::Allow : Decision::Deny, rule.origin};
  // Reading a file on the way to editing it leaves a grant to write it unspent.
  if (!allowed || (!writing && rule.effect != Effect::Read)) verdict.rule.once_grant.clear();
  const bool locked = rule.locked || (writing && rights.write->locked);
  if (!allowed && !locked) verdict.remedy = writing ? Access(WriteFile{path}) : ReadFile{path};
  if ((!allowed && locked) || (allowed && view == View::Private)) return verdict;
  const Openness written = view == View::Layered ? Openness::HeldWrites : Openness::Writes;
  return ceiling_on_file(policy, path, writing ? written : Openness::Reading, via, type).value_or(verdict);
}

Verdict judge_host(const Policy& policy, const Endpoint& endpoint) {
  const NetRule* rule = rule_for(policy, endpoint);
  const bool literal = endpoint.host == "localhost" || is_address(endpoint.host);
  const std::string address = endpoint.host == "localhost" ? "127.0.0.1" : endpoint.host;
  const bool needs_port =
      (endpoint.port != 80 && endpoint.port != 443) || (literal && scope_of(address) == Scope::Loopback);
  Verdict verdict = verdict_of(rule, Decision::Deny, "no rule allows this host",
                               Connect{needs_port ? endpoint.text() : endpoint.host});
  for (const NetRule& suspended : policy.taint.suspended_hosts) {
    if (verdict.by_default && host_specificity(suspended, endpoint) > 0) verdict.rule = suspended.origin;
  }
  verdict = capped(verdict, ceiling_on_host(policy, endpoint));
  return verdict.allowed() && literal ? judge_address(policy, endpoint, {address}) : verdict;
}

Verdict judge_address(const Policy& policy, const Endpoint& endpoint, const Address& resolved) {
  const std::string& address = resolved.text;
  const NetRule* rule = rule_for(policy, endpoint);
  if (rule == nullptr || rule->decision != Decision::Allow) return judge_host(policy, endpoint);
  if (auto objection = ceiling_on_host(policy, endpoint)) return *objection;
  if (auto objection = ceiling_on_address(policy, endpoint, resolved)) return *objection;
  const Connect literal{Endpoint{address, endpoint.port}.text()};
  // A rule that names the address itself has the last word on it.
  const NetRule* named = rule_for(policy, {address, endpoint.port});
  if (named != nullptr && named->pattern.host.starts_with('*')) named = nullptr;
  if (named != nullptr && named->decision == Decision::Deny &&
      (is_address(named->pattern.host) || named->origin.order >= rule->origin.order)) {
    return verdict_of(named, Decision::Deny, "", literal);
  }
  const Scope scope = scope_of(address);
  const auto but = [&](const char* why, const Connect& remedy) {
    const std::string subject = address == endpoint.host ? "it" : fmt::format("its address, {},", address);
    return refused(fmt::format("{}, but {} {}", rule->origin.text, subject, why), remedy);
  };
  if (scope == Scope::LinkLocal && (named == nullptr || named->decision != Decision::Allow)) {
    return but("is link-local, which only a rule for that address opens", literal);
  }
  if (rule->pattern.host.starts_with('*') && (scope != Scope::Public || resolved.own)) {
    return but("is local or private, which no wildcard opens", {endpoint.text()});
  }
  const bool opens_all = policy.shares_loopback && rule->pattern.any_port && is_localhost(rule->pattern.host);
  if (scope == Scope::Loopback && rule->pattern.port == 0 && !opens_all) {
    return but("is on this machine, which only a rule with the port opens", {endpoint.text()});
  }
  return {Decision::Allow, rule->origin};
}

Verdict judge_unlisted_address(const Policy& policy, const Endpoint& endpoint, const Address& resolved) {
  if (scope_of(resolved.text) != Scope::Public || resolved.own) {
    return refused(fmt::format("no rule allows this host, and its address, {}, is local or private", resolved.text),
                   Connect{endpoint.text()});
  }
  const Verdict named = judge_host(policy, {resolved.text, endpoint.port});
  const bool is_unnamed = rule_for(policy, {resolved.text, endpoint.port}) == nullptr;
  return ceiling_on_address(policy, endpoint, resolved)
      .value_or(is_unnamed ? Verdict{Decision::Allow, {"left to the host"}} : named);
}

bool leaves_fetch_to_agent(const Policy& policy, const Endpoint& endpoint) {
  const auto lets_it_pass = [&](const std::shared_ptr<const Bound>& bound) {
    const NetRule* rule = rule_for(bound->allowed, endpoint);
    return rule == nullptr || rule->decision == Decision::Allow;
  };
  return policy.unlisted_fetch && rule_for(policy, endpoint) == nullptr && looks_public(endpoint.host) &&
         std::all_of(policy.ceiling.begin(), policy.ceiling.end(), lets_it_pass);
}

bool has_request_rules(const Policy& policy, const Endpoint& endpoint) {
  return !judge_request(policy, endpoint, std::nullopt).allowed();
}

std::vector<HostPattern> hosts_with_request_rules(const Policy& policy) {
  std::vector<HostPattern> hosts;
  for (const RequestRules& rules : policy.requests) {
    for (const RequestRule& rule : rules.any_of) hosts.insert(hosts.end(), rule.hosts.begin(), rule.hosts.end());
  }
  for (const auto& bound : policy.ceiling) {
    for (HostPattern& host : hosts_with_request_rules(bound->allowed)) hosts.push_back(std::move(host));
  }
  return hosts;
}

Verdict judge_request(const Policy& policy, const Endpoint& endpoint, const std::optional<WebRequest>& request) {
  for (const auto& bound : policy.ceiling) {
    const Verdict verdict = judge_request(bound->allowed, endpoint, request);
    if (!verdict.allowed()) return {Decision::Deny, {bound->file.says(verdict.rule.text), Tier::Ceiling}};
  }
  for (const auto& [rules, origin] : policy.requests) {
    const auto names_host = [&](const RequestRule& rule) { return is_about(rule, endpoint); };
    const auto admits = [&](const RequestRule& rule) { return request && names_host(rule) && rule.admits(*request); };
    if (std::any_of(rules.begin(), rules.end(), names_host) && std::none_of(rules.begin(), rules.end(), admits))
      return refused(origin.text + (request ? " do not allow it" : " allow only HTTP there"));
  }
  return {Decision::Allow, {"no rule for requests refuses it"}};
}

Strings allowed_hosts(const Policy& policy) {
  // Going by the rules for denial alone keeps this linear for long lists of allowed hosts.
  std::vector<NetRule> denials;
  std::copy_if(policy.net.begin(), policy.net.end(), std::back_inserter(denials),
               [](const NetRule& rule) { return rule.decision == Decision::Deny; });
  std::set<std::string> hosts;
  for (const NetRule& rule : policy.net) {
    const Endpoint sample{rule.pattern.host, rule.pattern.port == 0 ? uint16_t{443} : rule.pattern.port};
    const bool overridden = std::any_of(denials.begin(), denials.end(), [&](const NetRule& denial) {
      const size_t theirs = host_specificity(denial, sample);
      return theirs > 0 && (denial.origin.order > rule.origin.order ||
                            (denial.origin.order == rule.origin.order && theirs >= host_specificity(rule, sample)));
    });
    if (rule.decision == Decision::Allow && !overridden && !ceiling_on_pattern(policy, rule.pattern))
      hosts.insert(rule.pattern.text());
  }
  // A wildcard that the ceiling refuses as a whole may still cover some of the ceiling's own hosts.
  for (const auto& bound : policy.ceiling) {
    for (const NetRule& rule : bound->allowed.net) {
      const Endpoint sample{rule.pattern.host, rule.pattern.port == 0 ? uint16_t{443} : rule.pattern.port};
      if (rule.decision == Decision::Allow && judge_host(policy, sample).allowed()) hosts.insert(rule.pattern.text());
    }
  }
  return {hosts.begin(), hosts.end()};
}

Verdict judge_name_lookup(const Policy& policy, const std::string& name) {
  std::set<uint16_t> ports{443, 1};  // 1 stands for every port that no rule names
  for (const NetRule& rule : policy.net) ports.insert(rule.pattern.port == 0 ? uint16_t{80} : rule.pattern.port);
  for (const auto& bound : policy.ceiling) {
    for (const NetRule& rule : bound->allowed.net)
      ports.insert(rule.pattern.port == 0 ? uint16_t{80} : rule.pattern.port);
  }
  for (const uint16_t port : ports) {
    if (Verdict verdict = judge_host(policy, {name, port}); verdict.allowed()) return verdict;
  }
  Verdict verdict = judge_host(policy, {name, 443});
  for (const NetRule& rule : policy.taint.suspended_hosts) {
    if (rule.pattern.host == name && rule.pattern.port != 0) verdict = judge_host(policy, {name, rule.pattern.port});
  }
  return verdict;
}

bool agent_can_influence(const Policy& policy, const Resolved& path) {
  const auto writable = [&](const std::string& place) { return Walk::to(policy, place).view() == View::Writable; };
  return writable(path.path) ||
         std::any_of(path.links.begin(), path.links.end(), [&](const Link& link) { return writable(link.path); });
}

Verdict judge_secret(const Policy& policy, const std::string& name) {
  const auto* rule = winner(
      policy.secret_rules, [&](const NameRule& each) { return static_cast<size_t>(each.pattern == name); },
      Decision::Deny);
  const auto login = parse_login_secret(name);
  const char* why = login ? "a login stays outside the sandbox until the user allows it" : "it is not switched on";
  if (is_signature(UseSecret{name}) && !policy.secrets.contains(name)) {
    why = "each signature needs the user's approval";
  } else if (!policy.secrets.contains(name) && !(login && login_secret(*login, policy.logins))) {
    return refused("no profile defines this secret");
  }
  return capped(verdict_of(rule, Decision::Deny, why, UseSecret{name}), ceiling_on_secret(policy, name));
}

bool is_trusted(const Policy& policy, const Endpoint& endpoint) {
  const auto names_it = [&](const NetRule& rule) { return host_specificity(rule, endpoint) > 0; };
  return std::any_of(policy.taint.trusted.begin(), policy.taint.trusted.end(), names_it) ||
         std::any_of(policy.net.begin(), policy.net.end(),
                     [&](const NetRule& rule) { return rule.registry && names_it(rule); });
}

Verdict judge_socket(const Policy& policy, const std::string& path) {
  const auto* rule = winner(
      policy.sockets, [&](const NameRule& each) { return static_cast<size_t>(each.pattern == path); }, Decision::Deny);
  return capped(verdict_of(rule, Decision::Deny, "the host's sockets are out of reach", UseSocket{path}),
                ceiling_on_socket(policy, path));
}

Verdict judge_variable(const Policy& policy, const std::string& name, ValueKind value) {
  const std::string folded = lower(name);
  // The patterns of drop rules are in lower case.
  const auto specificity = [&](const NameRule& each) {
    return each.decision == Decision::Deny ? name_specificity(each.pattern, folded)
                                           : name_specificity(each.pattern, name);
  };
  const bool by_name = names_a_credential(name);
  const Decision fallback = by_name || value == ValueKind::Credential ? Decision::Deny : Decision::Allow;
  const char* why = by_name ? "its name is that of a credential" : "its value has a token, or a URL with a login";
  const Verdict own = verdict_of(winner(policy.env, specificity, fallback), fallback,
                                 fallback == Decision::Deny ? why : "no rule drops it", PassVariable{name});
  return capped(own, ceiling_on_variable(policy, name, value));
}

Verdict judge_tool(const Policy& policy, const std::string& name) {
  const auto* rule = winner(
      policy.tools, [&](const NameRule& each) { return name_specificity(each.pattern, name); }, Decision::Allow);
  return capped(verdict_of(rule, Decision::Allow, "no rule names this tool", UseTool{name}),
                ceiling_on_tool(policy, name));
}

Verdict judge(const Policy& policy, const Access& access, FileType type) {
  const Verdict verdict = std::visit(
      Cases{[&](const ReadFile& file) { return judge_file(policy, file.path, Use::Read, Via::Command, type); },
            [&](const WriteFile& file) { return judge_file(policy, file.path, Use::Write, Via::Command, type); },
            [&](const Connect& connect) {
              const HostPattern pattern = parse_host_pattern(connect.host).value();
              return judge_host(policy, {pattern.host, pattern.port == 0 ? uint16_t{443} : pattern.port});
            },
            [&](const UseSocket& socket) { return judge_socket(policy, socket.path); },
            [&](const PassVariable& variable) { return judge_variable(policy, variable.name); },
            [&](const UseTool& tool) { return judge_tool(policy, tool.name); },
            [&](const UseSecret& secret) { return judge_secret(policy, secret.name); }},
      access);
  return without_useless_remedy(policy, verdict);
}

std::string display_paths(const Policy& policy, const Strings& paths) {
  constexpr size_t kNamed = 3;
  Strings names;
  for (size_t i = 0; i < std::min(paths.size(), kNamed); ++i) names.push_back(display_path(policy, paths[i]));
  return join(names, ", ") + (paths.size() > kNamed ? fmt::format(" and {} more", paths.size() - kNamed) : "");
}

}  // namespace cordon
