#include "workspace/review/layer_watch.hpp"

#include <algorithm>

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/rewrite.hpp"
#include "workspace/review/caches.hpp"

namespace cordon {

void LayerWatch::add(Layer layer) {
  if (!watcher_) watcher_.emplace();
  std::set<std::string> known;
  for (const auto& [path, base] : layer.load_bases()) known.insert(path);
  const int64_t created = layer.created();
  layers_.push_back({std::move(layer), std::move(known), created});
  everything_ = true;
  drain_events();
}

const Layer* LayerWatch::find(const std::string& root) const {
  const auto found =
      std::find_if(layers_.begin(), layers_.end(), [&](const Watched& each) { return each.layer.root() == root; });
  return found == layers_.end() ? nullptr : &found->layer;
}

Strings LayerWatch::drain_events() {
  if (!watcher_) return {};
  const int64_t now = now_ns();
  const Watcher::Batch batch = watcher_->drain();
  const bool everything = std::exchange(everything_, false) || batch.overflowed;
  for (Watched& watched : layers_) {
    const Layer& layer = watched.layer;
    const std::string upper = layer.place().upper();
    std::set<std::string> paths;
    if (everything) paths = watched.known;
    for (const auto& event : batch.events) {
      if (event.change != Watcher::Change::Modified && within(event.directory, upper))
        paths.insert(join_path(layer.root() + event.directory.substr(upper.size()), event.name));
    }
    if (everything) look_at(watched, layer.root(), Depth::All);
    for (const auto& path : paths) look_at(watched, path, Depth::Unwatched);
    layer.save_bases(watched.added, watched.forgotten);
    watched.added.clear();
    watched.forgotten.clear();
    watched.synced = now;
  }
  return std::exchange(news_, {});
}

void LayerWatch::look_at(Watched& watched, const std::string& path, Depth depth) {
  const Layer& layer = watched.layer;
  if (layer.root() == home_ && is_cache(path, home_)) return;
  const std::string own = layer.upper_of(path);
  const mode_t mode = examine(own).st_mode;
  std::set<std::string>& known = watched.known;
  if (mode == 0) {
    if (known.erase(path) > 0) watched.forgotten.push_back(path);
    erase_below(known, path);
    return;
  }
  if (path != layer.root() && known.insert(path).second) {
    watched.added[path] = layer.observe(path, watched.synced);
    if (!S_ISDIR(mode)) news_.push_back(path);
  }
  if (!S_ISDIR(mode)) return;
  Strings names;
  if (const OpenDirectory directory{own, 0500}) {
    const auto watch = watcher_->add(directory.get(), own);
    everything_ = everything_ || watch == Watcher::Added::NoRoom;
    if (depth == Depth::Unwatched && watch == Watcher::Added::Known) return;
    for (auto& entry : list_directory(directory.get())) names.push_back(std::move(entry.name));
  }
  for (const auto& name : names) look_at(watched, join_path(path, name), depth);
}

}  // namespace cordon
