#include "policy/compile.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "policy/toolchain.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

std::string label(const Profile& profile) { return fmt::format("profile \"{}\"", escape_controls(profile.name)); }

/// Patterns below a git directory, each with the reason for protecting it.
const std::vector<std::pair<std::string, std::string>>& git_control_files() {
  static const auto kFiles = [] {
    std::vector<std::pair<std::string, std::string>> files;
    for (const std::string prefix : {"", "modules/*/**/", "worktrees/*/", "worktrees/*/modules/*/**/"}) {
      files.emplace_back(prefix + "hooks", "git runs its hooks outside the sandbox");
      files.emplace_back(prefix + "config", "git's configuration can name programs to run");
      files.emplace_back(prefix + "config.worktree", "git's configuration can name programs to run");
      files.emplace_back(prefix + "commondir", "it redirects git to other hooks and configuration");
    }
    return files;
  }();
  return kFiles;
}

class Compiler {
 public:
  explicit Compiler(const CompileInputs& inputs) : inputs_(inputs), roots_{inputs.project} {
    roots_.insert(roots_.end(), inputs.other_roots.begin(), inputs.other_roots.end());
    policy_.project = inputs.project;
    policy_.home = inputs.home;
    policy_.fold_case = inputs.fold_case;
  }

  /// The system, the home and the project. The last profile that sets `home` or `project` decides it.
  void add_ground(const std::vector<Profile>& profiles) {
    const Profile* home = &profiles.front();
    const Profile* project = &profiles.front();
    std::string base;
    bool layers_all_of_home = false;
    for (const Profile& profile : profiles) {
      if (profile.narrows_only()) {
        if (profile.project == ProjectMode::Layer && project->project == ProjectMode::Write) project = &profile;
        if (profile.home == HomeMode::Read && home->home == HomeMode::Layer) home = &profile;
        continue;
      }
      if (!profile.extends.empty() || profile.home || profile.project) base = label(profile);
      for (const auto& path : profile.layer)
        layers_all_of_home |= normalize(absolute(path, inputs_.project, inputs_.home)) == inputs_.home;
      if (profile.home) home = &profile;
      if (profile.project) project = &profile;
    }
    add_file(Effect::Read, "/", {base + ": the system is readable"});
    // These matter when the project is "/".
    for (const char* path : {"/", "/bin", "/boot", "/etc", "/lib", "/sbin", "/usr", "/var/spool"}) {
      add_file(Effect::Protect, path, {base + ": outside the project"});
    }
    for (const auto& rule : inputs_.rules) {
      if (rule.effect == Effect::Private) add_builtin(rule);
    }
    if (inputs_.home != "/") {
      add_file(home->home == HomeMode::Empty ? Effect::Hide : Effect::Read, inputs_.home,
               {label(*home) + (home->home == HomeMode::Empty ? ": the home is empty" : ": the home is readable")});
      if (home->home != HomeMode::Empty) add_file(Effect::Protect, inputs_.home, {base + ": outside the project"});
    }
    // A profile that asks for a layer over the whole home means its documents too.
    if (home->home == HomeMode::Layer && inputs_.home != "/")
      add_home_layer(label(*home), layers_all_of_home ? Strings{} : inputs_.documents);

    for (const auto& root : project_paths()) {
      if (project->project == ProjectMode::Layer) {
        add_layer(root, {label(*project) + ": the project is a layer"});
        continue;
      }
      const bool writable = project->project == ProjectMode::Write;
      add_file(writable ? Effect::Write : Effect::Read, root, {base + ": inside the project"});
      if (!writable) add_file(Effect::Protect, root, {label(*project) + ": the project is read-only"});
    }
  }

  void add_git_rules() {
    Strings directories = inputs_.git_directories;
    for (const auto& root : roots_) {
      directories.push_back(join_path(root, ".git"));
      add_git_rule(root, "**/.git", "it tells git where the repository is").spares_directories = true;
      for (const auto& [name, reason] : git_control_files()) add_git_rule(root, "**/.git/" + name, reason);
    }
    for (const auto& directory : inputs_.repositories) {
      for (const auto& [name, reason] : git_control_files()) {
        if (!has_wildcard(name)) add_git_rule(directory, name, reason);
      }
    }
    // Spelled out once more, because only a rule without a pattern follows a symlink to what it protects.
    for (const auto& directory : directories) {
      for (const auto& [name, reason] : git_control_files()) add_git_rule(directory, name, reason);
    }
  }

