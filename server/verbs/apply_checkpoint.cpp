#include "verbs/apply_checkpoint.hpp"

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "session/settings.hpp"

namespace cordon {
namespace {

/// What the path is going to be. Nothing if that is not kept.
std::optional<TreeEntry> entry_after(ObjectStore& objects, const Change& change, Progress& progress) {
  const unsigned mode = change.new_mode & (S_IFMT | 0777);
  if (mode == 0 || S_ISDIR(mode)) return TreeEntry{mode};
  if (const auto& content = change.merged ? change.merged : change.vetted)
    return TreeEntry{mode, objects.write_blob(*content)};
  const OpenDirectory above(parent_of(change.source), 0500);
  const std::string name = name_of(change.source);
  if (S_ISLNK(mode)) return TreeEntry{S_IFLNK, objects.write_blob(link_target(above.get(), name))};
  const Fd file = open_regular(above.get(), name);
  const auto size = static_cast<uint64_t>(examine(above.get(), name).st_size);
  if (!file || size > kLargestKeptFile) return std::nullopt;
  return TreeEntry{mode, objects.write_file(file.get(), size, {}, progress)};
}

}  // namespace

ApplyCheckpoint::ApplyCheckpoint(const SettledSession& settled, const std::vector<Outcome>& plan,
                                 const Progress::Report& report) {
  const Strings roots = checkpoint_roots(settled.record);
  std::vector<const Change*> landing;
  for (const Outcome& outcome : plan) {
    const auto holds_it = [&](const std::string& root) { return within(outcome.change->path, root); };
    if (outcome.kind == Outcome::Kind::Done && std::any_of(roots.begin(), roots.end(), holds_it))
      landing.push_back(outcome.change);
  }
  if (landing.empty() || load_user_settings(settled.record.config).checkpoint_limit_mb == 0) return;
  try {
    History& history = revision_.emplace(settled.session, settled.record, report).history();
    Progress progress("making a checkpoint", report);
    for (const Change* change : landing) {
      progress.count();
      if (history.store().trees.at(history.present(), change->path).hides_names()) continue;
      // Where a file and a directory swap places, the one that arrives counts.
      const auto entry = entry_after(history.store().objects, *change, progress);
      if (entry && (entry->mode != 0 || !planned_.contains(change->path))) planned_[change->path] = *entry;
    }
    revision_->begin("/cordon:apply", "apply", planned_);
  } catch (const Error& error) {
    fail("nothing was applied, because no checkpoint could be made first: {}", error.what());
  }
}

std::string ApplyCheckpoint::finish(const std::vector<Outcome>& plan) {
  std::map<std::string, TreeEntry> made;
  for (const Outcome& outcome : plan) {
    const auto planned = planned_.find(outcome.change->path);
    if (outcome.kind == Outcome::Kind::Done && planned != planned_.end()) made.insert(*planned);
  }
  std::string problem;
  try {
    if (revision_) revision_->end(made, made.size() == planned_.size());
  } catch (const Error& error) {
    problem = fmt::format("\nNo checkpoint could be made afterwards: {}", error.what());
  }
  revision_.reset();
  return problem;
}

}  // namespace cordon
