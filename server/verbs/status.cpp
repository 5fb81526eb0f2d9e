#include <algorithm>

#include "guard/own_version.hpp"
#include "guard/quarantine.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "policy/objections.hpp"
#include "session/requests.hpp"
#include "session/risk.hpp"
#include "verbs/review.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/status_text.hpp"
#include "verbs/target.hpp"
#include "verbs/verbs.hpp"
#include "workspace/review/private_home.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {
namespace {

Strings writable_places(const Policy& policy) {
  Strings places;
  for (const auto& path : policy.boundaries) {
    if (Walk::to(policy, path).view() == View::Writable) places.push_back(path);
  }
  return places;
}

Strings runs_outside(const SessionState& record, const Policy& policy) {
  Strings lines = record.unconfined;
  for (const auto& entry : record.search_path) {
    const std::string path = resolve(absolute(entry, record.project, record.home)).path;
    if (Walk::to(policy, path).view() != View::Writable) continue;
    lines.push_back(
        fmt::format("programs in {}: it is on your PATH, and the agent can write there", display_path(policy, path)));
  }
  return lines;
}

/// What the policy asks for and this backend cannot give.
std::vector<Gap> unserved(const Policy& policy, const SessionSnapshot& live) {
  const Capabilities can = live.capabilities();
  std::vector<Gap> gaps;
  Strings patterns;
  for (const FileRule& rule : policy.files) {
    if (rule.effect == Effect::Hide && !rule.pattern.empty() && Walk::to(policy, rule.path).view() == View::Writable)
      add_once(patterns, join(rule.pattern, "/"));
  }
  if (!patterns.empty() && !can.guards_new_names) {
    gaps.push_back(
        {GapId::Patterns,
         fmt::format("the patterns {} match only files that exist; a new one is hidden a moment after it appears",
                     escape_controls(join(patterns, ", ")))});
  }
  if (!policy.no_home_layer.empty()) {
    const bool has_own = !private_home_of(policy, can).empty();
    gaps.push_back({GapId::HomeLayer, fmt::format("the home is read-only, and tools have private caches{} in {} ({})",
                                                  has_own ? " and a private $HOME" : "",
                                                  display_path(policy, policy.caches), policy.no_home_layer)});
  }
  const auto add = [&](const char* text) { gaps.push_back({GapId::Feature, text}); };
  if (const std::string why = objection_to_containers(policy, can); !why.empty()) add(why.c_str());
  if (std::any_of(live.status.containers.begin(), live.status.containers.end(),
                  [](auto& each) { return !each.mounts.empty(); }))
    add("containers get no file events for changes from outside, and share no file locks with you or with commands");
  if (policy.wants_clone)
    add("commands work in a clone of the project, and a path that names the real project does not lead there");
  if (policy.features.contains(Feature::NestedSandboxes) && !can.nests)
    add("sandboxes do not nest on this backend, so Chromium needs --no-sandbox");
  if (policy.features.contains(Feature::SshAgent) &&
      (live.status.has_gap(GapId::OwnSockets) || live.record.user_variable("SSH_AUTH_SOCK").empty()))
    add("there is no ssh agent: it needs Unix sockets, and SSH_AUTH_SOCK set when the session begins");
  if (policy.features.contains(Feature::GpgAgent) && live.status.has_gap(GapId::OwnSockets))
    add("there is no GnuPG agent: it needs Unix sockets");
  if (policy.taint.suspend.contains(Suspended::Sockets) && !can.updates_running_jobs)
    add("a job that is running when the session is tainted keeps its sockets");
  const auto is_on = [&](const auto& secret) { return judge_secret(policy, secret.first).allowed(); };
  if (!can.sets_trusted_authorities && std::any_of(policy.secrets.begin(), policy.secrets.end(), is_on))
    add("programs that verify certificates through macOS, as gh does, cannot reach a secret's hosts");
  const auto is_on_loopback = [&](const auto& secret) {
    const auto& hosts = secret.second.hosts;
    return is_on(secret) &&
           std::any_of(hosts.begin(), hosts.end(), [](const auto& each) { return is_localhost(each.host); });
  };
  if (can.network == NetworkSupport::SharedLoopback &&
      std::any_of(policy.secrets.begin(), policy.secrets.end(), is_on_loopback))
    add("a secret reaches a host on loopback only from a command that unsets NO_PROXY and no_proxy");
  const std::vector<HostPattern> ruled = hosts_with_request_rules(policy);
  if (can.network == NetworkSupport::SharedLoopback &&
      std::any_of(ruled.begin(), ruled.end(), [](const HostPattern& each) { return is_localhost(each.host); }))
    add("a host on loopback that has rules for requests is reached only by a command that unsets NO_PROXY and "
        "no_proxy");
  if (!ruled.empty() && policy.features.contains(Feature::Containers))
    add("containers cannot reach a host that has rules for requests, because they do not trust the session's "
        "authority");
  return gaps;
}

Json waiting_requests(const SessionDir& session, const SessionState& record, const Policy& policy) {
  Json waiting = Json::array();
  for (const Request& request : load_requests(session)) {
    if (request.state != Request::State::Waiting || ceiling_on_grant(policy, request.access)) continue;
    const std::string risk = Risks(policy, record).of(request.access);
    waiting.push_back({{"number", request.number},
                       {"kind", word_for(kind_of(request.access))},
                       {"target", target_of(request.access)},
                       {"text", request.text(policy.home)},
                       {"reason", request.reason},
                       {"risk", risk.empty() ? Json() : Json(risk)}});
  }
  return waiting;
}

/// The latest few that no grant has lifted, and that the human has not turned down.
Json open_refusals(const SessionDir& session, const Policy& policy) {
  constexpr size_t kLatest = 5;
  Json open = Json::array();
  const std::vector<Request> all = load_requests(session);
  for (auto request = all.rbegin(); request != all.rend() && open.size() < kLatest; ++request) {
    const Access& access = request->access;
    if (request->state != Request::State::Refused || ceiling_on_grant(policy, access) ||
        (is<PassVariable>(access) ? judge_variable(policy, target_of(access), ValueKind::Credential)
                                  : judge_on_disk(policy, access))
            .allowed())
      continue;
    open.insert(open.begin(), Json{{"number", request->number},
                                   {"kind", word_for(kind_of(access))},
                                   {"target", target_of(access)},
                                   {"text", request->text(policy.home)}});
  }
  return open;
}

Json secrets_of(const Policy& policy) {
  Json secrets = Json::array();
  for (const auto& [name, secret] : policy.secrets) {
    Strings hosts;
    for (const HostPattern& host : secret.hosts) hosts.push_back(host.text());
    secrets.push_back({{"name", name}, {"hosts", hosts}, {"on", judge_secret(policy, name).allowed()}});
  }
  return secrets;
}

Json ceiling_of(const Policy& policy) {
  Json files = Json::array();
  for (const auto& bound : policy.audited ? policy.audited->ceiling : policy.ceiling) {
    const CeilingFile& file = bound->file;
    files.push_back({{"file", escape_controls(file.path)},
                     {"audit", file.audit},
                     {"contact", file.contact.empty() ? Json() : Json(file.contact)}});
  }
  return files;
}

Json held_changes(const SessionDir& session) {
  Json held = Json::array();
  for (const QuarantineEntry& name : quarantine_entries(session.file("held")))
    held.push_back({{"path", escape_controls(name.path)}, {"kept_at", name.content()}});
  for (const OwnVersion& version : OwnVersion::all(session)) {
    if (!version.differences().empty())
      held.push_back({{"path", escape_controls(version.place())}, {"kept_at", version.own_of(version.place())}});
  }
  return held;
}

}  // namespace