  void add_builtin(const BuiltinRule& builtin) {
    const std::string text = (builtin.locked && builtin.effect != Effect::Private ? "locked: " : "") + builtin.reason;
    FileRule& rule = add_file(builtin.effect, builtin.path, {text}, builtin.pattern);
    rule.locked = builtin.locked;
    rule.tools_only = builtin.tools_only;
    rule.for_host = builtin.for_host;
    if (!builtin.locked) rule.in_layer = InLayer::Marks;
  }

  /// Within a profile the rules go in rising strictness, so that the stricter wins a tie.
  void add_profile(const Profile& profile) {
    ++order_;
    const auto origin = [&](std::string_view key, const std::string& item) {
      return Origin{fmt::format("{}: {} {}", label(profile), key, escape_controls(item)), profile.tier, order_};
    };
    const auto files = [&](Effect effect, const char* key, const Strings& items) {
      for (const auto& item : items) add_typed_path(effect, item, origin(key, item));
    };
    const auto names = [&](std::vector<NameRule>& rules, Decision decision, const char* key, const Strings& items) {
      for (const auto& item : items) rules.push_back({item, decision, origin(key, item)});
    };
    const auto hosts = [&](Decision decision, const char* key, const Strings& items) {
      for (const auto& item : items)
        policy_.net.push_back({parse_host_pattern(item).value(), decision, origin(key, item)});
    };
    const auto switched = [&](bool& setting, std::optional<bool> wanted) {
      if (wanted && !(*wanted && profile.narrows_only())) setting = *wanted;
    };
    switched(policy_.publish_ports, profile.publish);
    switched(policy_.unlisted_fetch, profile.unlisted_fetch);
    const bool had_registries = policy_.uses_registries;
    switched(policy_.uses_registries, profile.registries);
    if (had_registries && !policy_.uses_registries)
      std::erase_if(policy_.net, [](const NetRule& rule) { return rule.registry; });
    for (const auto& host : policy_.uses_registries && !had_registries ? inputs_.registries : Strings{}) {
      if (const auto pattern = parse_host_pattern(host)) add_registry(*pattern, origin("your package registry", host));
    }
    if (profile.narrows_only()) {
      if (profile.project == ProjectMode::Read) {
        for (const auto& root : project_paths())
          add_file(Effect::Protect, root, origin("project", word_for(*profile.project)));
      }
      if (profile.home == HomeMode::Empty)
        add_file(Effect::Hide, inputs_.home, origin("home", word_for(*profile.home)));
    } else {
      files(Effect::Read, "read", profile.read);
      files(Effect::Write, "write", profile.write);
      for (const auto& item : profile.layer)
        add_layer(absolute(item, inputs_.project, inputs_.home), origin("layer", item));
      hosts(Decision::Allow, "allow", profile.net_allow);
      for (const auto& host : profile.packages)
        add_registry(parse_host_pattern(host).value(), origin("packages", host));
      for (const auto& host : profile.taint_trusted)
        policy_.taint.trusted.push_back({parse_host_pattern(host).value(), Decision::Allow, origin("trusted", host)});
      for (const auto& service : profile.mach_services) add_once(policy_.mach_services, service);
      for (const Secret& secret : profile.secrets) add_secret(secret, origin("secret", secret.name));
      for (const auto& item : profile.sockets)
        policy_.sockets.push_back({resolved(item), Decision::Allow, origin("socket", item)});
      names(policy_.env, Decision::Allow, "pass", profile.env_pass);
      for (const auto& [name, value] : profile.env_set) policy_.env_set[name] = value;
      names(policy_.tools, Decision::Allow, "allow", profile.tools_allow);
    }
    files(Effect::Protect, "protect", profile.protect);
    files(Effect::Hide, "hide", profile.hide);
    for (const auto& item : profile.redact) {
      const std::string path = absolute(item, inputs_.project, inputs_.home);
      if (std::count(profile.hide.begin(), profile.hide.end(), item) == 0 && !inputs_.holds_credentials(path)) continue;
      FileRule& rule = add_file(Effect::Hide, path, origin("redact", item));
      rule.redacts = !profile.narrows_only();
      if (rule.redacts) policy_.redacted.push_back(rule.path);
    }
    hosts(Decision::Deny, "deny", profile.net_deny);
    for (const auto& item : profile.env_drop) add_variable(Decision::Deny, item, origin("drop", item));
    names(policy_.tools, Decision::Ask, "ask", profile.tools_ask);
    names(policy_.tools, Decision::Deny, "deny", profile.tools_deny);
    switched(policy_.auto_approve, profile.auto_approve);
    add_settings(profile);
  }

