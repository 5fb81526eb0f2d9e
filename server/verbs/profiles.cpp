#include <algorithm>

#include "git/digest.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/process.hpp"
#include "policy/excess.hpp"
#include "policy/objections.hpp"
#include "session/ceiling_audit.hpp"
#include "session/ceiling_files.hpp"
#include "session/profile_files.hpp"
#include "session/settings.hpp"
#include "session/stored.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

/// 128 bits of SHA-256, so that nobody can prepare two files with the same one.
std::string content_hash(const std::string& content) {
  return git_hex_id(Digest(kSha256Size).add(content).finish().substr(0, 16));
}

Reply list_profiles(const SessionState& record) {
  Reply reply{"Profile: " + record.profile_text() + "\n",
              {{"profile", record.profile}, {"addons", record.addons}, {"available", Json::array()}}};
  std::string addons;
  Strings toolchains;
  const Strings usual = shipped_profile("toolchains").value().extends;
  for (const auto& name : profile_names(record.config)) {
    std::string description;
    bool base = name == record.profile;
    try {
      const Profile profile = find_profile(record.config, name);
      description = escape_controls(profile.description);
      base = base || profile.project.has_value() ||
             std::count(profile.extends.begin(), profile.extends.end(), "default") > 0;
    } catch (const Error& error) {
      description = std::string("broken: ") + error.what();
    }
    const bool active = name == record.profile || std::count(record.addons.begin(), record.addons.end(), name) > 0;
    if (std::count(usual.begin(), usual.end(), name) > 0 && !active) {
      toolchains.push_back(name);
    } else {
      (base ? reply.text : addons) +=
          fmt::format("\n  {:<18} {}{}", base ? name : "+" + name, description, active ? " (in use)" : "");
    }
    reply.json["available"].push_back({{"name", name}, {"description", description}, {"base", base}});
  }
  reply.text += fmt::format("\n{}\n\n  Toolchains: {}", addons, join(toolchains, ", "));
  reply.text += "\n\n/cordon:profile NAME switches; +NAME adds one on top, and -NAME drops it.";
  return reply;
}

/// `record` is a session's, or what is saved for a project. Returns false if there was nothing to drop.
template <typename Choice>
bool apply_word(Choice& record, const std::string& word) {
  const bool signed_word = word.starts_with('+') || word.starts_with('-');
  const std::string name = word.substr(signed_word ? 1 : 0);
  if (!is_profile_name(name)) reject("\"{}\" is not a profile's name", escape_controls(word));
  if (!signed_word) {
    // Add-ons go too: after `profile strict`, the sandbox is what "strict" says.
    record.profile = name;
    record.addons.clear();
    return true;
  }
  const bool was_there = std::erase(record.addons, name) > 0;
  if (word[0] == '+') record.addons.push_back(name);
  return was_there || word[0] == '+';
}

void require_addon(const SessionDir& session, const Policy& policy, const Profile& addon) {
  CeilingAudit(session).require(policy, "add +" + addon.name,
                                [&](const Policy& each) { return ceiling_on_addon(each, addon); });
}

/// What a change has asked for in vain.
std::string note_new_excess(const std::vector<Excess>& before, const LoadedPolicy& now) {
  constexpr size_t kNamed = 4;
  std::vector<Excess> added = excess_of(now);
  std::erase_if(added, [&](const Excess& each) {
    return std::any_of(before.begin(), before.end(), [&](const Excess& known) { return known.what == each.what; });
  });
  std::string text;
  for (size_t i = 0; i < std::min(added.size(), kNamed); ++i)
    text += fmt::format("\nHeld back: {} ({})", added[i].what, added[i].rule);
  return added.size() > kNamed
             ? text + fmt::format("\nand {} more, which /cordon:status --json lists", added.size() - kNamed)
             : text;
}

std::vector<Excess> excess_if_sound(const SessionSnapshot& live) {
  try {
    return excess_of(live.policy());
  } catch (const Error&) {
    // Switching is the way out of a broken profile.
    return {};
  }
}

}  // namespace

