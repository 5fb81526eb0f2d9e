#include "dashboard/views.hpp"

#include <fcntl.h>

#include "hooks/agents.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "sandbox/backend.hpp"
#include "session/journal.hpp"
#include "verbs/preview.hpp"
#include "verbs/review.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

constexpr size_t kMostBytes = 1 << 20;

/// What the human types before and after a verb's words: in the agent, or for any other session in a terminal.
Json command_form(const SessionDir& session, const SessionState& record) {
  const Agent* agent = record.starter == Starter::Agent ? find_agent(record.agent) : nullptr;
  if (agent != nullptr && session.is_live(record)) return {{"before", *agent->traits().verb_prefix}, {"after", ""}};
  return {{"before", "cordon "}, {"after", " --session " + session.id()}};
}

Json row_of(const JournalEntry& entry, const std::string& home) {
  Json row{{"time", entry.time}, {"event", entry.name}, {"refused", is_denial(entry.name)}};
  if (const auto* exit = std::get_if<ExitEvent>(&entry.event.value())) {
    row.update({{"call", exit->call}, {"status", exit->status}});
  } else if (const auto* call = std::get_if<CallEvent>(&*entry.event)) {
    row.update({{"call", call->call}, {"text", escape_controls(call->command)}});
  } else {
    row["text"] = describe_event(*entry.event, home, SIZE_MAX);
  }
  if (const auto number = number_to_allow(*entry.event)) row["number"] = *number;
  return row;
}

}  // namespace

Json live_view(const SessionDir& session, int64_t offset) {
  const SessionState record = session.load();
  Json view{{"status", show_status(session, StatusForm::Table).json},
            {"project", abbreviate(record.project, record.home)},
            {"form", command_form(session, record)},
            {"entries", Json::array()}};
  for (Json& grant : view["status"]["grants"]) {
    const std::string target = text_of(grant, "target");
    grant["words"] = text_of(grant, "kind") + " " +
                     (target.starts_with('/') ? path_as_word(target, record.home) : shell_quote(target));
  }
  const Fd file(open(session.journal_file().c_str(), O_RDONLY | O_CLOEXEC));
  lseek(file.get(), offset, SEEK_SET);
  std::string text;
  for (std::string part; file && !contains(text, "\n") && !(part = read_all(file.get(), kMostBytes)).empty();)
    text += part;
  view["more"] = text.size() >= kMostBytes;
  text.resize(text.rfind('\n') + 1);
  for (const auto& line : split(text, '\n')) {
    const auto entry = parse_journal_line(line);
    if (entry && entry->event) view["entries"].push_back(row_of(*entry, record.home));
  }
  view["offset"] = offset + static_cast<int64_t>(text.size());
  return view;
}

Json changes_view(const SessionDir& session) {
  const SessionState record = session.load();
  const auto shown = [&](const Json& each) {
    return path_for_display(text_of(each, "path"), record.project, record.home);
  };
  ReviewOptions options;
  options.in_host = true;
  Json checkpoints = list_undo(session, options).json.at("checkpoints");
  for (Json& checkpoint : checkpoints) {
    checkpoint["before"] = escape_controls(text_of(checkpoint, "before"));
    for (Json& change : checkpoint["changes"]) change["path"] = shown(change);
  }
  options.unattended = true;
  const Json diff = show_diff(session, options).json;
  Json held = Json::array();
  for (const char* list : {"changes", "repositories"}) {
    for (Json change : diff.at(list)) {
      const std::string applied_as = change.contains("kind") ? text_of(change, "applied_as") : text_of(change, "path");
      change.update({{"apply", applied_as.empty() ? Json() : Json(path_as_word(applied_as, record.home))},
                     {"discard", path_as_word(text_of(change, "path"), record.home)},
                     {"kind", change.value("kind", "commits in")},
                     {"path", shown(change)}});
      held.push_back(std::move(change));
    }
  }
  return {{"held", held}, {"checkpoints", checkpoints}};
}

Json profile_view(const SessionDir& session, const std::string& profile, const Strings& addons) {
  SessionState record = session.load();
  Json view{{"available", change_profile(session, {}).json.at("available")}};
  if (record.profile.starts_with('/'))
    view["available"].push_back({{"name", record.profile}, {"description", "this session's file"}, {"base", true}});
  if (!is_profile_name(profile) && profile != record.profile) return view;
  // `profile` takes no file, so with one only the add-ons can change.
  const bool is_file = profile.starts_with('/');
  Strings words = is_file ? Strings{} : Strings{profile};
  for (const auto& addon : is_file ? record.addons : Strings{}) words.push_back("-" + addon);
  for (const auto& addon : addons) words.push_back("+" + addon);
  record.profile = profile;
  record.addons = addons;
  Strings extends = addons;
  extends.insert(extends.begin(), profile);
  const Preview own = preview_policy(session.state(), record, backend_named(record.backend));
  const Strings hosts = allowed_hosts(*own.loaded.policy);
  view.update(
      {{"words", join(words, " ")},
       {"profile", is_file ? read_file(profile).value_or("") : to_text({{"extends", extends}}, 2)},
       {"warnings", own.loaded.warnings},
       {"policy", fmt::format("network   {}\n\n{}", hosts.empty() ? "closed" : join(hosts, "\n          "), own.plan)},
       {"seatbelt", preview_policy(session.state(), record, kSeatbeltBackend).plan}});
  return view;
}

}  // namespace cordon
