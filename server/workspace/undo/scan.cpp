#include "workspace/undo/scan.hpp"

#include <future>
#include <thread>

#include "git/ignore_rules.hpp"
#include "git/names.hpp"
#include "git/packs.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/toolchain.hpp"
#include "workspace/undo/clean_files.hpp"
#include "workspace/undo/listing.hpp"

namespace cordon {
namespace {

constexpr uint64_t kFullScanBudget = uint64_t{8} << 30;
constexpr uint64_t kPartialScanBudget = uint64_t{1} << 30;
constexpr uint64_t kSmallFile = uint64_t{256} << 10;
constexpr size_t kMaxDepth = 200;
// A write sets the times before it copies its bytes.
constexpr int64_t kLongestWriteNs = 50'000'000;

struct Extent {
  uint64_t names = 0;
  uint64_t bytes = 0;

  void add(const Extent& other) {
    names += other.names;
    bytes += other.bytes;
  }
  bool is_too_much_to_ignore() const { return names > 20'000 || bytes > uint64_t{512} << 20; }
};

/// It stops once that is too much.
void measure(const std::string& path, size_t depth, Extent& extent) {
  const Fd directory = open_directory(path);
  for (const auto& [name, type] : list_directory(directory.get())) {
    if (extent.is_too_much_to_ignore()) return;
    const auto size = static_cast<uint64_t>(examine(directory.get(), name).st_size);
    extent.add({1, type == FileType::File && size <= kLargestKeptFile ? size : 0});
    if (type == FileType::Directory && depth < kMaxDepth) measure(join_path(path, name), depth + 1, extent);
  }
}

class Scan {
 public:
  Scan(Store& store, const ScanRequest& request, Progress& progress)
      : store_(store),
        request_(request),
        progress_(progress),
        trusted_before_(request.started - kLongestWriteNs),
        rules_(parent_of(store.objects.directory()) + "/ignore-", request.home) {}

  ScanResult run() {
    const Tree before = store_.objects.read_tree(request_.changed != nullptr ? request_.earlier : TreeEntry{});
    Tree top;
    for (const auto& root : request_.roots) {
      Place place{root, entry_in(before, root), request_.changed};
      for (const auto& name : components(root)) place.changed = below(place.changed, name);
      const struct stat info = examine(root);
      if (!S_ISDIR(info.st_mode)) continue;
      root_ = root;
      const bool is_first = store_.database.run("SELECT 1 FROM directories WHERE path = ?", {root}) == 0;
      clean_ = is_first ? CleanFiles::of(store_, root) : std::nullopt;
      top[root] = directory(place, kept_mode(info)).entry;
    }
    result_.top = {S_IFDIR, store_.objects.write_tree(top)};
    return std::move(result_);
  }

 private:
  struct Place {
    std::string path;
    TreeEntry old;
    const ChangedNames* changed = nullptr;  ///< If it is null, everything is looked at.
    bool measured = false;                  ///< It lies in an ignored directory that is small enough.
    size_t depth = 0;
  };
  struct Found {
    TreeEntry entry;
    uint64_t stamp = 0;
    Extent extent = {};
  };

  static const ChangedNames* below(const ChangedNames* changed, const std::string& name) {
    static const ChangedNames kNothing;
    if (changed == nullptr) return nullptr;
    const auto found = changed->below.find(name);
    return found == changed->below.end() ? &kNothing : &found->second;
  }

  Found directory(const Place& place, unsigned mode) {
    const OpenDirectory opened(place.path, 0500);
    if (!opened && errno == ENOENT) return {};
    if (!opened || place.depth > kMaxDepth) return leave_out(place, TreeEntry::kUnreadable);
    // It is watched before it is read, so that no change falls in between.
    const auto watch = request_.watcher != nullptr
                           ? request_.watcher->add(opened.get(), place.path, Watcher::Extent::Tree)
                           : Watcher::Added::New;
    if (watch == Watcher::Added::NoRoom) {
      const std::lock_guard lock(mutex_);
      result_.out_of_watches = true;
    }
    const ChangedNames* changed = watch == Watcher::Added::Known && place.old.is_directory() ? place.changed : nullptr;
    const Listing known = Listing::read(store_, place.path);
    Listing now{.own_stamp = scan_stamp(examine(opened.get(), "."), trusted_before_)};
    if (changed != nullptr) {
      now.tree = place.old.id == known.id ? known.tree : store_.objects.read_tree(place.old);
      Strings names;
      for (const auto& [name, more] : changed->below) names.push_back(name);
      add_names(now.tree, place.path, names, known);
    } else if (now.own_stamp != 0 && now.own_stamp == known.own_stamp) {
      now.tree = known.tree;
    } else {
      Strings names;
      for (auto& entry : list_directory(opened.get())) names.push_back(std::move(entry.name));
      add_names(now.tree, place.path, names, known);
    }
    const Extent extent = look_at_names(opened.get(), place, changed, known, now);
    const bool same_tree = known.id != ObjectId{} && now.tree == known.tree;
    now.id = same_tree ? known.id : store_.objects.write_tree(now.tree);
    if (!same_tree || now.stamps != known.stamps || now.own_stamp != known.own_stamp) now.write(store_, place.path);
    return {{mode, now.id}, 0, extent};
  }

