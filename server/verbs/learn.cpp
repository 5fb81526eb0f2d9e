#include <fstream>
#include <set>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "policy/objections.hpp"
#include "session/journal.hpp"
#include "session/risk.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/target.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

using Need = std::pair<AccessKind, std::string>;

/// Sorted, so that a directory comes before what is in it.
/// Each has the missing path that it stands in for, if any.
std::map<Need, std::string> needs_in_journal(const SessionDir& session) {
  std::map<Need, std::string> needs;
  std::ifstream journal(session.journal_file());
  for (std::string line; std::getline(journal, line);) {
    const auto entry = contains(line, "\"remedy\"") ? parse_journal_line(line) : std::nullopt;
    const auto* refusal = entry && entry->event ? std::get_if<RefusalEvent>(&*entry->event) : nullptr;
    if (refusal == nullptr || !refusal->remedy) continue;
    auto [kind, target] = *refusal->remedy;
    // A rule can open only what exists, and a wildcard in one would mean something else.
    while (kind == AccessKind::Write && !exists(target)) target = parent_of(target);
    if (escape_controls(target) == target && !has_wildcard(target))
      needs[{kind, target}] = target == refusal->remedy->target ? "" : refusal->remedy->target;
  }
  return needs;
}

class ProfileText {
 public:
  void add(AccessKind kind, const std::string& item, const std::string& risk) {
    lines_[kind].push_back(to_text(item) + "," + (risk.empty() ? "" : "  // RISKY: " + risk));
  }

  std::string write(const Strings& extends) const {
    std::string text = "{\n  \"extends\": " + to_text(extends) + ",\n";
    const auto section = [&](const char* name, const std::string& lists) {
      if (!lists.empty()) text += fmt::format("  \"{}\": {{\n{}  }},\n", name, lists);
    };
    section("files", list(AccessKind::Read, "read", "    ") + list(AccessKind::Write, "write", "    "));
    section("network", list(AccessKind::Net, "allow", "    "));
    text += list(AccessKind::Socket, "sockets", "  ");
    section("env", list(AccessKind::Env, "pass", "    "));
    section("tools", list(AccessKind::Tool, "allow", "    "));
    return text + "}";
  }

 private:
  std::string list(AccessKind kind, const char* key, const std::string& indent) const {
    if (!lines_.contains(kind)) return "";
    return fmt::format("{0}\"{1}\": [\n{0}  {2}\n{0}],\n", indent, key, join(lines_.at(kind), "\n  " + indent));
  }

  std::map<AccessKind, Strings> lines_;
};

}  // namespace

Reply learn(const SessionDir& session) {
  SessionState record = SessionSnapshot(session, SessionSnapshot::Ended::Shown).record;
  record.grants.clear();
  record.tainted_since = 0;
  const auto before = load_policy(session.state(), record).policy;
  Strings extends = record.addons;
  extends.insert(extends.begin(), record.profile.starts_with('/') ? "default" : record.profile);

  const auto needs = needs_in_journal(session);
  const Risks risks(*before, record);
  ProfileText profile;
  Json rules = Json::array();
  PolicyPtr so_far = before;
  // Writing comes first, because it opens reading too.
  for (const AccessKind kind :
       {AccessKind::Write, AccessKind::Read, AccessKind::Net, AccessKind::Socket, AccessKind::Env, AccessKind::Tool}) {
    for (const auto& [need, missing] : needs) {
      const auto& [needed, target] = need;
      const Access access = make_access(needed, target);
      if (needed != kind) continue;
      const Verdict verdict = kind == AccessKind::Env ? judge_variable(*so_far, target, ValueKind::Credential)
                                                      : judge_on_disk(*so_far, access);
      if (verdict.allowed() || ceiling_on_grant(*before, access)) continue;
      std::string risk = risks.of(access);
      if (risk.empty() && !missing.empty() && within(target, record.home) && !list_names(target).empty())
        risk = fmt::format("it holds more than {}, which was refused; create that, and learn again",
                           display_path(*before, missing));
      profile.add(kind, is_path(access) ? abbreviate(target, record.home) : target, risk);
      rules.push_back({{"kind", word_for(kind)}, {"target", target}, {"risk", risk.empty() ? Json() : Json(risk)}});
      if (!is_file(access)) continue;
      record.grants.push_back({.decision = Decision::Allow, .access = access});
      so_far = load_policy(session.state(), record).policy;
    }
  }
  const size_t extended = extends.size();
  for (const std::string signer : {kSshSecret, kGpgSecret}) {
    if (needs.contains({AccessKind::Secret, signer}) && !ceiling_on_secret(*before, signer)) add_once(extends, signer);
  }
  const std::string text = profile.write(extends);
  const Json json{{"profile", text}, {"rules", rules}};
  if (rules.empty() && extends.size() == extended) return {"Nothing was refused that a profile could allow.", json};
  return {fmt::format("// Read it, save it as {}/profiles/NAME.json, and switch with /cordon:profile NAME\n{}",
                      escape_controls(abbreviate(record.config, record.home)), text),
          json};
}

}  // namespace cordon
