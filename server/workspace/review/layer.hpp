#pragma once

#include <map>
#include <string>
#include <vector>

#include "guard/discarded.hpp"
#include "sandbox/layer_place.hpp"
#include "session/directory.hpp"
#include "workspace/review/stamp.hpp"

namespace cordon {

/// A longer text is not kept as a base, and so is never merged.
constexpr size_t kLargestBase = size_t{1} << 20;

using Bases = std::map<std::string, Base>;

/// A session's layer over one directory, on disk.
class Layer {
 public:
  /// Makes it ready to be mounted, and creates it if need be. Throws if the state's file system cannot hold one.
  static Layer prepare(const SessionDir& session, const std::string& root);
  /// One for a private home, which cannot hold a deletion. It is stored only by store().
  static Layer without_overlay(const SessionDir& session, const std::string& root);
  static std::vector<Layer> all(const SessionDir& session);

  const std::string& root() const { return root_; }
  const LayerPlace& place() const { return place_; }
  int64_t created() const { return created_; }
  bool has_overlay() const { return has_overlay_; }
  /// The same layer with its files in that private home or, for "", in its own directory.
  Layer with_upper(const std::string& lent) const;
  void store() const;
  /// Where the layer keeps its version of a real path.
  std::string upper_of(const std::string& path) const { return place_.upper() + path.substr(root_.size()); }
  /// Whether the layer may show something else than the real files at or below a path.
  bool differs_at(const std::string& path) const;

  /// Whether what a private home has at this path only shows the real file: a symlink to that or to its redacted copy,
  /// or a copy that nobody has written to.
  bool is_provided(const std::string& path) const;
  /// Unless the agent has a version of its own there.
  void provide_copy(const std::string& path, unsigned mode, std::string_view text) const;
  /// Whether it has more below a directory than what is provided and, in a home, caches.
  bool has_own_files(const std::string& path, const std::string& home) const;

  /// Also keeps a copy of the real file if it is text, for a merge.
  Base observe(const std::string& path, int64_t since) const;
  /// Where that copy is, if there is one. It has the mode that the real file had.
  std::string base_text_file(const std::string& path, const std::string& stamp) const;
  Bases load_bases() const;
  /// A path keeps its first base until it is forgotten.
  void save_bases(const Bases& added, const Strings& forgotten) const;

  /// Takes the layer's version of one name away, so that the real one shows. A directory goes only if it is empty.
  void drop(const std::string& path, const Bases& bases) const;
  /// Makes a discarded item the layer's version. False if something that the layer has is in the way.
  bool hold(const DiscardedItem& item) const;
  /// Gives the layer the directories above a path, as the kernel would for a write there.
  bool make_way_to(const std::string& path) const;

 private:
  Layer(std::string root, LayerPlace place, int64_t created);
  void keep_base_text(const std::string& path, const std::string& stamp, unsigned mode) const;
  void spell_out_deletions(int directory, const std::string& path, int64_t since) const;

  std::string root_;
  LayerPlace place_;
  int64_t created_;
  bool has_overlay_ = true;
};

/// When the layer first had its own version of the path or of a directory above it.
int64_t covered_since(const Layer& layer, const Bases& bases, std::string path);

}  // namespace cordon
