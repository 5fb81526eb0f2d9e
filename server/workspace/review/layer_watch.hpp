#pragma once

#include <deque>
#include <set>

#include "os/watcher.hpp"
#include "workspace/review/layer.hpp"

namespace cordon {

/// Notes the base of each name that appears in a session's layers, caches apart.
class LayerWatch {
 public:
  explicit LayerWatch(std::string home) : home_(std::move(home)) {}

  void add(Layer layer);
  /// Null if there is none over exactly that directory.
  const Layer* find(const std::string& root) const;
  /// Returns the files that the layers have taken up or deleted since the last time.
  Strings drain_events();

 private:
  struct Watched {
    Layer layer;
    std::set<std::string> known;
    int64_t synced;
    Bases added = {};
    Strings forgotten = {};
  };
  enum class Depth { All, Unwatched };
  void look_at(Watched& watched, const std::string& path, Depth depth);

  std::string home_;
  std::optional<Watcher> watcher_;
  std::deque<Watched> layers_;
  bool everything_ = false;
  Strings news_;
};

}  // namespace cordon
