#include "session/state.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {

// An unknown word reads as the first entry, which is the strictest.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
NLOHMANN_JSON_SERIALIZE_ENUM(Effect, {{Effect::Hide, "hide"},
                                      {Effect::Protect, "protect"},
                                      {Effect::Read, "read"},
                                      {Effect::Write, "write"},
                                      {Effect::Private, "private"},
                                      {Effect::Layer, "layer"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuiltinRule, effect, path, reason, pattern, locked, tools_only, for_host)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Owner, pid, started)

namespace {

template <typename G, typename Visit>
void grant_fields(G& grant, Visit visit) {
  visit("id", grant.id);
  visit("allow", grant.allow);
  visit("kind", grant.kind);
  visit("target", grant.target);
  visit("given", grant.given);
  visit("expires", grant.expires);
  visit("once", grant.once);
  visit("saved", grant.saved);
}

template <typename R, typename Visit>
void record_fields(R& record, Visit visit) {
  visit("host", record.host);
  visit("project", record.project);
  visit("home", record.home);
  visit("config", record.config);
  visit("profile", record.profile);
  visit("addons", record.addons);
  visit("grants", record.grants);
  visit("added_roots", record.added_roots);
  visit("worktree_parents", record.worktree_parents);
  visit("placeholders", record.placeholders);
  visit("git_directories", record.git_directories);
  visit("repositories", record.repositories);
  visit("user_environment", record.user_environment);
  visit("registries_known", record.registries_known);
  visit("registries", record.registries);
  visit("npm_registry", record.npm_registry);
  visit("rules", record.rules);
  visit("search_path", record.search_path);
  visit("unconfined", record.unconfined);
  visit("backend", record.backend);
  visit("temp", record.temp);
  visit("backend_rules", record.backend_rules);
  visit("owners", record.owners);
  visit("stopped", record.stopped);
  visit("single_use", record.single_use);
  visit("self_test", record.self_test);
}

/// These are missing from records of earlier releases.
template <typename R, typename Visit>
void optional_record_fields(R& record, Visit visit) {
  visit("failed_layers", record.failed_layers);
  visit("caches", record.caches);
  visit("tainted_since", record.tainted_since);
  visit("taint_cause", record.taint_cause);
}

}  // namespace

void to_json(Json& json, const Grant& grant) {
  grant_fields(grant, [&](const char* key, const auto& value) { json[key] = value; });
}

void from_json(const Json& json, Grant& grant) {
  grant_fields(grant, [&](const char* key, auto& value) { json.at(key).get_to(value); });
}

void to_json(Json& json, const SessionState& record) {
  const auto write = [&](const char* key, const auto& value) { json[key] = value; };
  record_fields(record, write);
  optional_record_fields(record, write);
}

void from_json(const Json& json, SessionState& record) {
  record_fields(record, [&](const char* key, auto& value) { json.at(key).get_to(value); });
  optional_record_fields(record, [&](const char* key, auto& value) { value = json.value(key, value); });
}

Owner Owner::of(int pid) { return {pid, process_info(pid).value_or(ProcessInfo{}).started}; }

bool Owner::alive() const {
  const auto info = process_info(pid);
  return info && info->started == started;
}

std::string SessionState::profile_text() const {
  std::string text = abbreviate(profile, home);
  for (const auto& addon : addons) text += " +" + addon;
  return escape_controls(text);
}

void SessionState::add_rule(const BuiltinRule& rule) { add_once(rules, rule); }

std::string SessionState::user_variable(const std::string& name) const {
  const auto found = user_environment.find(name);
  return found == user_environment.end() ? "" : found->second;
}

Json read_stored(const std::string& path, const std::string& fix) {
  const auto text = read_file(path, 16 * kMaxDocument);
  if (!text) return nullptr;
  Json content = parse_json(*text);
  const Json& version = member(content, "version");
  if (!version.is_number_integer()) fail("{} is damaged; {}", path, fix);
  if (version != kStateVersion) fail("{} was written by a newer Cordon; upgrade, or {}", path, fix);
  return content;
}

void write_stored(const std::string& path, Json content) {
  content["version"] = kStateVersion;
  make_directories(parent_of(path));
  try {
    replace_file(path, content.dump(1) + "\n");
  } catch (const Json::type_error&) {
    reject("cannot store a name that is not valid UTF-8; rename the file or directory");
  }
}

}  // namespace cordon
