#include "guard/discarded.hpp"

#include <sys/stat.h>

#include "git/names.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "os/time_text.hpp"
#include "session/journal.hpp"
#include "verbs/review.hpp"
#include "workspace/review/hold_again.hpp"

namespace cordon {
namespace {

/// A commit is many files, which a list sums up as the repository's directory.
bool is_summed_up(const std::string& path) { return is_git_bookkeeping(path, GitChange::Added); }

}  // namespace

Reply list_discarded(const std::string& state, const std::string& project, const std::string& home) {
  constexpr size_t kPathsShown = 5;
  const DiscardStore store(state, project);
  Reply reply{"", {{"discards", Json::array()}}};
  Strings lines;
  for (const Discard& discard : store.list()) {
    Strings paths;
    Strings shown;
    for (const DiscardedItem& item : store.items(discard.number)) {
      paths.push_back(item.path);
      const std::string path = is_summed_up(item.path) ? git_directory_of(item.path) : item.path;
      if (shown.size() <= kPathsShown) add_once(shown, path_for_display(path, project, home));
    }
    if (shown.size() > kPathsShown) shown.back() = "…";
    const std::string time = iso_time(discard.time);
    reply.json["discards"].push_back(
        {{"number", discard.number}, {"time", time}, {"cause", discard.cause}, {"paths", paths}});
    lines.push_back(fmt::format("{:>4}  {} {} UTC  {}: {}", discard.number, time.substr(0, 10), time.substr(11, 5),
                                escape_controls(discard.cause), join(shown, ", ")));
  }
  reply.text = lines.empty()
                   ? fmt::format("Nothing was discarded in the last {} days.", kDiscardedDays)
                   : fmt::format("Discarded in the last {} days:\n{}\n/cordon:discard --restore N holds one again.",
                                 kDiscardedDays, join(lines, "\n"));
  return reply;
}

Reply restore_discarded(const SessionDir& session, uint64_t number, const ReviewOptions& options) {
  if (!options.paths.empty()) reject("--restore takes a number, and no path");
  SettledSession settled(session, options.report);
  const std::vector<DiscardedItem> items = DiscardStore(session.state(), settled.record.project).items(number);
  const Pending pending(session, settled.record, *settled.policy, Caches::LeftOut);
  Progress progress("restoring", options.report);
  Reply reply{"", {{"number", number}, {"restored", Json::array()}, {"left", Json::array()}}};
  Strings done;
  Strings left;
  for (const auto& [item, place, why_not] : hold_again(pending, *settled.policy, items, progress)) {
    if (!why_not.empty()) {
      reply.json["left"].push_back({{"path", item->path}, {"reason", "failed"}, {"detail", why_not}});
      left.push_back(fmt::format("  {}: {}", settled.display_path(item->path), why_not));
      reply.status = 1;
      continue;
    }
    const bool layered = place == HeldIn::Layer;
    reply.json["restored"].push_back({{"path", item->path}, {"place", layered ? "layer" : "quarantine"}});
    const bool git = is_summed_up(item->path);
    const std::string line =
        fmt::format("  {}{}{}", settled.display_path(git ? git_directory_of(item->path) : item->path),
                    git ? "" : (item->mode == 0 ? " (deleted)" : (S_ISDIR(item->mode) ? "/" : "")),
                    layered ? "" : "  in the quarantine, where the sandbox does not see it");
    git ? add_once(done, line) : done.push_back(line);
  }
  Strings parts;
  if (!done.empty())
    parts.push_back("Held again; the real files are unchanged, and /cordon:diff shows the changes:\n" +
                    some_lines(done, kListed));
  if (!left.empty()) parts.push_back("Not held again:\n" + some_lines(left, kListed));
  reply.text = parts.empty() ? "There is nothing to hold: what it deleted has gone." : join(parts, "\n");
  if (!done.empty())
    reply.text +=
        settled.conclude(RestoreEvent{number, reply.json["restored"].size()},
                         "the user has brought discarded changes back; read those files again before you edit them");
  return reply;
}

}  // namespace cordon