Reply change_profile(const SessionDir& session, const Strings& words, bool save) {
  if (words.empty() && save) reject("name what to save, as in: profile +ssh --save");
  if (words.empty()) return list_profiles(session.load());
  const SessionSnapshot live(session);
  Strings ordered = words;
  const auto signed_words = std::stable_partition(ordered.begin(), ordered.end(),
                                                  [](const auto& word) { return word.find_first_of("+-") != 0; });
  if (signed_words - ordered.begin() > 1) reject("a session has one profile; write +NAME to add others on top");
  const std::vector<Excess> held_back = excess_if_sound(live);
  LoadedPolicy loaded;
  const SessionState record = session.update([&](SessionState& changed) {
    for (const auto& word : ordered) {
      if (!apply_word(changed, word) && !save)
        reject("\"{}\" is not added; the profile is {}", word.substr(1), changed.profile_text());
    }
    loaded = load_policy(session.state(), changed);
    for (const auto& word : ordered) {
      if (word.starts_with('+')) require_addon(session, *loaded.policy, find_profile(changed.config, word.substr(1)));
    }
    const std::string objection = objection_to_containers(*loaded.policy, live.capabilities());
    if (!objection.empty() && std::count(ordered.begin(), ordered.end(), "+containers") > 0) reject("{}", objection);
  });
  if (save) {
    update_project_settings(record.config, record.project, [&](ProjectSettings& settings) {
      for (const auto& word : ordered) apply_word(settings, word);
    });
  }
  const ProfileEvent event{record.profile, record.addons};
  const SupervisorStatus status =
      publish_change(session, event, "the user has switched the sandbox to the profile " + record.profile_text());
  std::string text = "Profile: " + record.profile_text();
  if (save)
    text += "\nThe change is saved for sessions that start in " +
            escape_controls(abbreviate(record.project, record.home)) + ".";
  if (!loaded.grants.empty())
    text += fmt::format("\nYour grants ({}) still apply; /cordon:revoke all takes them back.", loaded.grants.size());
  for (const auto& warning : loaded.warnings) text += "\nNote: " + warning;
  text += note_new_excess(held_back, loaded);
  if (!status.obstacle.empty()) text += "\nNote: " + status.obstacle;
  return {text + note_older_jobs(status), json_of(event)};
}

Reply trust_project(const SessionDir& session, const std::string& hash) {
  const SessionState record = session.load();
  const auto content = read_project_profile(record.project);
  if (!content) return {"This project has no .cordon.json.", {{"exists", false}}, hash.empty() ? 0 : 1};
  const Strings widens = widenings(parse_project_profile(*content, record.project));
  const std::string actual = content_hash(*content);
  bool trusted = load_project_settings(record.config, record.project).trusted == *content;
  const PolicyPtr ceiling = bare_ceiling();
  if (!widens.empty() && (!hash.empty() || ceiling_on_trust(*ceiling)))
    CeilingAudit(session).require(*ceiling, "trust .cordon.json", ceiling_on_trust);
  if (!hash.empty()) {
    if (hash != actual)
      reject("nothing was trusted: .cordon.json does not have that hash now; /cordon:trust shows it again");
    update_project_settings(record.config, record.project,
                            [&](ProjectSettings& settings) { settings.trusted = *content; });
    publish_change(session, TrustEvent{actual}, "the user has trusted the project's .cordon.json");
    trusted = true;
  }
  std::string text = ".cordon.json only narrows the sandbox, so it applies without your trust.";
  if (!widens.empty()) {
    text = fmt::format(".cordon.json {}:\n  {}\n{}",
                       trusted ? "is trusted, and widens the sandbox" : "would widen the sandbox", join(widens, "\n  "),
                       trusted ? "Any change to the file ends that trust."
                               : "To accept exactly this content: /cordon:trust " + actual);
  }
  return {text, {{"exists", true}, {"trusted", trusted}, {"hash", actual}, {"widens", widens}}};
}

Reply withdraw_landlock(const std::string& config) {
  const std::string file = landlock_acceptance_file(config);
  if (unlink(file.c_str()) != 0 && errno != ENOENT) fail_errno("cannot remove {}", file);
  return {"Agents no longer run under the Landlock backend.", {{"accepted", false}}};
}

Reply accept_landlock(const std::string& config) {
  if (const auto objection = ceiling_on_backend(*bare_ceiling(), BackendStrength::Landlock, true))
    reject("refused to accept Landlock ({})", objection->rule.text);
  write_stored(landlock_acceptance_file(config), {{"time", now_ms()}});
  return {
      "Agents may now run under the Landlock backend where user namespaces are forbidden.\n"
      "It cannot protect git hooks or the agent's own settings inside the project; /cordon:status lists its limits.\n"
      "To take this back: /cordon:accept landlock --undo",
      {{"accepted", true}}};
}

}  // namespace cordon
