#include "policy/objections.hpp"

#include <fmt/format.h>

#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/duration.hpp"
#include "policy/login.hpp"

namespace cordon {
namespace {

using Objection = std::optional<Verdict>;

Verdict objecting(std::string text, Decision decision = Decision::Deny) {
  return {decision, {std::move(text), Tier::Ceiling}};
}

/// By the rule of the file's own, if one has decided.
Verdict objecting_by(const Bound& bound, const Origin& rule, const char* otherwise) {
  return objecting(bound.file.says(rule.tier == Tier::Ceiling ? rule.text : otherwise));
}

/// The files intersect, so the strictest answer counts.
template <typename Ask>
Objection strictest(const Policy& policy, Ask ask) {
  Objection found;
  for (const auto& bound : policy.ceiling) {
    Objection one = ask(*bound);
    if (one && (!found || one->decision > found->decision)) found = std::move(one);
  }
  return found;
}

bool is_part_of(const Strings& wanted, const Strings& most) {
  const auto is_listed = [&](const std::string& item) { return std::count(most.begin(), most.end(), item) > 0; };
  return most.empty() || (!wanted.empty() && std::all_of(wanted.begin(), wanted.end(), is_listed));
}

Strings texts_of(const std::vector<HostPattern>& hosts) {
  Strings texts;
  for (const HostPattern& host : hosts) texts.push_back(host.text());
  return texts;
}

/// Or a profile could give an approved name to any credential, and send it anywhere.
bool stays_within(const Secret& wanted, const Secret& most) {
  return wanted.from_env == most.from_env && wanted.from_file == most.from_file &&
         wanted.from_command == most.from_command && is_part_of(texts_of(wanted.hosts), texts_of(most.hosts)) &&
         is_part_of(wanted.methods, most.methods) && is_part_of(wanted.paths, most.paths) &&
         is_part_of(wanted.headers, most.headers) &&
         (most.max_requests == 0 || (wanted.max_requests != 0 && wanted.max_requests <= most.max_requests));
}

bool lists_secret(const CeilingFile& file, const std::string& name) {
  return std::any_of(file.secrets.begin(), file.secrets.end(), [&](const std::string& pattern) {
    return wildcard_match(pattern, name) || wildcard_match(pattern, name + std::string(kWithWrites));
  });
}

std::string secret_of(Feature feature) {
  if (feature == Feature::SshAgent) return kSshSecret;
  return feature == Feature::GpgAgent ? kGpgSecret : "";
}

Objection on_feature(const Bound& bound, Feature feature) {
  const CeilingFile& file = bound.file;
  const std::string secret = secret_of(feature);
  if (const auto said = file.own.features.find(feature); said != file.own.features.end() && !said->second)
    return objecting(file.says(word_for(feature) + " is false"));
  if (bound.allowed.features.contains(feature) || (!secret.empty() && lists_secret(file, secret))) return {};
  if (file.is_whole() || (!secret.empty() && file.closes(AccessKind::Secret)))
    return objecting(file.says("it does not switch on " + word_for(feature)));
  return {};
}

std::optional<Secret> shipped_secret(const std::string& name) {
  static const std::map<std::string, Secret> kShipped = [] {
    std::map<std::string, Secret> all;
    for (const auto& each : shipped_profile_names()) {
      const Profile profile = shipped_profile(each).value();
      for (const Secret& secret : profile.secrets) all[secret.name] = secret;
    }
    return all;
  }();
  return kShipped.contains(name) ? std::optional(kShipped.at(name)) : std::nullopt;
}

Objection on_definition(const Bound& bound, const Secret& wanted) {
  std::optional<Secret> most = bound.file.closes(AccessKind::Secret) ? shipped_secret(wanted.name) : std::nullopt;
  if (bound.allowed.secrets.contains(wanted.name)) most = bound.allowed.secrets.at(wanted.name);
  if (most && !stays_within(wanted, *most))
    return objecting(bound.file.says("it gives this secret another source, or narrower rules"));
  if (most || wanted.from_file.empty()) return {};
  const Rights source = Walk::to(bound.guarded, normalize(wanted.from_file), Via::Command, FileType::File).rights();
  return source.view() == View::Hidden ? Objection(objecting(source.read->origin.text)) : std::nullopt;
}

Objection on_secret(const Bound& bound, const Policy& policy, const std::string& name) {
  const CeilingFile& file = bound.file;
  const auto wanted = policy.secrets.find(name);
  const auto switches_it_off = [&](const Secret& each) { return each.name == name && each.enabled == false; };
  if (std::any_of(file.own.secrets.begin(), file.own.secrets.end(), switches_it_off))
    return objecting(file.says("the secret " + name + " is switched off"));
  if (is_signature(UseSecret{name}) && wanted == policy.secrets.end()) {
    // Its grant works by way of the add-on of the same name.
    if (withholds_addon(file, shipped_profile(name).value(), {}))
      return objecting(file.says("it does not list the add-on " + name));
    return on_feature(bound, name == kSshSecret ? Feature::SshAgent : Feature::GpgAgent);
  }
  if (file.closes(AccessKind::Secret) && !lists_secret(file, name))
    return objecting(file.says("it does not list this secret"));
  return wanted == policy.secrets.end() ? std::nullopt : on_definition(bound, wanted->second);
}

/// A secret is of no use if none of its hosts can be reached.
Objection on_grant_of_secret(const Policy& policy, const std::string& name) {
  Objection found = ceiling_on_secret(policy, name);
  if (found) return found;
  std::vector<HostPattern> hosts;
  if (policy.secrets.contains(name)) {
    hosts = policy.secrets.at(name).hosts;
  } else if (const auto login = is_signature(UseSecret{name}) ? std::nullopt : parse_login_secret(name)) {
    hosts = {{login->host.host, login->host.port}};
  }
  for (const HostPattern& host : hosts) {
    found = ceiling_on_pattern(policy, host);
    if (!found) break;
  }
  return found;
}

}  // namespace

Openness openness_of(View view) {
  if (view == View::Writable) return Openness::Writes;
  if (view == View::Layered) return Openness::HeldWrites;
  return view == View::ReadOnly ? Openness::Reading : Openness::Nothing;
}

FileCap cap_at(const Bound& bound, const std::string& path, Via via, FileType type) {
  const Rights guarded = Walk::to(bound.guarded, path, via, type).rights();
  const FileCap named{openness_of(guarded.view()), &guarded.reason(Use::Write)};
  const bool closes_reads = bound.file.closes(AccessKind::Read);
  const bool closes_writes = bound.file.closes(AccessKind::Write);
  if (!closes_reads && !closes_writes) return named;
  const Rights allowed = Walk::to(bound.allowed, path, via, type).rights();
  Openness most = openness_of(allowed.view());
  if (!closes_reads) most = std::max(most, Openness::Reading);
  if (!closes_writes && most != Openness::Nothing) most = Openness::Writes;
  return named.most <= most ? named : FileCap{most, &allowed.reason(Use::Write)};
}

Objection ceiling_on_file(const Policy& policy, const std::string& path, Openness wanted, Via via, FileType type) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    const FileCap cap = cap_at(bound, path, via, type);
    if (cap.most >= wanted) return {};
    const FileRule* first = bound.guarded.files.data();
    if (std::less_equal<>()(first, cap.rule) && std::less<>()(cap.rule, first + bound.guarded.files.size()))
      return objecting(cap.rule->origin.text);
    if (cap.most == Openness::HeldWrites) return objecting(bound.file.says("it allows only held writes there"));
    return objecting(
        bound.file.says(wanted == Openness::Reading ? "it does not open this path" : "it allows no writes there"));
  });
}

