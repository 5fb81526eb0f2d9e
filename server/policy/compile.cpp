#include "policy/compile.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/file_rules.hpp"
#include "policy/folding.hpp"
#include "policy/judge.hpp"
#include "policy/login.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

std::string label(const Profile& profile) { return fmt::format("profile \"{}\"", escape_controls(profile.name)); }

class Compiler {
 public:
  explicit Compiler(const CompileInputs& inputs) : inputs_(inputs), files_(inputs, policy_) {
    policy_.project = inputs.project;
    policy_.home = inputs.home;
    policy_.gpg_home = gpg_home_of(inputs.moves, inputs.home);
    policy_.listed = inputs.listed;
    policy_.headless = inputs.headless;
    policy_.shares_loopback = inputs.shares_loopback;
    if (inputs.fold_case) policy_.fold = fold_name;
  }

  /// The system, the home and the project. The last profile that sets `home` or `project` decides it.
  void add_ground(const std::vector<Profile>& profiles) {
    const Profile* home = &profiles.front();
    const Profile* project = &profiles.front();
    std::string base;
    bool layers_all_of_home = false;
    bool fetches_packages = false;
    for (const Profile& profile : profiles) {
      if (profile.narrows_only()) {
        if (profile.project == ProjectMode::Layer && project->project == ProjectMode::Write) project = &profile;
        if (profile.home == HomeMode::Read && home->home == HomeMode::Layer) home = &profile;
        continue;
      }
      fetches_packages = profile.registries.value_or(fetches_packages);
      if (!profile.extends.empty() || profile.project || (profile.home && !profile.shipped)) base = label(profile);
      for (const auto& path : profile.layer)
        layers_all_of_home |= normalize(absolute(path, inputs_.project, inputs_.home)) == inputs_.home;
      if (profile.home) home = &profile;
      if (profile.project) project = &profile;
    }
    files_.add(Effect::Read, "/", {base + ": the system is readable"});
    // These matter when the project is "/".
    for (const char* path : {"/", "/bin", "/boot", "/etc", "/lib", "/sbin", "/usr", "/var/spool"}) {
      files_.add(Effect::Protect, path, {base + ": outside the project"});
    }
    for (const auto& rule : inputs_.rules) {
      if (rule.effect == Effect::Private) add_builtin(rule);
    }
    if (inputs_.home != "/") {
      files_.add(home->home == HomeMode::Empty ? Effect::Hide : Effect::Read, inputs_.home,
                 {label(*home) + (home->home == HomeMode::Empty ? ": the home is empty" : ": the home is readable")});
      if (home->home != HomeMode::Empty) files_.add(Effect::Protect, inputs_.home, {base + ": outside the project"});
    }
    if (home->home == HomeMode::Empty) emptied_by_ = home;
    if (home->home == HomeMode::Empty && fetches_packages) add_private_caches();
    // A profile that asks for a layer over the whole home means its documents too.
    if (home->home == HomeMode::Layer && inputs_.home != "/")
      add_home_layer(label(*home), layers_all_of_home ? Strings{} : inputs_.documents);

    for (const auto& root : project_paths()) {
      if (project->project == ProjectMode::Layer) {
        add_layer(root, {label(*project) + ": the project is a layer"});
        continue;
      }
      const bool writable = project->project == ProjectMode::Write;
      files_.add(writable ? Effect::Write : Effect::Read, root, {base + ": inside the project"});
      if (!writable) files_.add(Effect::Protect, root, {label(*project) + ": the project is read-only"});
    }
  }

  /// These rules come before those that make the directories writable, so that a name in them can still be opened.
  void guard_writable_trees(const std::vector<Profile>& profiles, const std::vector<Grant>& grants) {
    for (const Profile& profile : profiles) {
      for (const auto& item : profile.narrows_only() ? Strings{} : profile.write) files_.note_granted(resolved(item));
    }
    for (const Grant& grant : grants) {
      if (grant.allows() && is<WriteFile>(grant.access)) files_.note_granted(target_of(grant.access));
    }
    files_.add_git_rules();
  }