  void add_names(Tree& tree, const std::string& directory, const Strings& names, const Listing& known) const {
    const bool holds_state = directory == parent_of(request_.state);
    Tree::sequence_type entries;
    for (const auto& name : names) {
      const bool is_state =
          holds_state && is_one_of(join_path(directory, name), {request_.state, request_.state + "-caches"});
      if (!is_state && !is_passing_name(directory, name)) entries.emplace_back(name, entry_in(known.tree, name));
    }
    tree.insert(std::make_move_iterator(entries.begin()), std::make_move_iterator(entries.end()));
  }

  /// Brings the entries of `now` up to date, and gives them their stamps.
  Extent look_at_names(int opened, const Place& place, const ChangedNames* changed, const Listing& known,
                       Listing& now) {
    std::vector<Found> found(now.tree.size());
    std::vector<std::future<void>> helpers;
    for (size_t i = 0; i < found.size(); ++i) {
      const auto& [name, old] = *now.tree.nth(i);
      const Listing::Name last = known.find(name, i);
      if (changed != nullptr && !changed->below.contains(name)) {
        found[i] = {old, last.entry == old ? last.stamp : 0};
        continue;
      }
      const ChangedNames* inside = below(changed, name);
      const struct stat info = examine(opened, name);
      const bool barred = info.st_mode == 0 && errno != ENOENT;
      const uint64_t stamp = is_git_pack(place.path, name) ? pack_stamp(info) : scan_stamp(info, trusted_before_);
      if (stamp != 0 && stamp == last.stamp && (inside == nullptr || !inside->written)) {
        found[i] = {last.entry, stamp, {1, last.entry.is_left_out() ? 0 : static_cast<uint64_t>(info.st_size)}};
        continue;
      }
      const Place child{join_path(place.path, name), old, inside, place.measured, place.depth + 1};
      if (barred) {
        found[i] = leave_out(child, TreeEntry::kUnreadable);
      } else if (!S_ISDIR(info.st_mode)) {
        found[i] = file(opened, child, info);
      } else if ((inside == nullptr || !old.is_directory()) && take_thread()) {
        helpers.push_back(std::async(std::launch::async, [this, child, info, &result = found[i]] {
          result = subdirectory(child, kept_mode(info));
          ++free_threads_;
        }));
      } else {
        found[i] = subdirectory(child, kept_mode(info));
      }
    }
    ++free_threads_;
    for (auto& helper : helpers) helper.get();
    --free_threads_;
    progress_.count(changed != nullptr ? changed->below.size() : found.size());
    Extent extent;
    Tree::sequence_type entries = now.tree.extract_sequence();
    for (size_t i = 0; i < found.size(); ++i) {
      entries[i].second = found[i].entry;
      if (found[i].entry.mode != 0) now.stamps.push_back(found[i].stamp);
      extent.add(found[i].extent);
    }
    const auto is_gone = [](const auto& each) { return each.second.mode == 0; };
    entries.erase(std::remove_if(entries.begin(), entries.end(), is_gone), entries.end());
    now.tree.adopt_sequence(boost::container::ordered_unique_range, std::move(entries));
    return extent;
  }

  bool take_thread() {
    int free = free_threads_;
    return free > 0 && free_threads_.compare_exchange_strong(free, free - 1);
  }