Objection ceiling_on_host(const Policy& policy, const Endpoint& endpoint) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    const NetRule* rule = rule_for(bound.allowed, endpoint);
    if (rule == nullptr ? !bound.file.closes(AccessKind::Net) : rule->decision == Decision::Allow) return {};
    return objecting_by(bound, rule == nullptr ? Origin{} : rule->origin, "it does not list this host");
  });
}

// Which addresses a name may have is for the session's own rules to say. The ceiling only keeps "*" public.
Objection ceiling_on_address(const Policy& policy, const Endpoint& endpoint, const Address& resolved) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    const NetRule* named = rule_for(bound.allowed, {resolved.text, endpoint.port});
    if (named != nullptr && !named->pattern.host.starts_with('*')) {
      if (named->decision == Decision::Allow) return {};
      return objecting_by(bound, named->origin, "it denies this address");
    }
    const NetRule* rule = rule_for(bound.allowed, endpoint);
    if (rule == nullptr || rule->pattern.host != "*" || (scope_of(resolved.text) == Scope::Public && !resolved.own))
      return {};
    return objecting(bound.file.says("its * stands for public hosts, and this one is local or private"));
  });
}

Objection ceiling_on_pattern(const Policy& policy, const HostPattern& pattern) {
  const std::string address = pattern.host == "localhost" ? "127.0.0.1" : pattern.host;
  const auto on_port = [&](uint16_t port) {
    const Objection found = ceiling_on_host(policy, {pattern.host, port});
    return found || !is_address(address) ? found : ceiling_on_address(policy, {pattern.host, port}, {address});
  };
  if (pattern.port != 0) return on_port(pattern.port);
  return on_port(80) ? on_port(443) : std::nullopt;
}