  void add_builtin(const BuiltinRule& builtin) {
    const std::string text = (builtin.locked && builtin.effect != Effect::Private ? "locked: " : "") + builtin.reason;
    FileRule& rule = files_.add(builtin.effect, builtin.path, {text}, builtin.pattern);
    rule.locked = builtin.locked;
    rule.tools_only = builtin.tools_only;
    rule.for_host = builtin.for_host;
    rule.spares_directories = builtin.for_host && !builtin.pattern.empty();
    rule.left_to_kernel = inputs_.guards_new_names && rule.effect != Effect::Protect && rule.pattern.size() == 1;
    if (!builtin.locked) rule.in_layer = InLayer::Marks;
  }

  /// Within a profile the rules go in rising strictness, so that the stricter wins a tie.
  void add_profile(const Profile& profile) {
    ++order_;
    const auto origin = [&](std::string_view key, const std::string& item) {
      // The ceiling names its file itself.
      const std::string source = profile.tier == Tier::Ceiling ? "" : label(profile) + ": ";
      return Origin{fmt::format("{}{} {}", source, key, escape_controls(item)), profile.tier, order_};
    };
    const auto files = [&](Effect effect, const char* key, const Strings& items) {
      for (const auto& item : items) files_.add_typed(effect, item, profile, origin(key, item));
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
          files_.add(Effect::Protect, root, origin("project", word_for(*profile.project)));
      }
      if (profile.home == HomeMode::Empty)
        files_.add(Effect::Hide, inputs_.home, origin("home", word_for(*profile.home)));
    } else {
      files(Effect::Read, "read", profile.read);
      files(Effect::Write, "write", profile.write);
      for (const auto& item : profile.layer) add_typed_layer(item, profile, origin("layer", item));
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
    for (const auto& item : profile.redact) files_.add_redacted(item, profile, origin("redact", item));
    hosts(Decision::Deny, "deny", profile.net_deny);
    if (!profile.requests.empty()) policy_.requests.push_back({profile.requests, origin("its rules for", "requests")});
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
    files_.add_nested_rules(baseline, [&](const std::string& name) {
      return Origin{fmt::format("{}: protect {}", label(baseline), name), baseline.tier, order_ + 1};
    });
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

  /// They are off until a grant names them. A profile's secret of the same name takes their place.
  void offer_logins() {
    policy_.logins = inputs_.logins;
    for (const Login& login : policy_.logins) {
      if (!login.host.host.empty()) define_login({"", login.host});
    }
  }

  Policy finish() {
    for (auto& [name, secret] : policy_.secrets) {
      if (!secret.is_login() || !judge_secret(policy_, name).allowed()) continue;
      // git prefers a login in ~/.netrc to its helper's.
      const LoginSecretName helper{kGitCredential, {secret.hosts[0].host, secret.hosts[0].port}};
      const auto is_netrc = [](const Login& login) { return login.usual.ends_with("/.netrc"); };
      if (std::any_of(secret.logins.begin(), secret.logins.end(), is_netrc) &&
          judge_secret(policy_, helper.text()).allowed())
        secret.purpose = SecretPurpose::ReadingAndGit;
      if (judge_secret(policy_, name + std::string(kWithWrites)).allowed()) secret.purpose = SecretPurpose::Any;
      for (const Login& login : secret.logins) files_.show_copy_for(login, true);
    }
    for (const Login& login : policy_.logins) files_.show_copy_for(login, false);
    files_.finish();
    return std::move(policy_);
  }

 private:
  Strings project_paths() const {
    Strings paths = files_.roots();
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
      files_.add(Effect::Hide, secret.from_file, origin);
    }
    if (secret.is_defined()) policy_.secrets[secret.name] = secret;
    if (secret.enabled) switch_secret(secret.name, *secret.enabled ? Decision::Allow : Decision::Deny, origin);
  }

