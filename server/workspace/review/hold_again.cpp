#include "workspace/review/hold_again.hpp"

#include <algorithm>
#include <set>

#include "guard/quarantine.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

class Reholder {
 public:
  Reholder(const Pending& pending, const Policy& policy, const std::vector<DiscardedItem>& items)
      : pending_(pending), policy_(policy) {
    for (const Change& change : pending.changes()) {
      if (change.group != Change::Group::Same || change.locked) held_.emplace(change.path, &change);
    }
    for (const DiscardedItem& item : items) {
      if (item.mode == 0) deletions_[item.path] = &item;
      if (item.mode != 0) versions_.insert(item.path);
    }
  }

  /// Parents have to come before their children, and a deletion before what takes its place.
  HeldIn hold(const DiscardedItem& item) {
    const auto [first, last] = held_.equal_range(item.path);
    for (auto held = first; held != last; ++held) {
      const Change& change = *held->second;
      if (is_same(item, change)) return change.layer != nullptr ? HeldIn::Layer : HeldIn::Quarantine;
    }
    const bool directory = S_ISDIR(examine(item.path).st_mode);
    const Layer* layer = first == last ? layer_for(item.path) : nullptr;
    if (item.mode == 0) {
      if (is_replaced(item.path)) return HeldIn::Layer;
      if (first != last) fail("another change to it is held, and a deletion cannot be held beside that");
      if (layer == nullptr) fail("a deletion can be held only in a layer, and this session has none there");
      if (directory && !is_as_deleted(item.path)) fail("it has changed since, so only its files' deletions are held");
      // What takes its place stands for the deletion too.
      if (!versions_.contains(item.path) && !layer->hold(item)) fail("a change that is held is in the way");
      replaced_.insert(item.path);
      return HeldIn::Layer;
    }
    // In a layer, a file in place of a directory would delete all that is in it.
    const bool deletes_more = directory && !S_ISDIR(item.mode) && !replaced_.contains(item.path);
    if (layer != nullptr && !deletes_more && layer->hold(item)) return HeldIn::Layer;
    quarantine_again(pending_.session().file("held"), item);
    return HeldIn::Quarantine;
  }

 private:
  static bool is_same(const DiscardedItem& item, const Change& change) {
    if (item.mode == 0 || change.new_mode == 0) return item.mode == change.new_mode;
    if ((examine(change.source).st_mode & (S_IFMT | 0777)) != item.mode) return false;
    return S_ISDIR(item.mode) || same_content(item.source, change.source);
  }

  const Layer* layer_for(const std::string& path) const {
    const FileRule* rule = Walk::to(policy_, path).layer();
    for (const Layer& layer : pending_.layers()) {
      if (rule != nullptr && layer.root() == rule->path && path != layer.root()) return &layer;
    }
    return nullptr;
  }

  bool is_replaced(std::string path) const {
    while (path != "/" && !replaced_.contains(path)) path = parent_of(path);
    return path != "/";
  }

  /// Whether the real tree has nothing but what the agent deleted.
  bool is_as_deleted(const std::string& path) const {
    const auto deletion = deletions_.find(path);
    if (deletion == deletions_.end() || deletion->second->stamp != version_stamp(path)) return false;
    const auto entries = list_directory(open_directory(path).get());
    return std::all_of(entries.begin(), entries.end(),
                       [&](const DirectoryEntry& entry) { return is_as_deleted(join_path(path, entry.name)); });
  }

  const Pending& pending_;
  const Policy& policy_;
  std::multimap<std::string, const Change*> held_;
  std::map<std::string, const DiscardedItem*> deletions_;
  std::set<std::string> versions_;
  std::set<std::string> replaced_;  ///< The layer hides these, with all below them.
};

}  // namespace

std::vector<HeldAgain> hold_again(const Pending& pending, const Policy& policy, const std::vector<DiscardedItem>& items,
                                  Progress& progress) {
  std::vector<HeldAgain> results;
  for (const DiscardedItem& item : items) {
    if (item.mode != 0 || examine(item.path).st_mode != 0) results.push_back({&item});
  }
  std::stable_sort(results.begin(), results.end(),
                   [](const HeldAgain& a, const HeldAgain& b) { return a.item->path < b.item->path; });
  Reholder reholder(pending, policy, items);
  for (HeldAgain& result : results) {
    progress.count();
    try {
      result.place = reholder.hold(*result.item);
    } catch (const Error& error) {
      result.why_not = error.what();
    }
  }
  return results;
}

}  // namespace cordon
