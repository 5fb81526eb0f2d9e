#include "policy/excess.hpp"

#include <fmt/format.h>

#include "os/path.hpp"
#include "policy/login.hpp"
#include "policy/objections.hpp"

namespace cordon {
namespace {

std::string example_of(std::string pattern) {
  replace_all(pattern, "**", "*");
  replace_all(pattern, "*", "example");
  replace_all(pattern, "?", "x");
  return pattern;
}

void add_host_examples(const NetRule& rule, std::set<std::pair<AccessKind, std::string>>& examples) {
  const HostPattern& pattern = rule.pattern;
  const std::string host = pattern.host == "*" ? "unlisted.example" : example_of(pattern.host);
  if (pattern.port != 0) return void(examples.emplace(AccessKind::Net, Endpoint{host, pattern.port}.text()));
  examples.emplace(AccessKind::Net, HostPattern{host}.text());
  for (const uint16_t port : {uint16_t{80}, uint16_t{22}, uint16_t{UINT16_MAX}})
    examples.emplace(AccessKind::Net, Endpoint{host, port}.text());
}

/// They are sorted, so that a directory comes before what is in it.
void add_examples(const Policy& policy, std::set<std::pair<AccessKind, std::string>>& examples) {
  for (const FileRule& rule : policy.files) {
    // The baseline has hundreds of these, which tell nothing about a profile.
    if ((!rule.pattern.empty() && rule.origin.tier <= Tier::Baseline) || rule.origin.text == kInOtherHome) continue;
    const std::string path = normalize(join_path(rule.path, example_of(join(rule.pattern, "/"))));
    for (const AccessKind kind : {AccessKind::Read, AccessKind::Write}) examples.emplace(kind, path);
  }
  for (const NetRule& rule : policy.net) add_host_examples(rule, examples);
  for (const NameRule& rule : policy.sockets) examples.emplace(AccessKind::Socket, rule.pattern);
  for (const NameRule& rule : policy.env) examples.emplace(AccessKind::Env, example_of(rule.pattern));
  for (const NameRule& rule : policy.tools) examples.emplace(AccessKind::Tool, example_of(rule.pattern));
  for (const NameRule& rule : policy.secret_rules) examples.emplace(AccessKind::Secret, rule.pattern);
}

/// A rule's hosts get no request that it refuses, so one with a method that no rule has is an example.
void add_request_examples(const Policy& wanted, const Policy& clamped, const Bound& bound, std::vector<Excess>& found) {
  for (const RequestRules& rules : bound.allowed.requests) {
    for (const RequestRule& rule : rules.any_of) {
      const Endpoint host{example_of(rule.hosts[0].host), rule.hosts[0].port == 0 ? uint16_t{443} : rule.hosts[0].port};
      for (const char* method : {"POST", "PUT", "DELETE", "GET"}) {
        const WebRequest request{method, "/example"};
        const Verdict verdict = judge_request(clamped, host, request);
        if (verdict.allowed() || !judge_host(wanted, host).allowed() || !judge_request(wanted, host, request).allowed())
          continue;
        return found.push_back({fmt::format("{} /example to {}", method, host.text()), verdict.rule.text});
      }
    }
  }
}

}  // namespace

std::optional<Verdict> excess_in(const Policy& wanted, const Policy& clamped, const Access& access, FileType type) {
  if (is<WriteFile>(access)) {
    const std::string& path = target_of(access);
    const Openness asked = openness_of(Walk::to(wanted, path, Via::Command, type).view());
    const Openness given = openness_of(Walk::to(clamped, path, Via::Command, type).view());
    return asked < Openness::HeldWrites || given >= asked ? std::nullopt
                                                          : ceiling_on_file(clamped, path, asked, Via::Command, type);
  }
  const auto judge_in = [&](const Policy& policy) {
    const Verdict verdict = judge(policy, access, type);
    return is<PassVariable>(access) && verdict.allowed() && !judge(wanted, access, type).by_default
               ? judge_variable(policy, target_of(access), ValueKind::Credential)
               : verdict;
  };
  const Verdict verdict = judge_in(clamped);
  return verdict.decision > judge_in(wanted).decision ? std::optional(verdict) : std::nullopt;
}

std::vector<Excess> find_excess(const Policy& wanted, const Policy& clamped) {
  std::set<std::pair<AccessKind, std::string>> examples;
  add_examples(wanted, examples);
  for (const auto& bound : clamped.ceiling) {
    add_examples(bound->allowed, examples);
    add_examples(bound->guarded, examples);
  }
  std::vector<Excess> found;
  std::set<std::string> places;
  for (const auto& [kind, target] : examples) {
    const Access access = make_access(kind, target);
    // One example stands for all that lies in its directory, and for all the ports of its host.
    const std::string place = kind == AccessKind::Net ? parse_host_pattern(target).value().host : target;
    bool is_told = kind == AccessKind::Net && places.contains(place);
    for (std::string at = target; is_file(access) && !is_told && at != "/"; at = parent_of(at))
      is_told = places.contains(at);
    const auto verdict = is_told ? std::nullopt : excess_in(wanted, clamped, access, FileType::Directory);
    if (!verdict) continue;
    found.push_back({describe(access, wanted.home), verdict->rule.text});
    places.insert(place);
  }
  for (const auto& bound : clamped.ceiling) add_request_examples(wanted, clamped, *bound, found);
  found.insert(found.end(), clamped.held_back.begin(), clamped.held_back.end());
  return found;
}

}  // namespace cordon