  void define_login(const LoginSecretName& name) {
    if (auto secret = login_secret(name, policy_.logins)) policy_.secrets.try_emplace(secret->name, std::move(*secret));
  }

  void switch_secret(const std::string& name, Decision decision, const Origin& origin) {
    policy_.secret_rules.push_back({name, decision, origin});
    if (const auto login = parse_login_secret(name); login && decision == Decision::Allow) {
      define_login(*login);
      if (login->writes) return switch_secret(login->without_writes(), decision, origin);
    }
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
    for (const auto& path : opened) files_.add(Effect::Hide, path, origin);
  }

  void add_typed_layer(const std::string& typed, const Profile& profile, const Origin& origin) {
    const std::string path = absolute(typed, inputs_.project, inputs_.home);
    if (emptied_by_ != nullptr && emptied_by_ > &profile && normalize(path) == inputs_.home) return;
    // What the home gets instead is settled.
    if (normalize(path) == inputs_.home && !policy_.no_home_layer.empty()) return;
    add_layer(path, origin);
    for (const auto& moved : profile.shipped ? moved_paths(inputs_.moves, path) : Strings{}) add_layer(moved, origin);
  }

  void add_layer(const std::string& path, Origin origin) {
    if (uncover_in_layer(inputs_.resolve(path).path)) return;
    const std::string obstacle = inputs_.layer_obstacle(inputs_.resolve(path).path);
    if (obstacle.empty()) {
      if (files_.add(Effect::Layer, path, origin).path == inputs_.project && inputs_.clones_project) add_clone();
      return;
    }
    origin.text = fmt::format("{}, which is impossible here, so it is read-only: {}", origin.text, obstacle);
    add_once(policy_.notes, origin.text);
    files_.add(Effect::Read, path, origin);
    files_.add(Effect::Protect, path, origin);
  }

  void add_clone() {
    policy_.wants_clone = true;
    policy_.clone = inputs_.clone;
    if (!inputs_.clone.empty()) files_.add(Effect::Write, inputs_.clone, {"the session's clone of the project"});
  }

  void add_private_caches() {
    policy_.wants_caches = true;
    policy_.caches = inputs_.caches;
    if (!inputs_.caches.empty()) files_.add(Effect::Write, inputs_.caches, {"the session's private caches"});
  }

  /// Real work must not be swallowed, so other projects and documents refuse writes.
  void add_home_layer(const std::string& source, const Strings& documents) {
    policy_.no_home_layer = inputs_.layer_obstacle(inputs_.home);
    if (!policy_.no_home_layer.empty()) return add_private_caches();
    files_.add(Effect::Layer, inputs_.home, {source + ": the home is a layer"});
    for (const auto& name : documents) {
      const auto narrowed = toolchains().documents.find(name);
      const std::string path =
          join_path(inputs_.home, narrowed == toolchains().documents.end() ? name : narrowed->second);
      files_.add(Effect::Protect, path, {source + ": outside the project"}).in_layer = InLayer::Only;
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
      files_.add_split(effect, "/", path, origin);
    } else if (inputs_.resolve(path).links.empty()) {
      files_.add(effect, path, origin);
    } else {
      policy_.notes.push_back(origin.text + " has no effect: a symlink now stands in its path");
    }
  }

  const CompileInputs& inputs_;
  Policy policy_;
  FileRules files_;
  const Profile* emptied_by_ = nullptr;  ///< An earlier profile's layer does not bring the home back.
  int order_ = 0;
};

}  // namespace

Policy compile(const std::vector<Profile>& profiles, const std::vector<Grant>& grants, const CompileInputs& inputs) {
  Compiler compiler(inputs);
  compiler.add_ground(profiles);
  compiler.guard_writable_trees(profiles, grants);
  compiler.add_baseline(profiles.front());
  compiler.offer_logins();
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
