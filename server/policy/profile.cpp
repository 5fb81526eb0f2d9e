#include "policy/profile.hpp"

#include <algorithm>
#include <cctype>

#include "assets/assets.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/document.hpp"
#include "policy/host.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxPatternComponents = 60;
constexpr std::string_view kBaseline = "baseline";

/// A list whose items pass `problem_with`, which returns "" or a complaint.
template <typename Check>
Strings checked_list(const Section& section, const std::string& key, Check problem_with) {
  Strings items = section.list(key);
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string problem = problem_with(items[i]);
    if (!problem.empty()) section.complain(fmt::format("{}[{}]", key, i), fmt::format("\"{}\" {}", items[i], problem));
  }
  return items;
}

std::string problem_with_pattern(const std::string& path) {
  const Strings parts = components(path);
  const bool at_home = within(path, "~") || within(path, "$HOME") || within(path, "${HOME}");
  if (!at_home && (path.starts_with('~') || path.starts_with('$'))) {
    return "starts with a name that is not expanded; use ~/, a full path, or ./ for a file of that name";
  }
  if (path.starts_with('!')) return "is a negation, which profiles do not have; open the file under read or write";
  if (path.starts_with("~\\") || contains(path, ":\\")) return "has backslashes; separate directories with /";
  if (contains(path, "{") && contains(path, ",")) return "has alternatives in { }; write one entry for each";
  const auto wild = std::find_if(parts.begin(), parts.end(), has_wildcard);
  if (std::find(wild, parts.end(), "..") != parts.end()) return "has \"..\" after a wildcard";
  return static_cast<size_t>(parts.end() - wild) > kMaxPatternComponents ? "has too many components" : "";
}

std::string problem_with_path(const std::string& path) {
  if (has_wildcard(path)) return "has a wildcard, which only protect and hide take; name the directory";
  return problem_with_pattern(path);
}

std::string problem_with_host(const std::string& host) {
  return parse_host_pattern(host) ? "" : "is not a host, such as example.com, *.example.com or localhost:5432";
}

std::string problem_with_variable(const std::string& name) {
  return is_variable_pattern(name) ? "" : "is not the name of a variable";
}

std::string problem_with_name(const std::string& name) {
  return is_profile_name(name) ? "" : "is not a profile's name (letters, digits, - and _)";
}

bool has_only(std::string_view text, std::string_view extra) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || extra.find(c) != std::string_view::npos;
  });
}

template <typename Enum>
std::set<Enum> set_of_words(const Section& section, const std::string& key) {
  const auto problem_with = [](const std::string& item) {
    return parse_word<Enum>(item) ? "" : "is not one of " + join(all_words<Enum>(), ", ");
  };
  std::set<Enum> values;
  for (const auto& word : checked_list(section, key, problem_with)) values.insert(parse_word<Enum>(word).value());
  return values;
}

void parse_taint(const Section& taint, Profile& profile) {
  profile.taint_by = set_of_words<TaintSource>(taint, "by");
  profile.taint_trusted = checked_list(taint, "trusted", problem_with_host);
  profile.taint_suspend = set_of_words<Suspended>(taint, "suspend");
}

void parse_system(const Section& top, Profile& profile) {
  const Section limits = top.section("limits", {"memory_mb", "processes", "temp_mb"});
  const auto limit = [&](const char* key) {
    if (limits.number(key) == 0) limits.complain(key, "must be at least 1; leave it out for no limit");
    return limits.number(key).value_or(0);
  };
  profile.limits = {limit("memory_mb"), limit("processes"), limit("temp_mb")};
  Strings keys = all_words<Feature>();
  keys.emplace_back("mach_services");
  const Section system = top.section("system", keys);
  for (const auto& key : system.keys()) {
    if (const auto feature = parse_word<Feature>(key)) profile.features[*feature] = system.flag(key).value();
  }
  profile.mach_services = checked_list(system, "mach_services", [](const std::string& name) {
    return has_only(name, "_.-*") && contains(name, ".") && name.find('*') >= name.size() - 1
               ? ""
               : "is not a service's name, or the start of one and *";
  });
}

}  // namespace

