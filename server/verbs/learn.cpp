#include <fstream>
#include <set>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "policy/risk.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/target.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

using Need = std::pair<std::string, std::string>;

/// Sorted, so that a directory comes before what is in it.
std::set<Need> needs_in_journal(const SessionDir& session) {
  std::set<Need> needs;
  std::ifstream journal(session.journal_file());
  for (std::string line; std::getline(journal, line);) {
    const Json remedy = contains(line, "\"remedy\"") ? member(parse_json(line), "remedy") : Json();
    Need need{text_of(remedy, "kind"), text_of(remedy, "target")};
    // A rule can open only what exists, and a wildcard in one would mean something else.
    while (need.first == "write" && !exists(need.second)) need.second = parent_of(need.second);
    if (!need.first.empty() && escape_controls(need.second) == need.second && !has_wildcard(need.second))
      needs.insert(need);
  }
  return needs;
}

class ProfileText {
 public:
  void add(const std::string& kind, const std::string& item, const std::string& risk) {
    lines_[kind].push_back(to_text(item) + "," + (risk.empty() ? "" : "  // RISKY: " + risk));
  }

  std::string write(const Strings& extends) const {
    std::string text = "{\n  \"extends\": " + to_text(extends) + ",\n";
    const auto section = [&](const char* name, const std::string& lists) {
      if (!lists.empty()) text += fmt::format("  \"{}\": {{\n{}  }},\n", name, lists);
    };
    section("files", list("read", "read", "    ") + list("write", "write", "    "));
    section("network", list("net", "allow", "    "));
    text += list("socket", "sockets", "  ");
    section("tools", list("tool", "allow", "    "));
    return text + "}";
  }

 private:
  std::string list(const std::string& kind, const char* key, const std::string& indent) const {
    if (!lines_.contains(kind)) return "";
    return fmt::format("{0}\"{1}\": [\n{0}  {2}\n{0}],\n", indent, key, join(lines_.at(kind), "\n  " + indent));
  }

  std::map<std::string, Strings> lines_;
};

}  // namespace

Reply learn(const SessionDir& session) {
  SessionState record = SessionSnapshot(session).record;
  record.grants.clear();
  record.tainted_since = 0;
  const auto before = load_policy(session.state(), record).policy;
  Strings extends = record.addons;
  extends.insert(extends.begin(), record.profile.starts_with('/') ? "default" : record.profile);

  const std::set<Need> needs = needs_in_journal(session);
  ProfileText profile;
  Json rules = Json::array();
  std::shared_ptr<const Policy> so_far = before;
  // Writing comes first, because it opens reading too.
  for (const std::string kind : {"write", "read", "net", "socket", "tool"}) {
    for (const Need& need : needs) {
      const Target target{need.first, need.second, ""};
      if (target.kind != kind || judge_target(*so_far, target).allowed()) continue;
      const std::string risk = risk_of(*before, kind, target.value);
      profile.add(kind, target.is_path() ? abbreviate(target.value, record.home) : target.value, risk);
      rules.push_back({{"kind", kind}, {"target", target.value}, {"risk", risk.empty() ? Json() : Json(risk)}});
      if (!target.is_file()) continue;
      record.grants.push_back({"", true, kind, target.value});
      so_far = load_policy(session.state(), record).policy;
    }
  }
  if (needs.contains({"secret", kSshSecret})) add_once(extends, std::string("ssh"));
  const std::string text = profile.write(extends);
  const Json json{{"profile", text}, {"rules", rules}};
  if (rules.empty() && !needs.contains({"secret", kSshSecret}))
    return {"Nothing was refused that a profile could allow.", json};
  return {fmt::format("// Read it, save it as {}/profiles/NAME.json, and switch with /cordon:profile NAME\n{}",
                      escape_controls(abbreviate(record.config, record.home)), text),
          json};
}

}  // namespace cordon
