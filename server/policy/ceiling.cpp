#include "policy/ceiling.hpp"

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/document.hpp"
#include "policy/duration.hpp"
#include "policy/file_rules.hpp"
#include "policy/folding.hpp"
#include "policy/login.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

ProfileStack shipped_stack() {
  return {[](const std::string&) { return std::optional<Profile>(); }, shipped_profile_names()};
}

void parse_terms(const Section& top, CeilingFile& file) {
  const Section terms = top.section("ceiling", {"contact", "audit", "exec", "trust", "accept_landlock",
                                                "weakest_backend", "longest_grant", "addons", "secrets"});
  file.contact = escape_controls(trim(terms.text("contact")));
  file.audit = terms.flag("audit").value_or(false);
  file.exec = terms.flag("exec").value_or(true);
  file.trust = terms.flag("trust").value_or(true);
  file.accept_landlock = terms.flag("accept_landlock").value_or(true);
  file.weakest_backend = parse_word<BackendStrength>(terms.choice("weakest_backend", all_words<BackendStrength>()))
                             .value_or(BackendStrength::Landlock);
  if (const std::string longest(trim(terms.text("longest_grant"))); terms.has("longest_grant")) {
    try {
      file.longest_grant = parse_duration(longest);
    } catch (const Error& error) {
      terms.complain("longest_grant", error.what());
    }
  }
  if (terms.has("addons")) file.addons.emplace();
  for (const auto& typed : terms.list("addons")) {
    const std::string name = typed.substr(typed.starts_with('+') ? 1 : 0);
    if (!is_profile_name(name)) terms.complain("addons", fmt::format("\"{}\" is not a profile's name", typed));
    file.addons->push_back(name);
  }
  for (const auto& name : terms.list("secrets")) {
    const auto login = is_variable_name(name) ? std::nullopt : parse_login_secret(name);
    file.secrets.push_back(login ? login->text() : name);
  }
  for (const Secret& secret : file.own.secrets) {
    if (secret.enabled != false) file.secrets.push_back(secret.name);
  }
}

/// A key that says what is allowed closes its kind, even with an empty list.
std::set<AccessKind> closed_kinds(const Section& top, const CeilingFile& file) {
  const Section files = top.section("files");
  const Section network = top.section("network");
  const bool names_no_secret = top.has("secrets") && file.own.secrets.empty();
  std::set<AccessKind> closed;
  for (const auto& [kind, is_listed] : std::initializer_list<std::pair<AccessKind, bool>>{
           {AccessKind::Read, files.has("read") || file.own.home == HomeMode::Empty},
           {AccessKind::Write, files.has("write") || files.has("layer") || files.has("project") || files.has("home")},
           {AccessKind::Net, network.has("allow") || network.has("packages") || file.own.registries == true},
           {AccessKind::Socket, top.has("sockets")},
           {AccessKind::Env, top.section("env").has("pass")},
           {AccessKind::Secret, top.section("ceiling").has("secrets") || !file.secrets.empty() || names_no_secret}}) {
    if (is_listed || file.is_whole()) closed.insert(kind);
  }
  return closed;
}

/// The file with its parents, and the most that a session could have of what it leaves unsaid.
std::vector<Profile> as_profiles(const CeilingFile& file) {
  std::vector<Profile> profiles = file.parents;
  Profile& own = profiles.emplace_back(file.own);
  if (!file.is_whole() && !own.home) {
    own.home = HomeMode::Layer;
    own.layer.emplace_back("~");
  }
  std::erase_if(own.secrets, [](const Secret& secret) { return !secret.is_defined(); });
  for (Secret& secret : own.secrets) secret.enabled.reset();
  return profiles;
}

/// The rules about the home, spelled out for another one.
Strings at_other_home(const Strings& items, const std::string& home) {
  Strings moved;
  for (const auto& item : items) {
    if (item.find_first_of("~$") == 0) moved.push_back(absolute(item, "/", home));
  }
  return moved;
}