  /// From here on, only what the human grants anew opens any of these.
  void suspend_for_taint() {
    Taint& taint = policy_.taint;
    if (inputs_.tainted_since == 0 || taint.by.empty() || !taint.cause.empty()) return;
    taint.cause = inputs_.taint_cause;
    const Origin origin{
        fmt::format("suspended since the agent took in {}; /cordon:untaint restores it", escape_controls(taint.cause)),
        Tier::Grant, ++order_};
    const auto suspend = [&](std::vector<NameRule>& rules) {
      for (NameRule& rule : rules) {
        if (rule.decision == Decision::Allow) rule = {rule.pattern, Decision::Deny, origin};
      }
    };
    if (taint.suspend.contains(Suspended::Sockets)) suspend(policy_.sockets);
    if (taint.suspend.contains(Suspended::Secrets)) {
      suspend(policy_.secret_rules);
      std::erase_if(policy_.env, [](const NameRule& rule) { return rule.decision == Decision::Allow; });
      hide_opened_secrets(origin);
    }
    if (!taint.suspend.contains(Suspended::Network)) return;
    policy_.unlisted_fetch = false;
    std::erase_if(policy_.net, [&](const NetRule& rule) {
      if (rule.registry || rule.decision == Decision::Deny) return false;
      taint.suspended_hosts.push_back({rule.pattern, Decision::Allow, origin});
      return true;
    });
  }

  /// What the baseline protects would run outside, which nothing in a layer does.
  void add_baseline(const Profile& baseline) {
    const size_t first = policy_.files.size();
    add_profile(baseline);
    for (size_t i = first; i < policy_.files.size(); ++i) policy_.files[i].in_layer = InLayer::Marks;
  }

  void add_grant(const Grant& grant) {
    const Decision decision = grant.decision;
    const std::string text = word_for(decision) + " " + describe(grant.access, policy_.home);
    const Origin origin{"the user's " + text, Tier::Grant, ++order_, grant.once ? grant.id : ""};
    std::visit(Cases{[&](const ReadFile& file) {
                       add_file_grant(grant.allows() ? Effect::Read : Effect::Hide, file.path, origin);
                     },
                     [&](const WriteFile& file) {
                       add_file_grant(grant.allows() ? Effect::Write : Effect::Protect, file.path, origin);
                     },
                     [&](const Connect& connect) {
                       const auto pattern = parse_host_pattern(connect.host);
                       if (!pattern) fail("the stored grant \"{}\" names no host; revoke it", text);
                       policy_.net.push_back({*pattern, decision, origin});
                     },
                     [&](const UseSocket& socket) {
                       policy_.sockets.push_back({socket.path, decision, origin});
                     },
                     [&](const PassVariable& variable) {
                       add_variable(decision, variable.name, origin);
                       if (!grant.allows()) policy_.env_set.erase(variable.name);
                     },
                     [&](const UseTool& tool) {
                       policy_.tools.push_back({tool.name, decision, origin});
                     },
                     [&](const UseSecret& secret) { switch_secret(secret.name, decision, origin); }},
               grant.access);
  }

  Policy finish() {
    drop_rules_that_the_agent_could_redirect();
    for (const auto& links : links_) {
      for (const Link& link : links) add_once(policy_.links, link);
    }
    index_rules(policy_);
    return std::move(policy_);
  }

 private:
  Strings project_paths() const {
    Strings paths = roots_;
    paths.insert(paths.end(), inputs_.git_directories.begin(), inputs_.git_directories.end());
    return paths;
  }

  std::string resolved(const std::string& typed) const {
    return inputs_.resolve(absolute(typed, inputs_.project, inputs_.home)).path;
  }

  /// A place that the baseline hides in a layer needs no layer of its own, which a single file could not have.
  bool uncover_in_layer(const std::string& path) {
    bool in_layer = false;
    for (size_t i = 0; i < policy_.files.size(); ++i) {
      const FileRule& rule = policy_.files[i];
      if (rule.pattern.empty() && within(path, rule.path) && rule.path != path && rule.effect != Effect::Read)
        in_layer = rule.effect == Effect::Layer;
      if (!in_layer || rule.path != path || rule.effect != Effect::Hide || rule.origin.tier != Tier::Baseline) continue;
      policy_.files[i].effect = Effect::Protect;
      return std::none_of(policy_.files.begin(), policy_.files.end(),
                          [&](const FileRule& other) { return other.path == path && other.effect == Effect::Hide; });
    }
    return false;
  }

