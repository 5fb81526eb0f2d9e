#include "session/policy_source.hpp"

#include <algorithm>
#include <set>

#include "git/checkout.hpp"
#include "git/config.hpp"
#include "git/discovery.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/clamp.hpp"
#include "policy/compile.hpp"
#include "policy/credential.hpp"
#include "policy/excess.hpp"
#include "policy/judge.hpp"
#include "policy/objections.hpp"
#include "policy/toolchain.hpp"
#include "session/ceiling_files.hpp"
#include "session/inspection.hpp"
#include "session/logins.hpp"
#include "session/profile_files.hpp"
#include "session/settings.hpp"
#include "session/ssh_setup.hpp"

namespace cordon {
namespace {

std::vector<BuiltinRule> locks(const std::string& state, const SessionState& record,
                               const std::vector<CeilingFile>& ceiling) {
  std::vector<BuiltinRule> rules;
  // These matter when the agent runs as root.
  if (!ceiling.empty()) rules.push_back(lock(Effect::Protect, kCeilingDirectory, "the ceiling"));
  for (const CeilingFile& file : ceiling) rules.push_back(lock(Effect::Protect, file.path, "the ceiling"));
  // The usual places too: a session that is started without this one's XDG variables would read them.
  for (const auto& path : std::set{state, record.home + "/.local/state/cordon"}) {
    rules.push_back(lock(Effect::Hide, path, "Cordon's state"));
    rules.push_back({Effect::Hide, path + "-caches", "other sessions' caches and private homes"});
  }
  for (const auto& path : std::set{record.config, record.home + "/.config/cordon"}) {
    rules.push_back(lock(Effect::Hide, path, "Cordon's configuration"));
  }
  // Configuration is often a symlink into a dotfiles repository, which may be the project.
  Strings files{record.config + "/config.json", record.config + "/profiles"};
  for (const auto& name : list_names(files[1])) files.push_back(join_path(files[1], name));
  std::erase_if(files, [](const std::string& file) { return file_type(file) != FileType::Symlink; });
  if (record.profile.starts_with('/')) files.push_back(record.profile);
  for (const auto& file : files) rules.push_back(lock(Effect::Protect, file, "Cordon's configuration"));
  return rules;
}

Strings agent_worktrees(const std::string& parent) {
  Strings roots;
  const Fd directory = open_directory(parent);
  if (!directory) return roots;
  for (const auto& entry : list_directory(directory.get())) {
    if (entry.type == FileType::Directory) roots.push_back(join_path(parent, entry.name));
  }
  std::sort(roots.begin(), roots.end());
  return roots;
}

Strings documents_in(const std::string& home) {
  Strings names;
  for (const auto& entry : list_directory(open_directory(home).get())) {
    if (entry.type == FileType::Directory && !entry.name.starts_with('.')) names.push_back(entry.name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// A clone can stand in for an overlay only on a project that is whole in itself.
std::string obstacle_to_clone(const std::string& state, const SessionState& record) {
  if (within(record.home, record.project) || within(state, record.project)) return "a clone cannot hold the home";
  if (record.git_directories.empty()) return "";
  return "a clone would lack the repository, which lies outside the project. Start the agent at the top of the main "
         "checkout";
}

std::string layer_obstacle(const std::string& state, const SessionState& record, const FileSupport& support,
                           const std::string& path) {
  if (!support.why_no_layers.empty()) {
    if (path != record.project) return support.why_no_layers;
    if (const std::string why = obstacle_to_clone(state, record); !why.empty())
      return support.why_no_layers + ", and " + why;
  }
  if (path == "/") return "an overlay cannot cover /";
  const auto failed = record.failed_layers.find(path);
  return failed == record.failed_layers.end() ? "" : failed->second;
}

std::vector<Grant> current_grants(const ProjectSettings& settings, const SessionState& record,
                                  const std::vector<CeilingFile>& ceiling) {
  std::vector<Grant> grants = settings.grants;
  grants.insert(grants.end(), record.grants.begin(), record.grants.end());
  for (Grant& grant : grants) limit_duration(grant, longest_grant(ceiling));
  std::erase_if(grants, [now = now_ms()](const Grant& grant) { return grant.expired(now); });
  std::stable_sort(grants.begin(), grants.end(), [](const auto& a, const auto& b) { return a.given < b.given; });
  return grants;
}

/// The worktrees of one repository share its configuration, and have the same scripts at the same places.
void repeat_in_worktrees(CompileInputs& inputs) {
  const std::string top = checkout_of(inputs.project, inputs.home);
  Strings others = inputs.checkouts;
  others.insert(others.end(), inputs.other_roots.begin(), inputs.other_roots.end());
  std::erase_if(others, [&](const std::string& other) { return !shares_repository(other, top); });
  for (const BuiltinRule& rule : others.empty() ? std::vector<BuiltinRule>{} : inputs.rules) {
    const std::string path = normalize(rule.path);
    const auto holds_it = [&](const std::string& other) { return within(path, other) && within(other, top); };
    if (rule.effect != Effect::Protect || !within(path, top) || is_in_git(path) ||
        std::any_of(others.begin(), others.end(), holds_it))
      continue;
    for (const auto& other : others) {
      inputs.rules.push_back({.path = other + path.substr(top.size()),
                              .reason = rule.reason,
                              .pattern = rule.pattern,
                              .for_host = rule.for_host});
    }
  }
}

void warn_of_token_in_repository(const SessionState& record, Strings& warnings) {
  const std::string top = checkout_of(record.project, record.home);
  const std::string config = top.empty() ? "" : common_git_directory(own_git_directory(top)) + "/config";
  const auto settings =
      top.empty() ? std::nullopt : parse_git_config(read_untrusted(config, kMaxDocument).value_or(""));
  for (const GitSetting& setting : settings.value_or(std::vector<GitSetting>{})) {
    // Bitbucket's addresses have a plain user name.
    const bool only_a_name = wildcard_match("https://*@*", setting.value) && setting.value.find('@') < 28 &&
                             setting.value.find(':', 6) > setting.value.find('@');
    if (only_a_name || without_tokens(setting.value) == setting.value) continue;
    warnings.push_back(
        fmt::format("the agent can read the credential under {}.{} in {}; move it to a credential helper",
                    escape_controls(setting.section), escape_controls(setting.key),
                    escape_controls(abbreviate(config, record.home))));
    return;
  }
}

/// Compiles a session's profiles and grants, and holds the result to the ceiling.
void compile_into(LoadedPolicy& loaded, const std::vector<Profile>& profiles, const CompileInputs& inputs,
                  const std::vector<CeilingFile>& files, const CeilingInputs& session, const Strings& addons) {
  loaded.policy = loaded.unclamped = std::make_shared<const Policy>(compile(profiles, loaded.grants, inputs));
  if (files.empty()) return;
  Ceiling enforced;
  Ceiling audited;
  for (const CeilingFile& file : files)
    (file.audit ? audited : enforced).push_back(compile_bound(file, inputs, session));
  Policy policy = clamp(*loaded.unclamped, enforced);
  if (!audited.empty()) {
    Policy trial = clamp(policy, audited);
    for (const auto& bound : audited) {
      for (Excess& each : withheld_profiles(bound->file, profiles, addons)) trial.held_back.push_back(std::move(each));
    }
    policy.audited = std::make_shared<const Policy>(std::move(trial));
  }
  loaded.policy = std::make_shared<const Policy>(std::move(policy));
}

void warn_of_ceiling(LoadedPolicy& loaded, const std::vector<Profile>& profiles, const SessionState& record) {
  const Policy& policy = *loaded.policy;
  for (const Grant& grant : loaded.grants) {
    if (const auto objection = grant.allows() ? ceiling_on_grant(policy, grant.access) : std::nullopt)
      loaded.warnings.push_back(
          fmt::format("your grant of {} is held back ({})", describe(grant.access, policy.home), objection->rule.text));
  }
  for (const auto& bound : policy.ceiling) {
    for (const auto& [what, rule] : withheld_profiles(bound->file, profiles, record.addons))
      loaded.warnings.push_back(fmt::format("{} opens nothing ({})", what, rule));
  }
}

}  // namespace

bool LoadedPolicy::has_lapsed() {
  if (policy && !policy->layers.empty()) {
    const std::string stamp = file_stamp(policy->home);
    if (std::exchange(home_stamp, stamp) != stamp && documents_in(policy->home) != documents) valid_until = 0;
  }
  return !policy || now_ms() >= valid_until || mounts_seen != mount_changes();
}

std::vector<Excess> excess_of(const LoadedPolicy& loaded) {
  return loaded.policy->ceiling.empty() ? std::vector<Excess>{} : find_excess(*loaded.unclamped, *loaded.policy);
}

Strings safe_search_path(const Policy& policy, Strings directories) {
  std::erase_if(directories, [&](const std::string& entry) {
    return !entry.starts_with('/') || agent_can_influence(policy, resolve(entry));
  });
  return directories.empty() ? Strings{"/usr/bin", "/bin"} : directories;
}

LoadedPolicy load_policy(const std::string& state, const SessionState& record, const FileSupport& support,
                         const std::optional<CeilingFile>& instead) {
  LoadedPolicy loaded;
  // Stamped before reading, so that a change in between shows as stale.
  const auto watched = [&](const std::string& path) {
    loaded.stamps[path] = file_stamp(path);
    return path;
  };
  std::vector<CeilingFile> ceiling;
  if (!record.trial) ceiling = instead ? std::vector{*instead} : read_ceiling(watched);
  watched(project_settings_file(record.config, record.project));
  const ProjectSettings settings = load_project_settings(record.config, record.project);

  ProfileStack stack = stack_of_profile(record, watched);
  loaded.grants = current_grants(settings, record, ceiling);
  for (const Grant& grant : loaded.grants) {
    if (grant.expires != 0) loaded.valid_until = std::min(loaded.valid_until, grant.expires);
    // A profile's own secret can have the name "gpg" too.
    const auto defines_it = [&](const Profile& profile) {
      return std::any_of(profile.secrets.begin(), profile.secrets.end(),
                         [&](const Secret& each) { return each.name == target_of(grant.access); });
    };
    if (grant.allows() && is_signature(grant.access) &&
        std::none_of(stack.profiles().begin(), stack.profiles().end(), defines_it))
      stack.add(target_of(grant.access));
  }
  for (const auto& addon : record.addons) stack.add(addon);
  watched(join_path(record.project, ".cordon.json"));
  if (const auto content = read_project_profile(record.project)) {
    Profile profile = parse_project_profile(*content, record.project);
    const auto distrusts =
        std::find_if(ceiling.begin(), ceiling.end(), [](const auto& file) { return !file.audit && !file.trust; });
    profile.tier = *content == settings.trusted && distrusts == ceiling.end() ? Tier::Profile : Tier::UntrustedProject;
    if (profile.narrows_only() && !widenings(profile).empty()) {
      loaded.warnings.push_back(".cordon.json asks for more access; it only narrows " +
                                (distrusts == ceiling.end() ? "until you accept it with /cordon:trust"
                                                            : "(" + distrusts->says("trust is false") + ")"));
    }
    stack.add(profile);
  }
  for (const auto& profile : stack.profiles()) loaded.profiles.push_back(profile.name);
  std::vector<Profile> profiles = stack.profiles();
  for (const CeilingFile& file : ceiling) {
    if (!file.audit) lower_profiles(profiles, file, record.addons);
  }

  CompileInputs inputs{record.project,
                       record.home,
                       record.added_roots,
                       record.git_directories,
                       record.backend_rules,
                       support.folds_case || ignores_case(record.project),
                       Resolver()};
  inputs.guards_new_names = support.guards_new_names;
  inputs.shares_loopback = support.shares_loopback;
  inputs.headless = !record.headless.empty();
  inputs.repositories = record.repositories;
  inputs.registries = record.registries;
  inputs.documents = loaded.documents = documents_in(record.home);
  inputs.layer_obstacle = [&](const std::string& path) { return layer_obstacle(state, record, support, path); };
  inputs.clones_project = !support.why_no_layers.empty();
  inputs.clone = record.clone;
  inputs.caches = record.caches;
  inputs.inspect = [&](const std::string& path, const std::string& usual) {
    return inspect_settings(watched(path), usual, record.home);
  };
  inputs.is_directory = [](const std::string& path) { return file_type(path) == FileType::Directory; };
  std::copy_if(record.checkouts.begin(), record.checkouts.end(), std::back_inserter(inputs.checkouts),
               [](const std::string& checkout) { return exists(checkout + "/.git"); });
  Strings login_files;
  inputs.logins = find_logins(record, [&](const std::string& path) { return login_files.emplace_back(watched(path)); });
  inputs.search_path = record.search_path;
  for (const auto& name : toolchains().certificate_variables) {
    if (record.user_variable(name).starts_with('/')) inputs.authority_files.push_back(record.user_variable(name));
  }
  inputs.moves = record.moves();
  loaded.mounts_seen = mount_changes();
  inputs.mounts = mount_tables();
  inputs.tainted_since = record.tainted_since;
  inputs.taint_cause = record.taint_cause;
  for (const auto& parent : record.worktree_parents) {
    for (auto& root : agent_worktrees(watched(parent))) inputs.other_roots.push_back(std::move(root));
  }
  inputs.rules.insert(inputs.rules.end(), record.rules.begin(), record.rules.end());
  repeat_in_worktrees(inputs);
  for (auto& rule : locks(state, record, ceiling)) inputs.rules.push_back(std::move(rule));
  CeilingInputs for_ceiling{record.backend_rules, ceiling.empty() || instead ? "" : account_home()};
  if (!ceiling.empty() && !record.git_directories.empty())
    for_ceiling.repository = discover_git(record.project, record.home, {}).outer_repository;
  compile_into(loaded, profiles, inputs, ceiling, for_ceiling, record.addons);
  // The agent must not choose a credential, its host, or whether it travels with TLS.
  const auto is_trusted = [first = loaded.policy](const std::string& path) {
    return !exists(path) || !agent_can_influence(*first, resolve(path));
  };
  if (!std::all_of(login_files.begin(), login_files.end(), is_trusted)) {
    inputs.logins = find_logins(record, [&](const std::string& path) { return is_trusted(path) ? path : ""; });
    compile_into(loaded, profiles, inputs, ceiling, for_ceiling, record.addons);
  }
  if (loaded.policy->features.contains(Feature::SshAgent)) {
    const SshSetup ssh = read_ssh_setup(watched(record.home + "/.ssh/config"), record.home);
    for (const auto& config : ssh.configs) loaded.ssh_configs.push_back(watched(config));
    for (const auto& directory : ssh.listed) {
      if (within(directory, resolve(record.home + "/.ssh").path)) inputs.listed.push_back(directory);
    }
    for (auto& rule : rules_for_ssh(*loaded.policy, ssh)) inputs.rules.push_back(std::move(rule));
    compile_into(loaded, profiles, inputs, ceiling, for_ceiling, record.addons);
  }
  loaded.roots = inputs.other_roots;
  loaded.roots.push_back(record.project);

  if (within(record.home, record.project)) {
    loaded.warnings.push_back(fmt::format(
        "the project is {}: secrets and start-up files stay guarded, but the agent can change nearly everything else "
        "in it, and patterns reach only three directories down. Start the agent in a project's own directory.",
        record.project == record.home ? "your whole home directory" : escape_controls(record.project)));
  }
  warn_of_token_in_repository(record, loaded.warnings);
  warn_of_ceiling(loaded, profiles, record);
  loaded.warnings.insert(loaded.warnings.end(), loaded.policy->notes.begin(), loaded.policy->notes.end());
  return loaded;
}

}  // namespace cordon