/// A project, a directory on the PATH and a tool's variable each open a place, and a user chooses them freely. In the
/// home's stores of credentials, only what a profile or Cordon names stays open.
void close_chosen_places(Policy& policy, const std::vector<Profile>& profiles, const CompileInputs& inputs) {
  Strings named;
  for (const BuiltinRule& rule : inputs.rules) {
    if (rule.effect == Effect::Read || rule.effect == Effect::Write) named.push_back(inputs.resolve(rule.path).path);
  }
  for (const Profile& profile : profiles) {
    for (const Strings* items : {&profile.read, &profile.write, &profile.layer}) {
      for (const auto& item : *items) named.push_back(inputs.resolve(absolute(item, inputs.project, inputs.home)).path);
    }
  }
  Strings stores;
  for (const FileRule& rule : policy.files) {
    const bool is_store = rule.effect == Effect::Hide && rule.origin.tier == Tier::Baseline && rule.pattern.empty();
    if (is_store && within(rule.path, inputs.home)) stores.push_back(rule.path);
  }
  std::erase_if(policy.files, [&](const FileRule& rule) {
    return !rule.narrows() && std::any_of(stores.begin(), stores.end(), [&](const std::string& store) {
      const auto opens_it = [&](const std::string& path) { return within(rule.path, path) && within(path, store); };
      return within(rule.path, store) && std::none_of(named.begin(), named.end(), opens_it);
    });
  });
  index_rules(policy);
}

Policy compile_allowed(const CeilingFile& file, CompileInputs inputs, const CeilingInputs& session,
                       const std::string& other_home) {
  std::vector<Profile> profiles = as_profiles(file);
  Profile& own = profiles.back();
  // They are in `guarded`.
  own.protect = own.hide = {};
  if (file.closes(AccessKind::Write)) {
    // Or starting the agent in the home, or adding a directory to it, would open any place.
    if (within(inputs.home, inputs.project)) own.project = ProjectMode::Read;
    const auto is_unlisted = [&](const std::string& path) {
      const auto holds_it = [&](const std::string& item) {
        return within(path, inputs.resolve(absolute(item, inputs.project, inputs.home)).path);
      };
      return !within(path, inputs.project) && std::none_of(own.write.begin(), own.write.end(), holds_it);
    };
    std::erase_if(inputs.other_roots, is_unlisted);
    std::erase_if(inputs.git_directories,
                  [&](const std::string& path) { return path != session.repository && is_unlisted(path); });
  }
  inputs.tainted_since = 0;
  for (const auto& item : other_home.empty() ? Strings{} : at_other_home(profiles.front().hide, other_home)) {
    if (!has_wildcard(item)) inputs.rules.push_back({Effect::Hide, item, kInOtherHome});
  }
  Policy policy = compile(profiles, {}, inputs);
  close_chosen_places(policy, profiles, inputs);
  return policy;
}

Policy compile_guarded(const CeilingFile& file, CompileInputs inputs, const CeilingInputs& session,
                       const std::string& other_home) {
  inputs.search_path = inputs.authority_files = {};
  Policy policy;
  policy.project = inputs.project;
  policy.home = inputs.home;
  if (inputs.fold_case) policy.fold = fold_name;
  FileRules rules(inputs, policy);
  const auto add = [&](Effect effect, const Strings& items) {
    for (const auto& item : items)
      rules.add_typed(effect, item, file.own, {file.says(word_for(effect) + " " + item), Tier::Ceiling});
  };
  add(Effect::Write, {"/"});
  for (const BuiltinRule& rule : session.backend_rules) {
    if (rule.effect == Effect::Read || rule.effect == Effect::Write) rules.add(rule.effect, rule.path, {rule.reason});
  }
  add(Effect::Read, file.own.read);
  add(Effect::Write, file.own.write);
  for (const auto& [effect, items] : {std::pair{Effect::Protect, file.own.protect}, {Effect::Hide, file.own.hide}}) {
    add(effect, items);
    if (!other_home.empty()) add(effect, at_other_home(items, other_home));
  }
  rules.finish();
  return policy;
}

}  // namespace

std::string CeilingFile::says(const std::string& what) const {
  return fmt::format("the ceiling {}: {}; ask {}", escape_controls(path), what,
                     contact.empty() ? "this machine's administrator" : contact);
}

CeilingFile parse_ceiling(std::string_view text, const std::string& path) {
  Strings keys = profile_keys();
  keys.emplace_back("ceiling");
  const Section top = Section::parse(text, escape_controls(path), keys);
  CeilingFile file;
  file.path = path;
  Profile& own = file.own = read_profile_keys(top, path);
  own.tier = Tier::Ceiling;
  own.hide.insert(own.hide.end(), own.redact.begin(), own.redact.end());
  own.redact.clear();
  if (own.rule_count() > kMaxRules) reject("{}: more than {} rules", escape_controls(path), kMaxRules);
  ProfileStack parents = shipped_stack();
  for (const auto& name : own.extends) {
    if (!shipped_profile(name))
      top.complain("extends", fmt::format("a ceiling extends only shipped profiles, and \"{}\" is none", name));
    parents.add(name);
  }
  file.parents = parents.profiles();
  parse_terms(top, file);
  file.closed = closed_kinds(top, file);
  if (file.is_whole() || top.section("system").has("mach_services")) file.mach_services.emplace();
  for (const Profile& profile : file.mach_services ? as_profiles(file) : std::vector<Profile>{})
    file.mach_services->insert(file.mach_services->end(), profile.mach_services.begin(), profile.mach_services.end());
  return file;
}

