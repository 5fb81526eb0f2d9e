#include "workspace/undo/project_watch.hpp"

#include "os/file.hpp"
#include "os/path.hpp"
#include "workspace/undo/listing.hpp"

namespace cordon {

bool ProjectWatch::may_have_changed(const Strings& roots) {
  const Watcher::Batch batch = watcher_.drain();
  everything_ = everything_ || batch.overflowed || out_of_watches_ || roots != roots_;
  for (const auto& event : batch.events) {
    if (is_passing_name(event.directory, event.name)) continue;
    const std::string path = join_path(event.directory, event.name);
    if (event.saved) ++saves_[path];
    if (event.change == Watcher::Change::Left) saves_.erase(path);
    ChangedNames* at = &changed_;
    for (const auto& name : components(path)) at = &at->below[name];
    at->written = at->written || !event.only_attributes;
  }
  // A watch follows its directory, and so says nothing of a new one in its place.
  for (const auto& root : roots) {
    const ObjectId identity = identity_of(root);
    const auto [known, is_new] = identities_.try_emplace(root, identity);
    if (std::exchange(known->second, identity) == identity) continue;
    everything_ = true;
    if (exists(root)) add_once(replaced_, root);
  }
  return everything_ || !changed_.below.empty();
}

std::unique_ptr<ChangedNames> ProjectWatch::begin_scan(ScanRequest& request) {
  may_have_changed(request.roots);
  auto changed = std::make_unique<ChangedNames>(std::exchange(changed_, {}));
  request.watcher = &watcher_;
  request.reconsiders = top_.mode == 0;
  request.changed = std::exchange(everything_, true) ? nullptr : changed.get();
  request.earlier = top_;
  return changed;
}

void ProjectWatch::end_scan(const ScanResult& result, const Strings& roots) {
  top_ = result.top;
  roots_ = roots;
  everything_ = false;
  out_of_watches_ = out_of_watches_ || result.out_of_watches;
}

}  // namespace cordon