size_t Profile::rule_count() const {
  size_t count = env_set.size() + secrets.size();
  for (const RequestRule& rule : requests) count += rule.hosts.size() + rule.paths.size();
  for (const Strings* list :
       {&read, &write, &layer, &protect, &hide, &net_allow, &net_deny, &sockets, &env_pass, &env_drop, &tools_allow,
        &tools_ask, &tools_deny, &redact, &packages, &taint_trusted, &mach_services}) {
    count += list->size();
  }
  return count;
}

bool is_profile_name(std::string_view name) { return has_only(name, "-_") && name[0] != '-'; }

bool is_variable_name(std::string_view name) { return has_only(name, "_.-"); }

bool is_variable_pattern(std::string_view name) { return has_only(name, "_.-*?"); }

Profile parse_profile(std::string_view text, const std::string& name, const std::string& file) {
  return read_profile_keys(Section::parse(text, file, profile_keys()), name);
}

Strings profile_keys() {
  return {"$schema", "version", "description", "extends", "files",  "network", "sockets",  "env",
          "tools",   "warning", "taint",       "secrets", "limits", "system",  "toolchain"};
}

Profile read_profile_keys(const Section& top, const std::string& name) {
  top.require_version(1);
  top.text("$schema");
  Profile profile;
  profile.name = name;
  profile.description = top.text("description");
  profile.warning = top.text("warning");
  profile.extends = checked_list(top, "extends", problem_with_name);

  const Section files =
      top.section("files", {"project", "home", "read", "write", "layer", "protect", "hide", "redact", "must_protect"});
  profile.project = parse_word<ProjectMode>(files.choice("project", all_words<ProjectMode>()));
  profile.home = parse_word<HomeMode>(files.choice("home", all_words<HomeMode>()));
  // A user's own profile that takes the place of "strict" keeps its promise, unless it says otherwise.
  profile.must_protect = files.flag("must_protect").value_or(name == "strict");
  profile.read = checked_list(files, "read", problem_with_path);
  profile.write = checked_list(files, "write", problem_with_path);
  profile.layer = checked_list(files, "layer", problem_with_path);
  profile.protect = checked_list(files, "protect", problem_with_pattern);
  profile.hide = checked_list(files, "hide", problem_with_pattern);
  profile.redact = checked_list(files, "redact", problem_with_path);

  const Section network =
      top.section("network", {"allow", "deny", "registries", "packages", "publish", "unlisted_fetch", "requests"});
  profile.requests = parse_request_rules(network);
  profile.packages = checked_list(network, "packages", problem_with_host);
  profile.registries = network.flag("registries");
  profile.publish = network.flag("publish");
  profile.unlisted_fetch = network.flag("unlisted_fetch");
  profile.net_allow = checked_list(network, "allow", problem_with_host);
  profile.net_deny = checked_list(network, "deny", problem_with_host);
  profile.sockets = checked_list(top, "sockets", problem_with_path);

  const Section env = top.section("env", {"pass", "drop", "set"});
  profile.env_pass = checked_list(env, "pass", problem_with_variable);
  profile.env_drop = checked_list(env, "drop", problem_with_variable);
  const Section set = env.section("set");
  for (const auto& variable : set.keys()) {
    if (!is_variable_name(variable)) set.complain(variable, "is not the name of a variable");
    profile.env_set[variable] = set.text(variable);
  }

  const Section tools = top.section("tools", {"allow", "ask", "deny", "auto_approve", "confined_files"});
  profile.auto_approve = tools.flag("auto_approve");
  profile.confined_files = tools.flag("confined_files");
  profile.tools_allow = tools.list("allow");
  profile.tools_ask = tools.list("ask");
  profile.tools_deny = tools.list("deny");

  parse_taint(top.section("taint", {"by", "trusted", "suspend"}), profile);
  const Section secrets = top.section("secrets");
  for (const auto& variable : secrets.keys()) profile.secrets.push_back(parse_secret(secrets, variable));
  parse_system(top, profile);
  check_toolchain(top);
  profile.ignored_toolchain = !top.section("toolchain").keys().empty();
  return profile;
}

