#include "workspace/undo/scanner.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "git/names.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

constexpr uint64_t kLargestIgnored = uint64_t{1} << 20;
constexpr uint64_t kLargestFile = uint64_t{256} << 20;
constexpr uint64_t kBlock = 4096;
// Some file systems count time in steps of two seconds.
constexpr int64_t kGrainNs = 2'100'000'000;
constexpr size_t kMaxDepth = 200;

/// Restoring one of git's locks would stop git.
bool is_passing(const std::string& path) { return name_of(path) == kDraftName || is_git_lock(path); }

}  // namespace

Scanner::Scanner(ObjectStore& store, IgnoreRules& rules, Upkeep upkeep) : store_(store), rules_(rules) {
  if (upkeep == Upkeep::Watching) watcher_.emplace(Watcher::Scope::Contents);
}

void Scanner::start_from(ScanState state) {
  state_ = std::move(state);
  everything_ = true;
}

void Scanner::drain_events() {
  const Watcher::Batch batch = watcher_ ? watcher_->drain() : Watcher::Batch{.events = {}, .overflowed = true};
  everything_ = everything_ || batch.overflowed || unwatched_;
  if (everything_) return;
  for (const auto& event : batch.events) {
    const std::string path = join_path(event.directory, event.name);
    if (is_passing(path)) continue;
    Changed* at = &changed_;
    for (const auto& name : components(path)) at = &at->below[name];
  }
}

bool Scanner::may_have_changed(const Strings& roots) {
  drain_events();
  everything_ = everything_ || roots != roots_;
  return everything_ || !changed_.below.empty();
}

Scanner::Result Scanner::scan(const Request& request, Progress& progress) {
  const int64_t started = now_ns();
  may_have_changed(request.roots);
  request_ = &request;
  progress_ = &progress;
  result_ = {};
  seen_.clear();
  // If this throws, the next scan makes up for it.
  const bool everything = std::exchange(everything_, true);
  Changed changed = std::exchange(changed_, {});
  Tree before = store_.read_tree(state_.top);
  Tree top;
  for (const auto& root : request.roots) {
    Changed* at = &changed;
    for (const auto& name : components(root)) at = &at->below[name];
    const unsigned mode = examine(root).st_mode;
    if (S_ISDIR(mode)) top[root] = scan_directory(root, mode, before[root], everything ? nullptr : at);
  }
  state_.top = result_.top = {S_IFDIR, store_.write_tree(top)};
  if (everything) {
    state_.trusted_before = started - kGrainNs;
    state_.directories.clear();
  }
  for (const auto& [path, inode] : std::exchange(seen_, {})) state_.directories[path] = inode;
  roots_ = request.roots;
  everything_ = top.size() < roots_.size();
  return std::move(result_);
}

TreeEntry Scanner::scan_directory(const std::string& path, unsigned mode, const TreeEntry& old,
                                  const Changed* changed) {
  const OpenDirectory directory(path, 0500);
  struct stat info {};
  if (!directory && errno == ENOENT) return {};
  if (!directory || fstat(directory.get(), &info) != 0 || components(path).size() > kMaxDepth) return leave_out(path);
  // Watched before it is read, so that no change falls in between.
  const auto watch = watcher_ ? watcher_->add(directory.get(), path) : Watcher::Added::New;
  unwatched_ = unwatched_ || watch == Watcher::Added::NoRoom;
  const auto known = state_.directories.find(path);
  const bool same = known != state_.directories.end() && known->second == info.st_ino && old.is_directory();
  seen_[path] = info.st_ino;
  if (request_->learns_rules && !is_in_git(path)) rules_.learn(path);

  Tree before = store_.read_tree(old);
  Tree tree;
  if (changed != nullptr && same && watch == Watcher::Added::Known) {
    tree = before;
    for (const auto& [name, below] : changed->below)
      tree[name] = scan_name(directory.get(), join_path(path, name), before[name], Times::Doubted, &below);
  } else {
    auto entries = list_directory(directory.get());
    // If the budget runs out, the user's own files have had theirs.
    std::partition(entries.begin(), entries.end(), [](const auto& entry) { return entry.name != ".git"; });
    for (const auto& entry : entries)
      tree[entry.name] = scan_name(directory.get(), join_path(path, entry.name), before[entry.name],
                                   same ? Times::Trusted : Times::Doubted, nullptr);
  }
  const auto is_nothing = [](const auto& each) { return each.second.mode == 0; };
  std::erase_if(tree, is_nothing);
  std::erase_if(before, is_nothing);
  return {mode & (S_IFMT | 0777), old.is_directory() && tree == before ? old.id : store_.write_tree(tree)};
}

TreeEntry Scanner::scan_name(int parent, const std::string& path, const TreeEntry& old, Times times,
                             const Changed* changed) {
  progress_->count();
  const std::string name = name_of(path);
  const struct stat info = examine(parent, name);
  const bool barred = info.st_mode == 0 && errno == EACCES;
  const unsigned mode = info.st_mode & (S_IFMT | 0777);
  if (is_passing(path) || path == request_->state || path == request_->state + "-caches") return {};
  if (barred) return leave_out(path);
  if (S_ISDIR(mode)) {
    // Asking is slow, and what the last scan of these roots kept is not ignored.
    const bool kept = old.is_directory() && roots_ == request_->roots;
    return !kept && rules_.ignores(path, FileType::Directory) ? TreeEntry{} : scan_directory(path, mode, old, changed);
  }
  if (S_ISLNK(mode)) return {S_IFLNK, store_.write_blob(link_target(parent, name))};
  if (!S_ISREG(mode)) return {};
  if (static_cast<uint64_t>(info.st_size) > kLargestIgnored && rules_.ignores(path, FileType::File)) return {};
  if (times == Times::Trusted && old.mode == mode && change_time_ns(info) < state_.trusted_before) return old;
  return store_file(parent, path, info);
}

TreeEntry Scanner::store_file(int parent, const std::string& path, const struct stat& info) {
  const auto size = static_cast<uint64_t>(info.st_size);
  const uint64_t cost = std::max(size, kBlock);
  // A large file must not crowd out the small ones after it.
  const uint64_t limit = size > kLargestIgnored ? request_->budget / 4 * 3 : request_->budget;
  if (result_.bytes + cost > limit || (size > kLargestFile && !is_in_git(path))) return leave_out(path);
  const Fd file = open_regular(parent, name_of(path));
  if (!file) return errno == ENOENT ? TreeEntry{} : leave_out(path);
  result_.bytes += cost;
  const unsigned mode = info.st_mode & (S_IFMT | 0777);
  if (size <= kLargestIgnored) return {mode, store_.write_blob(read_all(file.get(), 2 * kLargestIgnored))};
  const auto id = store_.write_blob(size, [&](const Sink& sink) {
    // Bounded, because a job may be adding to it.
    for (uint64_t done = 0; done < size; done += kLargestIgnored) {
      progress_->pulse();
      sink(read_all(file.get(), kLargestIgnored));
    }
  });
  return id ? TreeEntry{mode, *id} : leave_out(path);
}

TreeEntry Scanner::leave_out(const std::string& path) {
  constexpr size_t kNamed = 100;
  if (result_.not_kept.size() < kNamed) result_.not_kept.push_back(path);
  return {TreeEntry::kNotKept};
}

}  // namespace cordon
