#include "policy/clamp.hpp"

#include <fmt/format.h>

#include "os/path.hpp"
#include "policy/login.hpp"
#include "policy/objections.hpp"

namespace cordon {
namespace {

// Only a rule without a pattern opens a path to commands, and a pattern can only narrow. So the result is right
// everywhere if it has the patterns of both sides, and is right at each path that a rule of either side names.
class FileClamp {
 public:
  FileClamp(Policy& policy, const Bound& bound) : policy_(policy), wanted_(policy), bound_(bound) {}

  void run() {
    lower_openings();
    drop_copies();
    std::set<std::string> paths;
    for (const Policy* side : {&wanted_, &bound_.allowed, &bound_.guarded}) {
      for (const FileRule& rule : side->files) {
        if (rule.pattern.empty()) paths.insert(rule.path);
      }
    }
    std::copy_if(bound_.allowed.files.begin(), bound_.allowed.files.end(), std::back_inserter(policy_.files),
                 [this](const FileRule& rule) { return is_missing_pattern(rule); });
    std::copy_if(bound_.guarded.files.begin(), bound_.guarded.files.end(), std::back_inserter(policy_.files),
                 [](const FileRule& rule) { return rule.narrows(); });
    for (const Link& link : bound_.guarded.links) add_once(policy_.links, link);
    index_rules(policy_);
    // A parent comes before its children.
    for (const auto& path : paths) {
      for (const FileType type : {FileType::Directory, FileType::File}) fit(path, type);
    }
    index_rules(policy_);
  }

 private:
  FileCap cap(const std::string& path, FileType type) const { return cap_at(bound_, path, Via::Command, type); }

  /// Each side has the default protections for its own writable trees, and every pattern slows each walk down.
  bool is_missing_pattern(const FileRule& rule) const {
    if (rule.pattern.empty() || !rule.narrows()) return false;
    if (rule.origin.tier == Tier::Profile) return true;
    const auto is_below = [&](const std::string& granted) { return within(granted, rule.path); };
    return bound_.allowed.granted.contains(rule.path) && !wanted_.granted.contains(rule.path) &&
           (Walk::to(wanted_, rule.path).view() == View::Writable ||
            std::any_of(wanted_.granted.begin(), wanted_.granted.end(), is_below));
  }

  /// A place that may not be written then stays in the layer around it, if there is one.
  void lower_openings() {
    const auto opens = [](const FileRule& rule) {
      return !rule.narrows() && rule.effect != Effect::Private && rule.pattern.empty() && !rule.tools_only;
    };
    std::erase_if(policy_.files, [&](const FileRule& rule) {
      return opens(rule) && cap(rule.path, FileType::Directory).most == Openness::Nothing;
    });
    for (FileRule& rule : policy_.files) {
      const Openness given = rule.effect == Effect::Write ? Openness::Writes : Openness::HeldWrites;
      if (opens(rule) && cap(rule.path, FileType::Directory).most < given) rule.effect = Effect::Read;
    }
  }

  /// A hidden file's copy without credentials still tells the rest of it.
  void drop_copies() {
    std::erase_if(policy_.redacted, [&](const auto& each) {
      const auto& [path, copy] = each;
      const FileCap here = cap(path, FileType::File);
      if (here.most != Openness::Nothing || (copy.only_logins && here.rule->origin.tier != Tier::Ceiling)) return false;
      const auto shown = bound_.allowed.redacted.find(path);
      return !here.rule->redacts || shown == bound_.allowed.redacted.end() ||
             (!shown->second.needed && cap(parent_of(path), FileType::Directory).most == Openness::Nothing);
    });
    std::erase_if(policy_.listed, [&](const std::string& directory) {
      return Walk::to(bound_.guarded, directory).view() == View::Hidden;
    });
  }

  void fit(const std::string& path, FileType type) {
    const Rights asked = Walk::to(wanted_, path, Via::Command, type).rights();
    if (asked.view() == View::Private) return;
    const FileCap most = cap(path, type);
    const Openness goal = std::min(openness_of(asked.view()), most.most);
    const auto now = [&] { return openness_of(Walk::to(policy_, path, Via::Command, type).view()); };
    // No layer can start here, because the session has set up none. Such a place is read-only.
    if (goal == Openness::Writes && now() < goal && type == FileType::Directory) add(*asked.write, path, Effect::Write);
    if (goal != Openness::Nothing && now() == Openness::Nothing) add(*asked.read, path, Effect::Read);
    if (now() <= goal) return;
    add(most.most < openness_of(asked.view()) ? *most.rule : asked.reason(Use::Write), path,
        goal == Openness::Nothing ? Effect::Hide : Effect::Protect);
  }