Strings widenings(const Profile& profile) {
  Strings lines;
  const auto add = [&](std::string_view what, const Strings& items) {
    if (!items.empty()) lines.push_back(fmt::format("{}: {}", what, escape_controls(join(items, ", "))));
  };
  add("extends", profile.extends);
  if (profile.project == ProjectMode::Write) add("project", {word_for(*profile.project)});
  if (profile.home && profile.home != HomeMode::Empty) add("home", {word_for(*profile.home)});
  add("read", profile.read);
  add("write", profile.write);
  add("layer", profile.layer);
  add("network", profile.net_allow);
  if (profile.registries == true) add("network", {"your package registries"});
  if (profile.publish == true) add("network", {"servers appear on the host's loopback"});
  if (profile.unlisted_fetch == true) add("network", {"fetch tools may reach any public host"});
  add("sockets", profile.sockets);
  add("pass variables", profile.env_pass);
  for (const auto& [name, value] : profile.env_set) add("set variable", {fmt::format("{}={}", name, value)});
  add("allow tools", profile.tools_allow);
  add("network", profile.packages);
  add("show without credentials", profile.redact);
  if (profile.auto_approve == true) add("tools", {"confined calls run without a prompt"});
  if (profile.confined_files == false) add("tools", {"the host's file tools work in the project"});
  add("trusted hosts", profile.taint_trusted);
  for (const auto& [feature, on] : profile.features) add("system", on ? Strings{word_for(feature)} : Strings{});
  add("macOS services", profile.mach_services);
  return lines;
}

Strings shipped_profile_names() {
  constexpr std::string_view kSuffix = ".json";
  Strings names;
  for (const auto& [file, text] : shipped_files()) {
    if (file.ends_with(kSuffix) && !contains(file, "/")) names.push_back(file.substr(0, file.size() - kSuffix.size()));
  }
  std::erase(names, kBaseline);
  return names;
}

std::optional<Profile> shipped_profile(const std::string& name) {
  const auto found = shipped_files().find(name + ".json");
  if (found == shipped_files().end()) return std::nullopt;
  // Each policy is made of a dozen.
  static thread_local std::map<std::string, Profile> parsed;
  if (const auto known = parsed.find(name); known != parsed.end()) return known->second;
  Profile profile = parse_profile(found->second, name, "the shipped profile " + name);
  profile.ignored_toolchain = false;
  profile.shipped = true;
  if (name == kBaseline) profile.tier = Tier::Baseline;
  return parsed[name] = std::move(profile);
}

ProfileStack::ProfileStack(ProfileLookup lookup, Strings known)
    : lookup_(std::move(lookup)),
      known_(std::move(known)),
      profiles_{shipped_profile(std::string(kBaseline)).value()} {}

void ProfileStack::add(const std::string& name) { add_named(name, {}, Tier::Profile); }

void ProfileStack::add(const Profile& profile) { add_after_parents(profile, {""}); }

void ProfileStack::add_named(const std::string& name, Strings chain, Tier tier) {
  if (name == kBaseline) return;
  // A user's profile that has the name of a shipped one reaches that one by extending its own name.
  const bool in_chain = std::count(chain.begin(), chain.end(), name) > 0;
  auto profile = in_chain ? std::nullopt : lookup_(name);
  const std::string identity = profile ? name : "shipped " + name;
  if (!profile) profile = shipped_profile(name);
  if (!profile && in_chain) reject("profiles extend each other in a circle: {} -> {}", join(chain, " -> "), name);
  if (!profile) reject(R"(there is no profile "{}"; did you mean "{}"?)", escape_controls(name), nearest(name, known_));
  if (std::count(added_.begin(), added_.end(), identity) > 0) return;
  profile->tier = tier;
  chain.push_back(identity);
  add_after_parents(*profile, chain);
  added_.push_back(identity);
}

void ProfileStack::add_after_parents(const Profile& profile, const Strings& chain) {
  if (chain.size() > kMaxExtendsDepth + 1) {
    reject("profile \"{}\": more than {} levels of extends", profile.name, kMaxExtendsDepth);
  }
  for (const auto& parent : profile.extends) add_named(parent, chain, profile.tier);
  rules_ += profile.rule_count();
  if (rules_ > kMaxRules) reject("profile \"{}\": more than {} rules in all", profile.name, kMaxRules);
  profiles_.push_back(profile);
}

}  // namespace cordon
