#include "os/lookout.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/linux/inotify.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

constexpr uint32_t kOfNames = IN_CREATE | IN_MOVE | IN_DELETE | IN_ATTRIB;
constexpr uint32_t kOfFile = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB;
constexpr int kMostLinksFollowed = 40;
constexpr const char* kAnyName = "";

/// Elsewhere a file can change with no event: on another machine, or in a rollback of ZFS.
bool is_on_local_file_system(const std::string& path) {
  constexpr uint32_t kBcachefs = 0xca451a4e;
  constexpr std::array<uint32_t, 7> kLocal{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                           TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, kBcachefs};
  struct statfs system {};
  return statfs(path.c_str(), &system) == 0 &&
         std::count(kLocal.begin(), kLocal.end(), static_cast<uint32_t>(system.f_type)) > 0;
}

/// A directory may ignore case, and beyond ASCII only its file system knows which names are the same.
std::string folded_name(std::string_view name) {
  return std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; }) ? lower(name) : kAnyName;
}

/// Nothing in it can be seen until its mode or owner changes.
bool is_anothers_closed_directory(const std::string& path) {
  return access(path.c_str(), X_OK) != 0 && examine(path).st_uid != geteuid();
}

}  // namespace

class Lookout::State : Inotify::Reader {
 public:
  explicit State(Aspect aspect) : aspect_(aspect) {
    const std::lock_guard lock(inotify_->mutex);
    inotify_->readers.insert(this);
  }

  ~State() override {
    const std::lock_guard lock(inotify_->mutex);
    inotify_->readers.erase(this);
    for (const auto& each : watched_) inotify_->release(each.first);
  }

  void watch(const Strings& paths, const std::string& steady) {
    const std::lock_guard lock(inotify_->mutex);
    const auto earlier = std::exchange(watched_, {});
    quiet_ = inotify_->read_events();
    mounts_seen_ = mount_changes();
    Round round;
    for (const auto& path : paths) {
      quiet_ = quiet_ && path.starts_with('/');
      const std::string file = !steady.empty() && within(path, steady)
                                   ? follow(steady, "." + path.substr(steady.size()), round, 0)
                                   : follow("/", path, round, 0);
      if (aspect_ == Aspect::Contents && !file.empty()) watch_contents(file, round);
    }
    for (const auto& each : earlier) inotify_->release(each.first);
  }

  void forget() {
    const std::lock_guard lock(inotify_->mutex);
    quiet_ = false;
  }

  bool is_quiet() {
    const std::lock_guard lock(inotify_->mutex);
    if (quiet_ && (!inotify_->read_events() || mount_changes() != mounts_seen_)) quiet_ = false;
    return quiet_;
  }

 private:
  struct Watched {
    uint32_t events = 0;
    std::set<std::string> names;
  };
  /// Each name is looked at once, however many paths go through it.
  struct Round {
    std::unordered_map<std::string, Watched*> directories;
    std::unordered_map<std::string, std::string> destinations;
  };

  void deliver(const inotify_event& event) override {
    if (!quiet_) return;
    const auto found = watched_.find(event.wd);
    if (found == watched_.end()) return void(quiet_ = (event.mask & IN_Q_OVERFLOW) == 0);
    const auto& [events, names] = found->second;
    if ((event.mask & (events | IN_IGNORED | IN_UNMOUNT)) == 0) return;
    const std::string name = event.len == 0 ? kAnyName : folded_name(event.name);
    quiet_ = name != kAnyName && !names.contains(kAnyName) && !names.contains(name);
  }

  bool needs(int watch) const override { return watched_.contains(watch); }

  /// Null if it needs no watch, or can have none. A watch on the directory above has to be in place.
  Watched* add(const std::string& path, uint32_t events, uint32_t flags) {
    const int watch =
        inotify_add_watch(inotify_->queue.get(), path.c_str(), events | flags | IN_DONT_FOLLOW | IN_MASK_ADD);
    if (watch < 0) {
      quiet_ = quiet_ && (errno == ENOENT || errno == ENOTDIR ||
                          (errno == EACCES && (flags & IN_ONLYDIR) != 0 && is_anothers_closed_directory(path)));
      return nullptr;
    }
    quiet_ = quiet_ && is_on_local_file_system(path);
    watched_[watch].events |= events;
    return &watched_[watch];
  }

  Watched* watch_directory(const std::string& path, Round& round) {
    const auto [known, is_new] = round.directories.try_emplace(path);
    if (is_new) known->second = add(path, kOfNames, IN_ONLYDIR | IN_EXCL_UNLINK);
    return known->second;
  }

  void watch_contents(const std::string& file, Round& round) {
    if (file_type(file) != FileType::Directory) {
      // Its directory would not hear of a write through another hard link.
      add(file, kOfFile, 0);
    } else if (Watched* directory = watch_directory(file, round)) {
      directory->names.insert(kAnyName);
    }
  }

  /// Watches each name before it is read, so that none changes unseen. Empty if the path ends before its last name.
  std::string follow(std::string at, const std::string& path, Round& round, int links) {
    quiet_ = quiet_ && links < kMostLinksFollowed;
    if (path.starts_with('/')) at = "/";
    for (const auto& name : split(path, '/')) {
      if (!quiet_ || at.empty()) return "";
      if (name != ".") at = name == ".." ? parent_of(at) : step(at, name, round, links);
    }
    return at;
  }

  std::string step(const std::string& from, const std::string& name, Round& round, int links) {
    const std::string path = join_path(from, name);
    if (const auto known = round.destinations.find(path); known != round.destinations.end()) return known->second;
    Watched* directory = watch_directory(from, round);
    if (directory == nullptr) return "";
    directory->names.insert(folded_name(name));
    const std::string target = link_target(AT_FDCWD, path);
    return round.destinations[path] = target.empty() ? path : follow(from, target, round, links + 1);
  }

  Aspect aspect_;
  std::shared_ptr<Inotify> inotify_ = Inotify::shared();
  std::unordered_map<int, Watched> watched_;
  uint64_t mounts_seen_ = 0;
  bool quiet_ = false;
};

Lookout::Lookout(Aspect aspect) : state_(std::make_unique<State>(aspect)) {}
Lookout::~Lookout() = default;

void Lookout::watch(const Strings& paths, const std::string& steady) { state_->watch(paths, steady); }
void Lookout::forget() { state_->forget(); }
bool Lookout::is_quiet() { return state_->is_quiet(); }

}  // namespace cordon
