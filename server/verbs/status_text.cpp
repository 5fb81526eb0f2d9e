#include "verbs/status_text.hpp"

#include <set>

#include "os/path.hpp"
#include "os/time_text.hpp"
#include "verbs/review.hpp"
#include "verbs/target.hpp"

namespace cordon {
namespace {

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

std::string describe_limit(const LimitStatus& limit) {
  const char* how = limit.by == Enforcer::Cgroup       ? "for the whole session, by cgroup v2"
                    : limit.by == Enforcer::Watching   ? "by watching, and stopping the jobs"
                    : limit.by == Enforcer::Nothing    ? "NOT enforced on this backend"
                    : limit.limit == LimitKind::Memory ? "for each process, by rlimit"
                                                       : "by rlimit";
  return fmt::format("{} {}, {}", word_for(limit.limit), limit.value, how);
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

  void add_gap() { text_ += "\n"; }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// The hosts that the human has added are named, and the dozens that come with the profile are counted.
Strings describe_network(const Json& status, const Policy* policy) {
  std::set<std::string> usual;
  for (const char* name : {"default", "github"}) {
    const Strings hosts = shipped_profile(name).value().net_allow;
    usual.insert(hosts.begin(), hosts.end());
  }
  for (const NetRule& rule : policy == nullptr ? std::vector<NetRule>{} : policy->net) {
    if (rule.registry) usual.insert(rule.pattern.text());
  }
  Strings own = status.at("hosts").get<Strings>();
  const size_t folded = std::erase_if(own, [&](const std::string& host) { return usual.contains(host); });
  Strings lines = wrapped(own);
  if (folded > 0) lines.emplace_back("the usual package registries and code hosts (--json lists them)");
  return lines.empty() ? Strings{"closed"} : lines;
}

void add_what_waits(Table& table, const Json& status) {
  table.add("requests", status.at("requests"), [](const Json& each) {
    return fmt::format("/cordon:allow {} for {}, because {}{}", to_text(each.at("number")), text_of(each, "text"),
                       to_text(each.at("reason")),
                       each.at("risk").is_null() ? "" : "\n             WARNING: " + text_of(each, "risk"));
  });
  table.add("refused", status.at("refusals"), [](const Json& each) {
    return fmt::format("/cordon:allow {} for {}", to_text(each.at("number")), text_of(each, "text"));
  });
  if (status.at("changes_held") == true) table.add("to review", {"changes are held; /cordon:diff shows them"});
}

}  // namespace

std::string status_line(const Json& status, const SessionSnapshot& live) {
  std::string line = "cordon: " + live.record.profile_text();
  if (live.status.has_gap(GapId::ProtectedFiles)) line += ", Landlock only";
  if (!status.at("grants").empty()) line += ", " + counted(status.at("grants").size(), "grant");
  if (!status.at("requests").empty()) line += ", " + counted(status.at("requests").size(), "request");
  if (!status.at("tainted").is_null()) line += ", TAINTED";
  if (status.at("changes_held") == true) line += ", changes held";
  if (live.ended) line += ", ended";
  return live.status.obstacle.empty() ? line : line + ", BLOCKED";
}

std::string status_table(const Json& status, const SessionDir& session, const SessionSnapshot& live,
                         const LoadedPolicy& loaded) {
  const SessionState& record = live.record;
  const auto path = [&](const Json& each) { return escape_controls(abbreviate(each.get<std::string>(), record.home)); };
  Table table;
  if (live.ended) table.add("ENDED", {"it was last active at " + local_moment(session.last_active())});
  if (!live.status.obstacle.empty()) table.add("BLOCKED", {live.status.obstacle});
  if (!status.at("tainted").is_null())
    table.add("TAINTED", {"by " + text_of(status, "tainted") + "; /cordon:untaint restores what is suspended"});
  add_what_waits(table, status);
  table.add("held", status.at("held"), [&](const Json& held) { return path(held.at("path")); });
  table.add("warnings", loaded.warnings);
  if (!table.text().empty()) table.add_gap();

  table.add("project", {path(status.at("project"))});
  table.add("profile", {record.profile_text()});
  table.add("ceiling", status.at("ceiling"), [](const Json& each) {
    return text_of(each, "file") + (each.at("audit") == true ? ", in audit mode" : "") +
           (each.at("contact").is_null() ? "" : " (ask " + text_of(each, "contact") + ")");
  });
  Strings held_back;
  for (const Json& each : status.at("held_back")) held_back.push_back(text_of(each, "what") + ",");
  if (!held_back.empty()) held_back.back().pop_back();
  held_back = wrapped(held_back);
  if (!held_back.empty()) held_back.emplace_back("(these are examples, in which a made-up name stands for a pattern)");
  table.add("held back", held_back);
  table.add("writable", status.at("writable"), path);
  table.add("layers", status.at("layers"),
            [&](const Json& each) { return path(each) + " (what the agent changes there is held for review)"; });
  table.add("network", describe_network(status, loaded.policy.get()));
  table.add("servers", live.status.ports, [](const auto& each) {
    const auto [inside, outside] = each;
    return fmt::format("localhost:{}", outside) + (inside == outside ? "" : fmt::format(" (port {} inside)", inside));
  });
  table.add("grants", loaded.grants,
            [&](const Grant& grant) { return word_for(grant.decision) + " " + describe_grant(grant, record.home); });
  if (loaded.grants.empty()) table.add("grants", {"none"});
  table.add("secrets", status.at("secrets"), [](const Json& each) {
    const bool is_on = each.at("on") == true;
    return fmt::format("{} is {}", text_of(each, "name"), is_on ? "on" : "off") +
           (is_variable_name(text_of(each, "name")) && !contains(text_of(each, "name"), ".")
                ? ", for " + join(each.at("hosts").get<Strings>(), ", ")
                : "");
  });
  Strings dropped = wrapped(status.at("dropped").get<Strings>());
  std::transform(dropped.begin(), dropped.end(), dropped.begin(), escape_controls);
  if (!dropped.empty())
    dropped.emplace_back("(commands do not get these variables; /cordon:allow env NAME passes one)");
  table.add("dropped", dropped);
  table.add("limits", live.status.limits, describe_limit);
  table.add("jobs", live.status.jobs,
            [](const JobStatus& job) { return fmt::format("{} {}", job.pid, shortened(job.command, 90)); });
  table.add("containers", live.status.containers, [&](const ContainerStatus& container) {
    std::string line = fmt::format("{} from {}", container.name, container.image);
    for (const ContainerMount& mount : container.mounts)
      line += fmt::format(", {} ({})", abbreviate(mount.source, record.home), word_for(mount.mode));
    return line;
  });
  if (status.at("checkpoints") > 0)
    table.add("undo",
              {counted(status.at("checkpoints").get<size_t>(), "checkpoint") + "; /cordon:undo --list shows them"});
  table.add("backend", {record.backend + (live.ended ? "" : ": " + live.status.mechanisms)});
  table.add("unconfined", status.at("unconfined").get<Strings>());
  table.add("gaps", status.at("gaps"), [](const Json& gap) { return text_of(gap, "text"); });
  return "Session " + session.id() + table.text();
}

}  // namespace cordon
