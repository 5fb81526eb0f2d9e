// FSEvents over inotify. Like the real thing it reports late, merges what has happened to a path, repeats a path's
// earlier flags, reports a write only at the close, and says nothing of what a renamed directory holds.

#include <CoreServices/CoreServices.h>
#include <poll.h>
#include <sys/inotify.h>

#include <array>
#include <set>
#include <thread>

#include "mac/requests.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace {

using namespace cordon;

/// Every CoreFoundation object here is a list of paths.
const Strings& paths_in(CFTypeRef object) { return *static_cast<const Strings*>(object); }

uint32_t flags_for(uint32_t mask) {
  if ((mask & IN_CREATE) != 0) return kFSEventStreamEventFlagItemCreated;
  if ((mask & IN_DELETE) != 0) return kFSEventStreamEventFlagItemRemoved;
  if ((mask & IN_MOVE) != 0) return kFSEventStreamEventFlagItemRenamed;
  return (mask & IN_ATTRIB) != 0 ? kFSEventStreamEventFlagItemInodeMetaMod : kFSEventStreamEventFlagItemModified;
}

}  // namespace

struct __FSEventStream {
  FSEventStreamCallback callback;
  void* info;
  Strings roots;
  Fd inotify{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  Pipe stop = make_pipe();
  std::map<int, std::string> directories = {};
  std::map<std::string, uint32_t> history = {};
  Strings due = {};
  Strings held = {};
  std::set<std::string> closed = {};  ///< These could not be watched yet.
  bool complete = true;
  std::thread thread = {};

  void note(const std::string& path, uint32_t flags) {
    history[path] |= flags;
    if (due.empty() || due.back() != path) due.push_back(path);
  }

  /// What a new directory holds got there before it could be watched.
  void watch(const std::string& path, bool is_new) {
    constexpr uint32_t kEvents = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE_SELF |
                                 IN_DELETE_SELF | IN_ONLYDIR | IN_DONT_FOLLOW;
    const int number = inotify_add_watch(inotify.get(), path.c_str(), kEvents);
    if (number < 0) {
      complete = complete && errno != ENOSPC;
      // fseventsd sees into a directory whatever its mode.
      if (errno == EACCES) closed.insert(path);
      return;
    }
    directories[number] = path;
    for (const auto& name : list_names(path)) {
      const std::string below = join_path(path, name);
      struct stat entry {};
      const bool is_directory = lstat(below.c_str(), &entry) == 0 ? S_ISDIR(entry.st_mode) : errno == EACCES;
      // A rename sets a directory's change time, and not the other.
      const bool was_moved =
          is_directory && change_time_ns(entry) > entry.st_mtim.tv_sec * 1'000'000'000 + entry.st_mtim.tv_nsec;
      if (is_new) note(below, was_moved ? kFSEventStreamEventFlagItemRenamed : kFSEventStreamEventFlagItemCreated);
      if (is_directory) watch(below, is_new && !was_moved);
    }
  }

  void take(const inotify_event& event) {
    if ((event.mask & IN_Q_OVERFLOW) != 0) {
      for (const auto& root : roots) watch(root, false);
      return note(roots[0], kFSEventStreamEventFlagMustScanSubDirs);
    }
    const auto directory = directories.find(event.wd);
    if (directory == directories.end()) return;
    if ((event.mask & (IN_MOVE_SELF | IN_DELETE_SELF)) != 0 && directory->second == roots[0]) {
      leave(roots[0]);
      closed.insert(roots[0]);
      return note(roots[0], kFSEventStreamEventFlagRootChanged);
    }
    if ((event.mask & IN_IGNORED) != 0) return void(directories.erase(directory));
    if (event.len == 0) return;
    const std::string path = join_path(directory->second, event.name);
    note(path, flags_for(event.mask));
    if ((event.mask & IN_ISDIR) == 0) return;
    if ((event.mask & IN_MOVED_FROM) != 0) leave(path);
    if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0) watch(path, (event.mask & IN_CREATE) != 0);
  }

  void leave(const std::string& path) {
    std::erase_if(directories, [&](const auto& each) { return within(each.second, path); });
  }

  void report() {
    for (const auto& path : std::exchange(closed, {})) {
      watch(path, true);
      if (path == roots[0] && !exists(path)) closed.insert(path);
    }
    std::vector<uint32_t> flags;
    for (const auto& path : due) flags.push_back(history[path]);
    const std::vector<uint64_t> ids(due.size());
    if (!due.empty()) callback(this, info, due.size(), c_strings(due).data(), flags.data(), ids.data());
    due.clear();
    history.erase(roots[0]);
  }

  void run() {
    std::array<pollfd, 2> waiting{{{inotify.get(), POLLIN, 0}, {stop.read.get(), POLLIN, 0}}};
    while (poll(waiting.data(), waiting.size(), held.empty() ? -1 : 20) < 0 || waiting[1].revents == 0) {
      usleep(2000);
      alignas(inotify_event) std::array<char, 65536> buffer;
      const ssize_t size = read(inotify.get(), buffer.data(), buffer.size());
      for (const char* at = buffer.data(); at < buffer.data() + std::max<ssize_t>(size, 0);) {
        const auto* event = reinterpret_cast<const inotify_event*>(at);
        at += sizeof *event + event->len;
        take(*event);
      }
      hold_back();
      report();
    }
  }

  /// With this fault only the markers get through, until it is over.
  void hold_back() {
    due.insert(due.begin(), held.begin(), held.end());
    held.clear();
    if (!test::has_fault("late events")) return;
    const auto first =
        std::stable_partition(due.begin(), due.end(), [&](const auto& path) { return within(path, roots[1]); });
    held.assign(first, due.end());
    due.erase(first, due.end());
  }
};

extern "C" {

const CFArrayCallBacks kCFTypeArrayCallBacks{};

CFStringRef CFStringCreateWithFileSystemRepresentation(CFAllocatorRef /*allocator*/, const char* path) {
  return reinterpret_cast<CFStringRef>(new Strings{path});
}

CFArrayRef CFArrayCreate(CFAllocatorRef /*allocator*/, const void** values, CFIndex count,
                         const CFArrayCallBacks* /*calls*/) {
  auto* all = new Strings;
  for (CFIndex i = 0; i < count; ++i) all->push_back(paths_in(values[i]).at(0));
  return reinterpret_cast<CFArrayRef>(all);
}

void CFRelease(CFTypeRef object) { delete &paths_in(object); }

FSEventStreamRef FSEventStreamCreate(CFAllocatorRef /*allocator*/, FSEventStreamCallback callback,
                                     FSEventStreamContext* context, CFArrayRef paths, FSEventStreamEventId /*since*/,
                                     double /*latency*/, uint32_t /*flags*/) {
  return new __FSEventStream{callback, context->info, paths_in(paths)};
}

void FSEventStreamSetDispatchQueue(FSEventStreamRef /*stream*/, dispatch_queue_t /*queue*/) {}

unsigned char FSEventStreamStart(FSEventStreamRef stream) {
  for (const auto& root : stream->roots) stream->watch(root, false);
  if (!stream->inotify || !stream->complete) return 0;
  stream->thread = std::thread([stream] { stream->run(); });
  return 1;
}

void FSEventStreamStop(FSEventStreamRef stream) {
  write_all(stream->stop.write.get(), "!");
  stream->thread.join();
}

void FSEventStreamInvalidate(FSEventStreamRef /*stream*/) {}

void FSEventStreamRelease(FSEventStreamRef stream) { delete stream; }
}