Objection ceiling_on_socket(const Policy& policy, const std::string& path) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    if (judge_socket(bound.allowed, path).allowed()) return {};
    const Rights rights = Walk::to(bound.guarded, path, Via::Command, FileType::Other).rights();
    if (rights.view() == View::Hidden) return objecting(rights.read->origin.text);
    if (!bound.file.closes(AccessKind::Socket)) return {};
    return objecting(bound.file.says("it does not list this socket"));
  });
}

Objection ceiling_on_variable(const Policy& policy, const std::string& name, ValueKind value) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    const Verdict verdict = judge_variable(bound.allowed, name, value);
    if (verdict.allowed() || (verdict.rule.tier != Tier::Ceiling && !bound.file.closes(AccessKind::Env))) return {};
    return objecting_by(bound, verdict.rule, "it does not pass this variable");
  });
}

Objection ceiling_on_tool(const Policy& policy, const std::string& name) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    const Verdict verdict = judge_tool(bound.allowed, name);
    if (verdict.allowed()) return {};
    return objecting(bound.file.says(verdict.rule.text), verdict.decision);
  });
}

Objection ceiling_on_lifting(const Policy& policy, const std::string& name) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    if (!bound.file.is_whole() || !judge_tool(bound.allowed, name).by_default) return {};
    return objecting(bound.file.says("it does not list this tool"), Decision::Ask);
  });
}

Objection ceiling_on_secret(const Policy& policy, const std::string& name) {
  return strictest(policy, [&](const Bound& bound) { return on_secret(bound, policy, name); });
}

Objection ceiling_on_feature(const Policy& policy, Feature feature) {
  return strictest(policy, [&](const Bound& bound) { return on_feature(bound, feature); });
}

Objection ceiling_on_grant(const Policy& policy, const Access& access) {
  if (policy.ceiling.empty()) return {};
  const auto on_file = [&](const std::string& path, Openness wanted) {
    return ceiling_on_file(policy, path, wanted, Via::Command, FileType::Directory);
  };
  return std::visit(Cases{[&](const ReadFile& file) { return on_file(file.path, Openness::Reading); },
                          [&](const WriteFile& file) { return on_file(file.path, Openness::Writes); },
                          [&](const Connect& connect) {
                            return ceiling_on_pattern(policy, parse_host_pattern(connect.host).value());
                          },
                          [&](const UseSocket& socket) { return ceiling_on_socket(policy, socket.path); },
                          [&](const PassVariable& variable) {
                            return ceiling_on_variable(policy, variable.name, ValueKind::Credential);
                          },
                          [&](const UseTool& tool) { return ceiling_on_tool(policy, tool.name); },
                          [&](const UseSecret& secret) { return on_grant_of_secret(policy, secret.name); }},
                    access);
}

Objection ceiling_on_term(const Policy& policy, const std::function<std::string(const CeilingFile&)>& term) {
  return strictest(policy, [&](const Bound& bound) -> Objection {
    const std::string words = term(bound.file);
    if (words.empty()) return {};
    return objecting(bound.file.says(words));
  });
}

Objection ceiling_on_exec(const Policy& policy) {
  return ceiling_on_term(policy, [](const CeilingFile& file) { return file.exec ? "" : "exec is false"; });
}

Objection ceiling_on_trust(const Policy& policy) {
  return ceiling_on_term(policy, [](const CeilingFile& file) { return file.trust ? "" : "trust is false"; });
}

Objection ceiling_on_addon(const Policy& policy, const Profile& addon) {
  return ceiling_on_term(policy, [&](const CeilingFile& file) {
    return withholds_addon(file, addon, {addon.name}) ? "it does not list this add-on" : "";
  });
}

Objection ceiling_on_backend(const Policy& policy, BackendStrength backend, bool is_accepted) {
  return ceiling_on_term(policy, [&](const CeilingFile& file) -> std::string {
    if (backend < file.weakest_backend) return "weakest_backend is " + word_for(file.weakest_backend);
    return is_accepted && !file.accept_landlock ? "accept_landlock is false" : "";
  });
}

Objection ceiling_on_duration(const Policy& policy, int64_t duration) {
  return ceiling_on_term(policy, [&](const CeilingFile& file) {
    return duration > file.longest_grant ? "longest_grant is " + format_duration(file.longest_grant) : "";
  });
}

Verdict without_useless_remedy(const Policy& policy, const Verdict& verdict) {
  Verdict result = (verdict.remedy ? ceiling_on_grant(policy, *verdict.remedy) : std::nullopt).value_or(verdict);
  result.decision = verdict.decision;
  return result;
}

}  // namespace cordon