Reply show_status(const SessionDir& session, StatusForm form) {
  const SessionSnapshot live(session, SessionSnapshot::Ended::Shown);
  const SessionState& record = live.record;
  const std::string& obstacle = live.status.obstacle;
  LoadedPolicy loaded;
  try {
    loaded = live.policy();
  } catch (const Error&) {
    // It is the obstacle.
  }
  const Policy* policy = loaded.policy.get();
  std::vector<Gap> gaps = live.status.gaps;
  for (Gap& gap : policy == nullptr || live.ended ? std::vector<Gap>() : unserved(*policy, live))
    gaps.push_back(std::move(gap));
  for (const auto& text : record.agent_gaps) gaps.push_back({GapId::Agent, text});
  Json json{{"session", session.id()},
            {"ended", live.ended},
            {"requests", policy == nullptr ? Json::array() : waiting_requests(session, record, *policy)},
            {"refusals", policy == nullptr ? Json::array() : open_refusals(session, *policy)},
            {"dropped", policy == nullptr ? Strings{} : dropped_variables(live, *policy)},
            {"secrets", policy == nullptr ? Json::array() : secrets_of(*policy)},
            {"tainted",
             policy == nullptr || policy->taint.cause.empty() ? Json() : Json(escape_controls(policy->taint.cause))},
            {"ceiling", policy == nullptr ? Json::array() : ceiling_of(*policy)},
            {"held_back", policy == nullptr ? Json::array() : json_of(excess_of(loaded))},
            {"limits", json_of(live.status.limits)},
            {"host", record.starter_name()},
            {"project", record.project},
            {"backend", record.backend},
            {"mechanisms", live.status.mechanisms},
            {"profile", record.profile},
            {"addons", record.addons},
            {"blocked", obstacle.empty() ? Json() : Json(obstacle)},
            {"writable", policy == nullptr ? Strings{} : writable_places(*policy)},
            {"layers", policy == nullptr ? Strings{} : policy->layers},
            {"changes_held", may_hold_changes(session, record.home)},
            {"checkpoints", list_checkpoints(session, record.project).size()},
            {"hosts", policy == nullptr ? Strings{} : allowed_hosts(*policy)},
            {"ports", Json::array()},
            {"grants", Json::array()},
            {"jobs", jobs_json(live.status.jobs)},
            {"containers", json_of(live.status.containers)},
            {"held", held_changes(session)},
            {"unconfined", policy == nullptr ? record.unconfined : runs_outside(record, *policy)},
            {"gaps", json_of(gaps)},
            {"warnings", loaded.warnings}};
  for (const Grant& grant : loaded.grants) json["grants"].push_back(json_of(grant_event(grant, record.home)));
  for (const auto& [inside, outside] : live.status.ports)
    json["ports"].push_back({{"port", inside}, {"host_port", outside}});

  return {form == StatusForm::OneLine ? status_line(json, live) : status_table(json, session, live, loaded), json};
}

}  // namespace cordon
