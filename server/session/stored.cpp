#include "session/stored.hpp"

#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

/// Format 1 has this one of the main registries under a key of its own.
constexpr const char* kFirstMainRegistry = "npm_config_registry";

struct StoredGrant {
  std::string id;
  bool allow = false;
  AccessKind kind = {};
  std::string target;
  int64_t given = 0;
  int64_t expires = 0;
  bool once = false;
  bool saved = false;
  CORDON_FIELDS(id, allow, kind, target, given, expires, once, saved)
};

enum class Presence { Always, SinceLater };

template <typename State, typename Visit>
void visit_keys(State& record, Visit visit) {
  visit("project", record.project, Presence::Always);
  visit("home", record.home, Presence::Always);
  visit("config", record.config, Presence::Always);
  visit("profile", record.profile, Presence::Always);
  visit("addons", record.addons, Presence::Always);
  visit("added_roots", record.added_roots, Presence::Always);
  visit("worktree_parents", record.worktree_parents, Presence::Always);
  visit("placeholders", record.placeholders, Presence::Always);
  visit("git_directories", record.git_directories, Presence::Always);
  visit("repositories", record.repositories, Presence::Always);
  visit("user_environment", record.user_environment, Presence::Always);
  visit("registries_known", record.registries_known, Presence::Always);
  visit("registries", record.registries, Presence::Always);
  visit("rules", record.rules, Presence::Always);
  visit("search_path", record.search_path, Presence::Always);
  visit("unconfined", record.unconfined, Presence::Always);
  visit("backend", record.backend, Presence::Always);
  visit("temp", record.temp, Presence::Always);
  visit("backend_rules", record.backend_rules, Presence::Always);
  visit("owners", record.owners, Presence::Always);
  visit("stopped", record.stopped, Presence::Always);
  visit("single_use", record.single_use, Presence::Always);
  visit("self_test", record.scratch, Presence::Always);
  visit("failed_layers", record.failed_layers, Presence::SinceLater);
  visit("caches", record.caches, Presence::SinceLater);
  visit("tainted_since", record.tainted_since, Presence::SinceLater);
  visit("taint_cause", record.taint_cause, Presence::SinceLater);
  visit("main_registries", record.main_registries, Presence::SinceLater);
  visit("checkouts", record.checkouts, Presence::SinceLater);
  visit("host_settings", record.host_settings, Presence::SinceLater);
  visit("agent_gaps", record.agent_gaps, Presence::SinceLater);
  visit("clone", record.clone, Presence::SinceLater);
  visit("headless", record.headless, Presence::SinceLater);
  visit("trial", record.trial, Presence::SinceLater);
}

}  // namespace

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

Json json_of_grants(const std::vector<Grant>& grants) {
  Json list = Json::array();
  for (const Grant& grant : grants) {
    list.push_back(json_of(StoredGrant{grant.id, grant.allows(), kind_of(grant.access), target_of(grant.access),
                                       grant.given, grant.expires, grant.once, grant.saved}));
  }
  return list;
}

std::vector<Grant> grants_from(const Json& json) {
  std::vector<StoredGrant> stored;
  read_json(json, stored);
  std::vector<Grant> grants;
  for (const StoredGrant& each : stored) {
    grants.push_back({each.id, each.allow ? Decision::Allow : Decision::Deny, make_access(each.kind, each.target),
                      each.given, each.expires, each.once, each.saved});
  }
  return grants;
}

Json json_of_state(const SessionState& record) {
  Json json;
  visit_keys(record, [&](const char* key, const auto& value, Presence) { json[key] = json_of(value); });
  json["host"] = record.starter_name();
  json["grants"] = json_of_grants(record.grants);
  json["npm_registry"] = text_of(json["main_registries"], kFirstMainRegistry);
  return json;
}

SessionState state_from(const Json& json) {
  SessionState record;
  visit_keys(record, [&](const char* key, auto& value, Presence presence) {
    if (presence == Presence::Always || json.contains(key)) read_json(json.at(key), value);
  });
  record.grants = grants_from(json.at("grants"));
  if (const std::string url = text_of(json, "npm_registry"); !url.empty())
    record.main_registries[kFirstMainRegistry] = url;
  const auto name = json.at("host").get<std::string>();
  for (const Starter starter : {Starter::Run, Starter::Mcp, Starter::McpWrap}) {
    record.starter = starter;
    if (record.starter_name() == name) return record;
  }
  record.starter = Starter::Agent;
  record.agent = name;
  return record;
}

}  // namespace cordon
