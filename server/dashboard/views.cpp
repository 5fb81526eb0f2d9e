#include "dashboard/views.hpp"

#include <fcntl.h>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "sandbox/backend.hpp"
#include "session/journal.hpp"
#include "verbs/preview.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

constexpr int64_t kMostBytes = 262'144;

}  // namespace

Json live_view(const SessionDir& session, int64_t offset) {
  const SessionState record = session.load();
  Json view{{"status", show_status(session, StatusForm::Table).json},
            {"project", abbreviate(record.project, record.home)},
            {"entries", Json::array()}};
  const Fd file(open(session.journal_file().c_str(), O_RDONLY | O_CLOEXEC));
  const int64_t start = std::max<int64_t>({offset, lseek(file.get(), 0, SEEK_END) - kMostBytes, 0});
  lseek(file.get(), start, SEEK_SET);
  std::string text = file ? read_all(file.get()) : "";
  text.resize(text.rfind('\n') + 1);
  for (const auto& line : split(text, '\n')) {
    const auto entry = parse_journal_line(line);
    const std::string words = entry && entry->event ? describe_event(*entry->event, record.home) : "";
    if (words.empty()) continue;
    const auto number = number_to_allow(*entry->event);
    view["entries"].push_back(
        {{"time", entry->time}, {"event", entry->name}, {"text", words}, {"number", number ? Json(*number) : Json()}});
  }
  view["offset"] = start + static_cast<int64_t>(text.size());
  return view;
}

Json changes_view(const SessionDir& session) {
  ReviewOptions options;
  options.in_host = true;
  Json checkpoints = list_undo(session, options).json.at("checkpoints");
  for (Json& checkpoint : checkpoints) checkpoint["before"] = escape_controls(text_of(checkpoint, "before"));
  options.unattended = true;
  return {{"diff", show_diff(session, options).text}, {"checkpoints", checkpoints}};
}

Json profile_view(const SessionDir& session, const std::string& profile, const Strings& addons) {
  SessionState record = session.load();
  Json view{{"available", change_profile(session, {}).json.at("available")}};
  if (!is_profile_name(profile)) return view;
  record.profile = profile;
  record.addons = addons;
  record.grants.clear();
  Strings extends = addons;
  extends.insert(extends.begin(), profile);
  const Preview own = preview_policy(session.state(), record, backend_named(record.backend));
  const Strings hosts = allowed_hosts(*own.loaded.policy);
  view.update(
      {{"command", "/cordon:profile " + record.profile_text()},
       {"profile", to_text({{"extends", extends}}, 2)},
       {"warnings", own.loaded.warnings},
       {"policy", fmt::format("network   {}\n\n{}", hosts.empty() ? "closed" : join(hosts, "\n          "), own.plan)},
       {"seatbelt", preview_policy(session.state(), record, kSeatbeltBackend).plan}});
  return view;
}

}  // namespace cordon