  void add_settings(const Profile& profile) {
    if (profile.confined_files && (*profile.confined_files || !profile.narrows_only()))
      policy_.confined_files = *profile.confined_files;
    policy_.taint.by.insert(profile.taint_by.begin(), profile.taint_by.end());
    policy_.taint.suspend.insert(profile.taint_suspend.begin(), profile.taint_suspend.end());
    for (const auto limit : {&Limits::memory_mb, &Limits::processes, &Limits::temp_mb}) {
      const int64_t wanted = profile.limits.*limit;
      int64_t& current = policy_.limits.*limit;
      if (wanted != 0 && (!profile.narrows_only() || current == 0 || wanted < current)) current = wanted;
    }
    for (const auto& [name, on] : profile.features) {
      if (!on) policy_.features.erase(name);
      if (on && !profile.narrows_only()) policy_.features.insert(name);
    }
    if (profile.must_protect) policy_.needs_guards = profile.name;
    if (profile.ignored_toolchain)
      policy_.notes.push_back(label(profile) + ": \"toolchain\" counts only in shipped profiles");
    if (!profile.warning.empty() && !profile.narrows_only())
      policy_.notes.push_back(label(profile) + ": " + escape_controls(profile.warning));
  }

  /// Its source is out of the agent's sight whether or not it is switched on.
  void add_secret(Secret secret, const Origin& origin) {
    if (!secret.is_defined() && !policy_.secrets.contains(secret.name))
      reject("{}: no earlier profile defines it, so it needs \"from\" and \"hosts\"", origin.text);
    if (!secret.from_env.empty()) add_variable(Decision::Deny, secret.from_env, origin);
    if (!secret.from_file.empty()) {
      secret.from_file = absolute(secret.from_file, "/", inputs_.home);
      add_file(Effect::Hide, secret.from_file, origin);
    }
    if (secret.is_defined()) policy_.secrets[secret.name] = secret;
    if (secret.enabled) switch_secret(secret.name, *secret.enabled ? Decision::Allow : Decision::Deny, origin);
  }

  void switch_secret(const std::string& name, Decision decision, const Origin& origin) {
    policy_.secret_rules.push_back({name, decision, origin});
    const auto secret = policy_.secrets.find(name);
    if (decision != Decision::Allow || secret == policy_.secrets.end()) return;
    for (const HostPattern& host : secret->second.hosts) policy_.net.push_back({host, Decision::Allow, origin});
  }

  /// What a profile or the human has opened inside the baseline's hidden places.
  void hide_opened_secrets(const Origin& origin) {
    Strings opened;
    for (const FileRule& rule : policy_.files) {
      const auto hides_it = [&](const FileRule& other) {
        return other.origin.tier == Tier::Baseline && other.effect == Effect::Hide && other.pattern.empty() &&
               within(rule.path, other.path);
      };
      if (rule.origin.tier > Tier::Baseline && !rule.narrows() &&
          std::any_of(policy_.files.begin(), policy_.files.end(), hides_it))
        opened.push_back(rule.path);
    }
    for (const auto& path : opened) add_file(Effect::Hide, path, origin);
  }

  void add_layer(const std::string& path, Origin origin) {
    if (uncover_in_layer(inputs_.resolve(path).path)) return;
    const std::string obstacle = inputs_.layer_obstacle(inputs_.resolve(path).path);
    if (obstacle.empty()) {
      add_file(Effect::Layer, path, origin);
      return;
    }
    origin.text = fmt::format("{}, which is impossible here, so it is read-only: {}", origin.text, obstacle);
    add_once(policy_.notes, origin.text);
    add_file(Effect::Read, path, origin);
    add_file(Effect::Protect, path, origin);
  }

  /// Real work must not be swallowed, so other projects and documents refuse writes.
  void add_home_layer(const std::string& source, const Strings& documents) {
    policy_.no_home_layer = inputs_.layer_obstacle(inputs_.home);
    if (!policy_.no_home_layer.empty()) {
      policy_.caches = inputs_.caches;
      if (!inputs_.caches.empty()) add_file(Effect::Write, inputs_.caches, {"the session's private caches"});
      return;
    }
    add_file(Effect::Layer, inputs_.home, {source + ": the home is a layer"});
    for (const auto& name : documents) {
      const auto narrowed = toolchains().documents.find(name);
      const std::string path =
          join_path(inputs_.home, narrowed == toolchains().documents.end() ? name : narrowed->second);
      add_file(Effect::Protect, path, {source + ": outside the project"}).in_layer = InLayer::Only;
    }
  }

  /// A drop rule ignores case, so that it also catches npm_config__authToken and the like.
  void add_variable(Decision decision, const std::string& pattern, const Origin& origin) {
    policy_.env.push_back({decision == Decision::Deny ? lower(pattern) : pattern, decision, origin});
  }

