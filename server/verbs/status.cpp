#include <algorithm>

#include "guard/own_version.hpp"
#include "guard/quarantine.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "session/requests.hpp"
#include "session/risk.hpp"
#include "verbs/review.hpp"
#include "verbs/snapshot.hpp"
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

Strings wrapped(const Strings& words) {
  constexpr size_t kWidth = 90;
  Strings lines;
  for (const auto& word : words) {
    if (lines.empty() || lines.back().size() + word.size() > kWidth) {
      lines.push_back(word);
    } else {
      lines.back() += "  " + word;
    }
  }
  return lines;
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
  if (policy.wants_clone)
    add("commands work in a clone of the project, and a path that names the real project does not lead there");
  if (policy.features.contains(Feature::NestedSandboxes) && !can.nests)
    add("sandboxes do not nest on this backend, so Chromium needs --no-sandbox");
  if (policy.features.contains(Feature::SshAgent) &&
      (live.status.has_gap(GapId::OwnSockets) || live.record.user_variable("SSH_AUTH_SOCK").empty()))
    add("there is no ssh agent: it needs Unix sockets, and SSH_AUTH_SOCK set when the session begins");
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
  return gaps;
}

Json waiting_requests(const SessionDir& session, const SessionState& record, const Policy& policy) {
  Json waiting = Json::array();
  for (const Request& request : load_requests(session)) {
    if (request.state != Request::State::Waiting) continue;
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

Json secrets_of(const Policy& policy) {
  Json secrets = Json::array();
  for (const auto& [name, secret] : policy.secrets) {
    Strings hosts;
    for (const HostPattern& host : secret.hosts) hosts.push_back(host.text());
    secrets.push_back({{"name", name}, {"hosts", hosts}, {"on", judge_secret(policy, name).allowed()}});
  }
  return secrets;
}

std::string describe_limit(const LimitStatus& limit) {
  const char* how = limit.by == Enforcer::Cgroup       ? "for the whole session, by cgroup v2"
                    : limit.by == Enforcer::Watching   ? "by watching, and stopping the jobs"
                    : limit.by == Enforcer::Nothing    ? "NOT enforced on this backend"
                    : limit.limit == LimitKind::Memory ? "for each process, by rlimit"
                                                       : "by rlimit";
  return fmt::format("{} {}, {}", word_for(limit.limit), limit.value, how);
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

class Table {
 public:
  void add(std::string_view label, const Strings& lines) {
    constexpr size_t kShown = 12;
    for (size_t i = 0; i < std::min(lines.size(), kShown); ++i)
      text_ += fmt::format("\n  {:<11}{}", i == 0 ? label : "", lines[i]);
    if (lines.size() > kShown)
      text_ += fmt::format("\n  {:<11}and {} more (--json lists all)", "", lines.size() - kShown);
  }

  template <typename Items, typename Describe>
  void add(std::string_view label, const Items& items, Describe describe) {
    Strings lines;
    for (const auto& item : items) lines.push_back(describe(item));
    add(label, lines);
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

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
            {"secrets", policy == nullptr ? Json::array() : secrets_of(*policy)},
            {"tainted",
             policy == nullptr || policy->taint.cause.empty() ? Json() : Json(escape_controls(policy->taint.cause))},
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
            {"held", held_changes(session)},
            {"unconfined", policy == nullptr ? record.unconfined : runs_outside(record, *policy)},
            {"gaps", json_of(gaps)},
            {"warnings", loaded.warnings}};
  for (const Grant& grant : loaded.grants) json["grants"].push_back(json_of(grant_event(grant, record.home)));
  for (const auto& [inside, outside] : live.status.ports)
    json["ports"].push_back({{"port", inside}, {"host_port", outside}});

  if (form == StatusForm::OneLine) {
    std::string line = "cordon: " + record.profile_text();
    if (live.status.has_gap(GapId::ProtectedFiles)) line += ", Landlock only";
    if (!loaded.grants.empty())
      line += fmt::format(", {} grant{}", loaded.grants.size(), loaded.grants.size() == 1 ? "" : "s");
    if (!json["requests"].empty()) line += ", " + counted(json["requests"].size(), "request");
    if (!json["tainted"].is_null()) line += ", TAINTED";
    if (json["changes_held"] == true) line += ", changes held";
    if (live.ended) line += ", ended";
    return {obstacle.empty() ? line : line + ", BLOCKED", json};
  }
  const auto path = [&](const Json& each) { return escape_controls(abbreviate(each.get<std::string>(), record.home)); };
  const auto plain = [](const Json& each) { return each.get<std::string>(); };
  Table table;
  if (live.ended) table.add("ENDED", {"it was last active at " + local_moment(session.last_active())});
  if (!obstacle.empty()) table.add("BLOCKED", {obstacle});
  if (!json["tainted"].is_null())
    table.add("TAINTED", {"by " + text_of(json, "tainted") + "; /cordon:untaint restores what is suspended"});
  table.add("requests", json["requests"], [](const Json& each) {
    return fmt::format("/cordon:allow {} for {}, because {}{}", to_text(each.at("number")), text_of(each, "text"),
                       to_text(each.at("reason")),
                       each.at("risk").is_null() ? "" : "\n             WARNING: " + text_of(each, "risk"));
  });
  table.add("project", {path(json["project"])});
  table.add("backend", {record.backend + (live.ended ? "" : ": " + live.status.mechanisms)});
  table.add("profile", {record.profile_text()});
  table.add("writable", json["writable"], path);
  table.add("layers", json["layers"], path);
  table.add("network", json["hosts"].empty() ? Strings{"closed"} : wrapped(json["hosts"].get<Strings>()));
  table.add("servers", live.status.ports, [](const auto& each) {
    const auto [inside, outside] = each;
    return fmt::format("localhost:{}", outside) + (inside == outside ? "" : fmt::format(" (port {} inside)", inside));
  });
  table.add("grants", loaded.grants,
            [&](const Grant& grant) { return word_for(grant.decision) + " " + describe_grant(grant, record.home); });
  if (loaded.grants.empty()) table.add("grants", {"none"});
  table.add("secrets", json["secrets"], [](const Json& each) {
    return fmt::format("{} is {}, for {}", text_of(each, "name"), each.at("on") == true ? "on" : "off",
                       join(each.at("hosts").get<Strings>(), ", "));
  });
  table.add("caps", live.status.limits, describe_limit);
  table.add("jobs", live.status.jobs,
            [](const JobStatus& job) { return fmt::format("{} {}", job.pid, job.command.substr(0, 90)); });
  table.add("held", json["held"], [&](const Json& held) { return path(held.at("path")); });
  if (json["changes_held"] == true) table.add("changes", {"some are held; /cordon:diff shows them"});
  if (json["checkpoints"] > 0)
    table.add("undo", {counted(json["checkpoints"].get<size_t>(), "checkpoint") + "; /cordon:undo --list shows them"});
  table.add("unconfined", json["unconfined"], plain);
  table.add("limits", gaps, [](const Gap& gap) { return gap.text; });
  table.add("warnings", loaded.warnings);
  return {"Session " + session.id() + table.text(), json};
}

}  // namespace cordon