int64_t longest_grant(const std::vector<CeilingFile>& files) {
  int64_t longest = INT64_MAX;
  for (const CeilingFile& file : files) {
    if (!file.audit) longest = std::min(longest, file.longest_grant);
  }
  return longest;
}

void limit_duration(Grant& grant, int64_t longest) {
  if (!grant.allows() || longest == INT64_MAX) return;
  grant.expires = std::min(grant.expires == 0 ? INT64_MAX : grant.expires, grant.given + longest);
}

std::shared_ptr<const Bound> compile_bound(const CeilingFile& file, const CompileInputs& inputs,
                                           const CeilingInputs& session) {
  const std::string other_home = is_one_of(session.account_home, {inputs.home, "/"}) ? "" : session.account_home;
  CompileInputs with_own = inputs;
  CeilingInputs needed = session;
  for (const auto& path : {inputs.caches, inputs.clone}) {
    if (path.empty()) continue;
    needed.backend_rules.push_back(with_own.rules.emplace_back(BuiltinRule{Effect::Write, path, "the session's own"}));
  }
  return std::make_shared<const Bound>(Bound{file, compile_allowed(file, with_own, session, other_home),
                                             compile_guarded(file, inputs, needed, other_home)});
}

bool withholds_addon(const CeilingFile& file, const Profile& profile, const Strings& addons) {
  static const std::vector<Profile> kUsual = [] {
    ProfileStack stack = shipped_stack();
    stack.add("default");
    return stack.profiles();
  }();
  const auto has_it = [&](const Strings& names) { return std::count(names.begin(), names.end(), profile.name) > 0; };
  const auto is_it = [&](const Profile& each) { return each.name == profile.name; };
  const auto is_in = [&](const std::vector<Profile>& all) {
    return profile.shipped && std::any_of(all.begin(), all.end(), is_it);
  };
  const bool is_addon = has_it(addons) || (profile.shipped && !profile.project && profile.extends.empty());
  return file.addons && is_addon && !has_it(*file.addons) && !(profile.shipped && has_it(file.secrets)) &&
         !is_in(kUsual) && !is_in(file.parents) && !widenings(profile).empty();
}

std::vector<Excess> withheld_profiles(const CeilingFile& file, const std::vector<Profile>& profiles,
                                      const Strings& addons) {
  std::vector<Excess> found;
  for (const Profile& profile : profiles) {
    if (withholds_addon(file, profile, addons))
      found.push_back({"+" + profile.name, file.says("it does not list this add-on")});
    if (!file.trust && profile.name == ".cordon.json" && !profile.narrows_only() && !widenings(profile).empty())
      found.push_back({profile.name, file.says("trust is false")});
  }
  return found;
}

void lower_profiles(std::vector<Profile>& profiles, const CeilingFile& file, const Strings& addons) {
  Profile most;
  Profile taint;
  taint.name = file.path;
  taint.tier = Tier::UntrustedProject;
  for (const Profile& each : as_profiles(file)) {
    if (each.project) most.project = each.project;
    if (each.home) most.home = each.home;
    taint.taint_by.insert(each.taint_by.begin(), each.taint_by.end());
    taint.taint_suspend.insert(each.taint_suspend.begin(), each.taint_suspend.end());
  }
  const Strings& trusted = file.own.taint_trusted;
  for (Profile& profile : profiles) {
    if (withholds_addon(file, profile, addons)) profile.tier = Tier::UntrustedProject;
    if (profile.project && (profile.project == ProjectMode::Write || most.project == ProjectMode::Read))
      profile.project = most.project;
    if (profile.home) profile.home = std::max(profile.home, most.home);
    std::erase_if(profile.taint_trusted, [&](const std::string& host) {
      return !taint.taint_by.empty() && std::count(trusted.begin(), trusted.end(), host) == 0;
    });
  }
  if (!taint.taint_by.empty() || !taint.taint_suspend.empty()) profiles.push_back(std::move(taint));
}

}  // namespace cordon