  void add_registry(const HostPattern& pattern, const Origin& origin) {
    policy_.net.push_back({.pattern = pattern, .decision = Decision::Allow, .origin = origin, .registry = true});
  }

  void add_file_grant(Effect effect, const std::string& path, const Origin& origin) {
    if (effect == Effect::Hide || effect == Effect::Protect) {
      add_split(effect, "/", path, origin);
    } else if (inputs_.resolve(path).links.empty()) {
      add_file(effect, path, origin);
    } else {
      policy_.notes.push_back(origin.text + " has no effect: a symlink now stands in its path");
    }
  }

  FileRule& add_file(Effect effect, const std::string& path, Origin origin, const std::string& pattern = "") {
    Resolved resolved{normalize(path), {}, {}};
    try {
      resolved = inputs_.resolve(path);
    } catch (const Error& error) {
      policy_.notes.push_back(fmt::format("{}: {}", origin.text, error.what()));
    }
    links_.push_back(std::move(resolved.links));
    return policy_.files.emplace_back(FileRule{effect, resolved.path, components(pattern), std::move(origin)});
  }

  /// Splits `relative` where its pattern starts. `base` is never a pattern, whatever characters it holds.
  FileRule& add_split(Effect effect, std::string base, std::string_view relative, const Origin& origin) {
    Strings pattern = components(relative);
    if (!pattern.empty() && pattern.back() == "**") pattern.pop_back();
    while (!pattern.empty() &&
           (!has_wildcard(pattern.front()) || within(inputs_.project, join_path(base, pattern.front())))) {
      base = join_path(base, pattern.front());
      pattern.erase(pattern.begin());
    }
    return add_file(effect, base, origin, join(pattern, "/"));
  }

  void add_typed_path(Effect effect, const std::string& typed, const Origin& origin) {
    const std::string rooted = absolute(typed, "/", "/");
    if (typed.starts_with('/') || typed.starts_with('~') || typed.starts_with('$')) {
      add_split(effect, typed.starts_with('/') ? "/" : inputs_.home, rooted, origin);
      return;
    }
    for (const auto& root : roots_) add_split(effect, root, rooted, origin);
  }

  FileRule& add_git_rule(const std::string& base, const std::string& relative, const std::string& reason) {
    FileRule& rule = add_split(Effect::Protect, base, relative, {"protected: " + reason});
    // Where it is a symlink, the target is an ordinary protected file.
    rule.vetted = within(rule.path, base);
    rule.in_layer = InLayer::Marks;
    return rule;
  }

  /// A symlink in a writable place could be pointed anywhere, so no rule that opens something may follow it.
  void drop_rules_that_the_agent_could_redirect() {
    Policy draft = policy_;
    index_rules(draft);
    for (size_t i = policy_.files.size(); i-- > 0;) {
      const auto writable = std::find_if(links_[i].begin(), links_[i].end(), [&](const Link& link) {
        return Walk::to(draft, parent_of(link.path)).view() == View::Writable;
      });
      if (policy_.files[i].narrows() || policy_.files[i].effect == Effect::Private || writable == links_[i].end())
        continue;
      policy_.notes.push_back(fmt::format("{} has no effect: the agent could redirect the symlink {}; name its target",
                                          policy_.files[i].origin.text, display_path(policy_, writable->path)));
      policy_.files.erase(policy_.files.begin() + static_cast<ptrdiff_t>(i));
      links_.erase(links_.begin() + static_cast<ptrdiff_t>(i));
    }
  }

  const CompileInputs& inputs_;
  Strings roots_;
  Policy policy_;
  std::vector<std::vector<Link>> links_;  ///< The symlinks in the path of each file rule.
  int order_ = 0;
};

}  // namespace

Policy compile(const std::vector<Profile>& profiles, const std::vector<Grant>& grants, const CompileInputs& inputs) {
  Compiler compiler(inputs);
  compiler.add_ground(profiles);
  compiler.add_git_rules();
  compiler.add_baseline(profiles.front());
  for (const auto& rule : inputs.rules) {
    if (rule.effect != Effect::Private) compiler.add_builtin(rule);
  }
  for (size_t i = 1; i < profiles.size(); ++i) compiler.add_profile(profiles[i]);
  for (const Grant& grant : grants) {
    if (grant.given > inputs.tainted_since) compiler.suspend_for_taint();
    compiler.add_grant(grant);
  }
  compiler.suspend_for_taint();
  return compiler.finish();
}

}  // namespace cordon
