#include "check/check.hpp"

#include "check/finding.hpp"
#include "hooks/claude_code/settings.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/objections.hpp"
#include "session/requests.hpp"
#include "session/scratch_session.hpp"
#include "session/start.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

/// As words for the user's shell, which would take "*" and the like for its own.
std::string words_for_shell(const Access& access, const std::string& home) {
  const std::string& target = target_of(access);
  const bool is_plain = is<UseSecret>(access) && target.find_first_of("[]") == kNone;
  return word_for(kind_of(access)) + " " +
         (is_path(access) ? path_as_word(target, home) : escape_controls(is_plain ? target : shell_quote(target)));
}

class Report {
 public:
  explicit Report(std::string home) : home_(std::move(home)) {}

  void add(const char* key, const char* title, const char* verb, const std::vector<Finding>& findings, size_t shown) {
    constexpr size_t kWidestText = 58;
    size_t width = 0;
    for (size_t i = 0; i < std::min(findings.size(), shown); ++i)
      width = std::max(width, std::min(findings[i].text.size(), kWidestText));
    json[key] = Json::array();
    if (!findings.empty()) text += fmt::format("\n\n{}", title);
    for (const Finding& finding : findings) {
      const std::string command =
          finding.access ? fmt::format("cordon {} {} --save", verb, words_for_shell(*finding.access, home_))
                         : finding.command;
      Json entry{{"text", finding.text}, {"command", command.empty() ? Json() : Json(command)}};
      if (finding.access)
        entry.update({{"kind", word_for(kind_of(*finding.access))}, {"target", target_of(*finding.access)}});
      json[key].push_back(std::move(entry));
      if (json[key].size() <= shown)
        text += "\n  " + std::string(trim(fmt::format("{:<{}}  {}", finding.text, width, command)));
    }
    if (findings.size() > shown) text += fmt::format("\n  and {} more, which --json lists", findings.size() - shown);
  }

  std::string text;
  Json json;

 private:
  std::string home_;
};

}  // namespace

Reply check_project(const std::string& profile) {
  constexpr size_t kNeedsShown = 12;
  constexpr size_t kExposedShown = 6;
  require_outside();
  const Locations places = Locations::from_environment();
  SessionState start = new_record(places, current_directory(), profile);
  start.starter = Starter::Agent;
  load_policy(places.state, start);
  const ScratchSession session(places.state, "check-" + random_hex(4), start);
  const SessionSnapshot live(session);
  const SessionState& record = live.record;
  const LoadedPolicy loaded = live.policy();
  const Strings dropped = dropped_variables(live, *loaded.policy);

  std::vector<Finding> needs;
  if (!live.status.obstacle.empty()) needs.push_back({"no command can run on this system yet", {}, "cordon doctor"});
  if (ClaudeSettings(record.home, record.project).file_that_enables("/sandbox/enabled"))
    needs.push_back(
        {"Claude Code's own sandbox is on, and Cordon cannot start in it", {}, "cordon setup claude-code --import"});
  for (Finding& need : find_needs(record, *loaded.policy, dropped)) {
    if (const auto objection = need.access ? ceiling_on_grant(*loaded.policy, *need.access) : std::nullopt)
      need = {fmt::format("{} ({})", need.text, objection->rule.text)};
    needs.push_back(std::move(need));
  }
  const std::vector<Finding> exposed = find_exposed(record, *loaded.policy);
  std::vector<Finding> notes;
  for (const auto& warning : loaded.warnings) notes.push_back({warning});

  Report report(record.home);
  report.text = fmt::format("Checked {}, with the profile {}.", display_path(*loaded.policy, record.project),
                            record.profile_text());
  report.add("refused",
             "The agent will be refused these. Run the command beside each that you want it to have:", "allow", needs,
             kNeedsShown);
  Strings all;
  for (const Finding& need : needs) {
    if (need.access && !need.needs_care) all.push_back(words_for_shell(*need.access, record.home));
  }
  if (all.size() > 1 && needs.size() <= kNeedsShown)
    report.text += fmt::format("\nOr {} at once: cordon allow {} --save", all.size() == needs.size() ? "all" : "these",
                               join(all, " "));
  if (std::any_of(needs.begin(), needs.end(),
                  [](const Finding& each) { return each.access && is<PassVariable>(*each.access); }))
    report.text += "\nThe agent can read a variable that you allow with env, so leave out what the work does not need.";
  if (needs.empty()) report.text += "\n\nIt found nothing that the project needs and the sandbox refuses.";
  report.add("exposed", "The agent can read these credentials:", "deny", exposed, kExposedShown);
  if (std::any_of(exposed.begin(), exposed.end(),
                  [&](const Finding& each) { return !within(target_of(*each.access), record.project); }))
    report.text += "\nTo hide all of your home but its toolchains: cordon profile +private-home --save";
  Strings unused = dropped;
  std::erase_if(unused, [&](const std::string& name) {
    return std::any_of(needs.begin(), needs.end(), [&](const Finding& each) { return has_word(each.text, name); });
  });
  if (!unused.empty()) {
    const Strings few(unused.begin(), unused.begin() + static_cast<ptrdiff_t>(std::min(unused.size(), kExposedShown)));
    report.text += fmt::format(
        "\n\nCommands do not get {}{}. To pass one: cordon allow env NAME --save", escape_controls(join(few, ", ")),
        few.size() < unused.size() ? fmt::format(" and {} more", unused.size() - few.size()) : "");
  }
  report.add("notes", "Also:", "", notes, kExposedShown);
  report.json.update(
      {{"project", record.project}, {"profile", record.profile}, {"addons", record.addons}, {"dropped", dropped}});
  return {report.text, report.json, needs.empty() ? 0 : 1};
}

}  // namespace cordon
