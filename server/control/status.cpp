#include <algorithm>

#include "changes/held.hpp"
#include "changes/undo/history.hpp"
#include "control/live.hpp"
#include "control/review.hpp"
#include "control/target.hpp"
#include "control/verbs.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"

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

Strings runs_outside(const Record& record, const Policy& policy) {
  Strings lines = record.unconfined;
  for (const auto& entry : record.search_path) {
    const std::string path = resolve(absolute(entry, record.project, record.home)).path;
    if (Walk::to(policy, path).view() != View::Writable) continue;
    lines.push_back(
        fmt::format("programs in {}: it is on your PATH, and the agent can write there", shown(policy, path)));
  }
  return lines;
}

Strings pattern_limits(const Policy& policy, const std::string& backend) {
  Strings patterns;
  for (const FileRule& rule : policy.files) {
    const std::string text = join(rule.pattern, "/");
    if (rule.effect == Effect::Hide && !text.empty() && Walk::to(policy, rule.path).view() == View::Writable)
      add_once(patterns, text);
  }
  if (patterns.empty() || backend == "seatbelt") return {};
  return {fmt::format("the patterns {} match only files that exist; a new one is hidden a moment after it appears",
                      inert(join(patterns, ", ")))};
}

Json held_changes(const Session& session) {
  Json held = Json::array();
  for (const HeldName& name : held_names(session.file("held")))
    held.push_back({{"path", inert(name.path)}, {"kept_at", name.content()}});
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

Reply show_status(const Session& session, bool one_line) {
  const LiveSession live(session);
  const Record& record = live.record;
  const std::string obstacle = text_of(live.status, "obstacle");
  LoadedPolicy loaded;
  try {
    loaded = live.policy();
  } catch (const Error&) {
    // It is the obstacle.
  }
  const Policy* policy = loaded.policy.get();
  Json gaps = live.status.at("gaps");
  for (const auto& text : policy == nullptr ? Strings{} : pattern_limits(*policy, record.backend))
    gaps.push_back({{"id", "patterns"}, {"text", text}});
  if (policy != nullptr && !policy->no_home_layer.empty()) {
    gaps.push_back({{"id", "home-layer"},
                    {"text", fmt::format("the home is read-only, and tools have private caches in {} ({})",
                                         shown(*policy, policy->caches), policy->no_home_layer)}});
  }
  Json json{{"session", session.id()},
            {"host", record.host},
            {"project", record.project},
            {"backend", record.backend},
            {"mechanisms", live.status.at("summary")},
            {"profile", record.profile},
            {"addons", record.addons},
            {"blocked", obstacle.empty() ? Json() : Json(obstacle)},
            {"writable", policy == nullptr ? Strings{} : writable_places(*policy)},
            {"layers", policy == nullptr ? Strings{} : policy->layers},
            {"changes_held", may_hold_changes(session, record.home)},
            {"checkpoints", list_checkpoints(session, record.project).size()},
            {"hosts", policy == nullptr ? Strings{} : allowed_hosts(*policy)},
            {"ports", live.status.at("ports")},
            {"grants", Json::array()},
            {"jobs", live.status.at("jobs")},
            {"held", held_changes(session)},
            {"unconfined", policy == nullptr ? record.unconfined : runs_outside(record, *policy)},
            {"gaps", gaps},
            {"warnings", loaded.warnings}};
  for (const Grant& grant : loaded.grants) json["grants"].push_back(grant_json(grant));

  if (one_line) {
    std::string line = "cordon: " + record.profile_text();
    if (record.backend == "landlock") line += ", Landlock only";
    if (!loaded.grants.empty())
      line += fmt::format(", {} grant{}", loaded.grants.size(), loaded.grants.size() == 1 ? "" : "s");
    if (json["changes_held"] == true) line += ", changes held";
    return {obstacle.empty() ? line : line + ", BLOCKED", json};
  }
  const auto path = [&](const Json& each) { return inert(abbreviate(each.get<std::string>(), record.home)); };
  const auto plain = [](const Json& each) { return each.get<std::string>(); };
  Table table;
  if (!obstacle.empty()) table.add("BLOCKED", {obstacle});
  table.add("project", {path(json["project"])});
  table.add("backend", {record.backend + ": " + text_of(json, "mechanisms")});
  table.add("profile", {record.profile_text()});
  table.add("writable", json["writable"], path);
  table.add("layers", json["layers"], path);
  table.add("network", json["hosts"].empty() ? Strings{"closed"} : wrapped(json["hosts"].get<Strings>()));
  table.add("servers", json["ports"], [](const Json& each) {
    const std::string address = fmt::format("localhost:{}", each.at("host_port").get<int>());
    return each.at("port") == each.at("host_port")
               ? address
               : fmt::format("{} (port {} inside)", address, each.at("port").get<int>());
  });
  table.add("grants", loaded.grants, [&](const Grant& grant) {
    return (grant.allow ? "allow " : "deny ") + describe_grant(grant, record.home);
  });
  if (loaded.grants.empty()) table.add("grants", {"none"});
  table.add("jobs", json["jobs"], [](const Json& job) {
    return fmt::format("{} {}", job.at("pid").get<int>(), text_of(job, "command").substr(0, 90));
  });
  table.add("held", json["held"], [&](const Json& held) { return path(held.at("path")); });
  if (json["changes_held"] == true) table.add("changes", {"some are held; /cordon:diff shows them"});
  if (json["checkpoints"] > 0)
    table.add("undo", {counted(json["checkpoints"].get<size_t>(), "checkpoint") + "; /cordon:undo --list shows them"});
  table.add("unconfined", json["unconfined"], plain);
  table.add("limits", gaps, [](const Json& gap) { return text_of(gap, "text"); });
  table.add("warnings", loaded.warnings);
  return {"Session " + session.id() + table.text(), json};
}

}  // namespace cordon