  void add(const FileRule& like, const std::string& path, Effect effect) {
    policy_.rules_at[policy_.key(path)].push_back(policy_.files.size());
    policy_.files.push_back(
        {.effect = effect,
         .path = path,
         .pattern = {},
         .origin = like.origin,
         .spares_directories = like.spares_directories,
         .vetted = like.vetted,
         .in_layer = like.effect == effect && like.in_layer == InLayer::Marks ? InLayer::Marks : InLayer::Holds});
  }

  Policy& policy_;
  const Policy wanted_;
  const Bound& bound_;
};

void clamp_switches(Policy& policy, const Bound& bound) {
  const CeilingFile& file = bound.file;
  const auto cap = [&](const std::string& key, bool Policy::*setting, std::optional<bool> said, bool is_closed) {
    if (!(policy.*setting) || bound.allowed.*setting || (!said && !is_closed)) return false;
    policy.*setting = false;
    policy.held_back.push_back({key, file.says(said ? key + " is false" : "it does not switch on " + key)});
    return true;
  };
  cap("publish", &Policy::publish_ports, file.own.publish, file.is_whole());
  cap("auto_approve", &Policy::auto_approve, file.own.auto_approve, file.is_whole());
  // Such a fetch would get round the list of hosts.
  cap("unlisted_fetch", &Policy::unlisted_fetch, file.own.unlisted_fetch, file.closes(AccessKind::Net));
  // Where hosts are closed, a registry counts like any other host.
  if (!file.closes(AccessKind::Net) && cap("registries", &Policy::uses_registries, file.own.registries, false))
    std::erase_if(policy.net, [](const NetRule& rule) { return rule.registry; });
  policy.confined_files = policy.confined_files || bound.allowed.confined_files;
  if (policy.needs_guards.empty() && !bound.allowed.needs_guards.empty()) policy.needs_guards = file.path;
  for (const auto limit : {&Limits::memory_mb, &Limits::processes, &Limits::temp_mb}) {
    const int64_t most = bound.allowed.limits.*limit;
    int64_t& current = policy.limits.*limit;
    if (most != 0 && current > most)
      policy.held_back.push_back({fmt::format("a limit of {}", current), file.says(fmt::format("it has {}", most))});
    if (most != 0 && (current == 0 || current > most)) current = most;
  }
  std::erase_if(policy.mach_services, [&](const std::string& service) {
    const auto covers_it = [&](const std::string& listed) { return wildcard_match(listed, service); };
    if (!file.mach_services || std::any_of(file.mach_services->begin(), file.mach_services->end(), covers_it))
      return false;
    policy.held_back.push_back({"the service " + service, file.says("it does not list this service")});
    return true;
  });
  if (!file.own.warning.empty()) policy.notes.push_back(escape_controls(file.path + ": " + file.own.warning));
}

/// What the compiler has derived from rules that the ceiling may overrule.
void clamp_consequences(Policy& policy) {
  std::erase_if(policy.features, [&](Feature feature) {
    const auto objection = ceiling_on_feature(policy, feature);
    if (objection) policy.held_back.push_back({word_for(feature), objection->rule.text});
    return objection.has_value();
  });
  std::erase_if(policy.env_set, [&](const auto& each) {
    return ceiling_on_variable(policy, each.first, ValueKind::Plain).has_value();
  });
  for (auto& [name, secret] : policy.secrets) {
    if (!secret.is_login()) continue;
    const LoginSecretName helper{kGitCredential, {secret.hosts[0].host, secret.hosts[0].port}};
    const std::string wider = secret.purpose == SecretPurpose::Any ? name + std::string(kWithWrites) : helper.text();
    if (ceiling_on_secret(policy, wider))
      secret.purpose = secret.from_helper ? SecretPurpose::Git : SecretPurpose::Reading;
  }
}

}  // namespace

Policy clamp(Policy wanted, const Ceiling& ceiling) {
  wanted.held_back.clear();
  for (const auto& bound : ceiling) {
    FileClamp(wanted, *bound).run();
    clamp_switches(wanted, *bound);
    wanted.ceiling.push_back(bound);
  }
  if (!ceiling.empty()) clamp_consequences(wanted);
  return wanted;
}

}  // namespace cordon