  Found subdirectory(Place place, unsigned mode) {
    const TreeEntry& old = place.old;
    const bool was_left = old.mode == TreeEntry::kRebuilt || old.mode == TreeEntry::kLargeDirectory;
    if (was_left && !request_.reconsiders && identity_of(place.path) == old.id) return leave_out(place, old.mode);
    const Strings& patterns = toolchains().rebuilt;
    const std::string name = name_of(place.path);
    const bool may_be_rebuilt =
        (request_.reconsiders || !old.is_directory()) &&
        std::any_of(patterns.begin(), patterns.end(), [&](const auto& each) { return wildcard_match(each, name); });
    if ((may_be_rebuilt || (!old.is_directory() && !place.measured)) && is_ignored(place.path)) {
      if (may_be_rebuilt) return leave_out(place, TreeEntry::kRebuilt);
      Extent extent;
      measure(place.path, place.depth, extent);
      if (extent.is_too_much_to_ignore()) return leave_out(place, TreeEntry::kLargeDirectory);
      place.measured = true;
    }
    Found found = directory(place, mode);
    if (request_.reconsiders && found.extent.is_too_much_to_ignore() && is_ignored(place.path))
      return leave_out(place, TreeEntry::kLargeDirectory);
    ++found.extent.names;
    return found;
  }

  bool is_ignored(const std::string& path) {
    const std::lock_guard lock(rules_mutex_);
    return rules_.ignores(root_, path, FileType::Directory);
  }

  Found file(int parent, const Place& place, const struct stat& info) {
    const std::string name = name_of(place.path);
    const auto size = static_cast<uint64_t>(info.st_size);
    if (S_ISLNK(info.st_mode)) return kept(info, store_.objects.write_blob(link_target(parent, name)));
    if (!S_ISREG(info.st_mode)) return {};
    if (const auto id = clean_ && size <= kLargestKeptFile ? clean_->id_of(place.path, info) : std::nullopt)
      return kept(info, *id);
    if (is_git_pack(parent_of(place.path), name)) return pack(parent, place, info);
    return copy(parent, place, info);
  }

  Found pack(int parent, const Place& place, const struct stat& info) {
    // git sets a pack's times whenever it is given an object that the pack has.
    const bool only_touched = place.changed != nullptr && !place.changed->written && place.old.is_file();
    const auto id = only_touched ? std::optional(place.old.id) : store_.packs.keep(parent, name_of(place.path));
    return id ? Found{{kept_mode(info), *id}, pack_stamp(info)} : copy(parent, place, info);
  }

  Found copy(int parent, const Place& place, const struct stat& info) {
    const auto size = static_cast<uint64_t>(info.st_size);
    if (size > kLargestKeptFile && !is_in_git(place.path)) return leave_out(place, TreeEntry::kLargeFile);
    // A large file must not crowd out the small ones after it.
    const uint64_t budget = request_.changed == nullptr ? kFullScanBudget : kPartialScanBudget;
    const uint64_t used = store_.objects.bytes_written() + size;
    if (used > budget || (size > kSmallFile && (used > budget / 4 * 3 || !store_.objects.has_room_for(size))))
      return leave_out(place, TreeEntry::kLargeFile);
    const Fd opened = open_regular(parent, name_of(place.path));
    if (!opened) return errno == ENOENT ? Found{} : leave_out(place, TreeEntry::kUnreadable);
    return kept(info, store_.objects.write_file(opened.get(), size, place.old.id, progress_));
  }

  Found kept(const struct stat& info, const ObjectId& id) const {
    return {{kept_mode(info), id}, scan_stamp(info, trusted_before_), {1, static_cast<uint64_t>(info.st_size)}};
  }

  Found leave_out(const Place& place, unsigned why) {
    constexpr size_t kNamed = 100;
    const TreeEntry entry{why, identity_of(place.path)};
    const std::lock_guard lock(mutex_);
    if (why == TreeEntry::kRebuilt || why == TreeEntry::kLargeDirectory) result_.left_out[place.path] = why;
    if (why != TreeEntry::kRebuilt && place.old.mode != why && result_.not_kept.size() < kNamed)
      result_.not_kept.push_back(place.path);
    return {entry};
  }

  Store& store_;
  const ScanRequest& request_;
  Progress& progress_;
  int64_t trusted_before_;
  std::string root_;
  std::optional<CleanFiles> clean_;
  std::atomic<int> free_threads_ = static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 2U, 8U)) - 1;
  std::mutex rules_mutex_;
  IgnoreRules rules_;
  std::mutex mutex_;
  ScanResult result_;
};

}  // namespace

bool is_passing_name(const std::string& directory, const std::string& name) {
  return name.starts_with(kDraftName) || (name.ends_with(".lock") && is_git_lock(join_path(directory, name)));
}

ScanResult scan_project(Store& store, const ScanRequest& request, Progress& progress) {
  return Scan(store, request, progress).run();
}

}  // namespace cordon
