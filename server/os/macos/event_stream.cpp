#include "os/macos/event_stream.hpp"

#include <CoreServices/CoreServices.h>
#include <dispatch/dispatch.h>

#include <array>
#include <condition_variable>
#include <mutex>

#include "os/error.hpp"
#include "os/fd.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

constexpr size_t kMostPaths = 100'000;
constexpr auto kMarkerPatience = std::chrono::seconds(1);
// With a longer one, fseventsd drops events during a flood.
constexpr double kLatencySeconds = 0.001;
constexpr FSEventStreamEventFlags kLossFlags = kFSEventStreamEventFlagMustScanSubDirs |
                                               kFSEventStreamEventFlagRootChanged | kFSEventStreamEventFlagMount |
                                               kFSEventStreamEventFlagUnmount;
constexpr FSEventStreamEventFlags kMoveFlags = kFSEventStreamEventFlagItemRenamed | kFSEventStreamEventFlagItemCloned;
constexpr FSEventStreamEventFlags kNameFlags =
    kMoveFlags | kFSEventStreamEventFlagItemCreated | kFSEventStreamEventFlagItemRemoved;

using Retained = std::unique_ptr<const void, void (*)(CFTypeRef)>;

Retained retained_path(const std::string& path) {
  Retained text(CFStringCreateWithFileSystemRepresentation(nullptr, path.c_str()), CFRelease);
  if (!text) fail("cannot watch {}", path);
  return text;
}

}  // namespace

struct EventStream::State {
  std::string markers;
  int bell = -1;
  dispatch_queue_t queue = dispatch_queue_create("cordon.events", nullptr);
  FSEventStreamRef stream = nullptr;
  bool started = false;

  std::mutex mutex;
  std::condition_variable heard;
  News news;
  uint64_t count = 0;
  std::string last_marker;

  ~State() {
    if (started) FSEventStreamStop(stream);
    if (stream != nullptr) {
      FSEventStreamInvalidate(stream);
      FSEventStreamRelease(stream);
    }
    // A report may still be under way on the queue.
    dispatch_sync_f(queue, nullptr, [](void*) {});
    dispatch_release(queue);
  }

  void note(const std::string& path, FSEventStreamEventFlags flags) {
    const std::lock_guard lock(mutex);
    if ((flags & kLossFlags) == 0 && within(path, markers)) {
      last_marker = std::max(last_marker, path);
      return heard.notify_all();
    }
    if (news.paths.empty() && !news.lost) write_all(bell, "!");
    ++count;
    news.lost = news.lost || (flags & kLossFlags) != 0 || news.paths.size() == kMostPaths;
    if (news.lost) return;
    Hints& hints = news.paths[path];
    hints.named = hints.named || (flags & kNameFlags) != 0;
    hints.brought = hints.brought || (flags & kMoveFlags) != 0;
    hints.written = hints.written || (flags & kFSEventStreamEventFlagItemModified) != 0;
  }

  static void report(ConstFSEventStreamRef /*stream*/, void* self, size_t count, void* paths,
                     const FSEventStreamEventFlags* flags, const FSEventStreamEventId* /*ids*/) {
    for (size_t i = 0; i < count; ++i)
      static_cast<State*>(self)->note(normalize(static_cast<char**>(paths)[i]), flags[i]);
  }
};

EventStream::EventStream(const std::string& root, const std::string& markers, int bell)
    : state_(std::make_unique<State>()) {
  state_->markers = markers;
  state_->bell = bell;
  const std::array paths{retained_path(root), retained_path(markers)};
  std::array values{paths[0].get(), paths[1].get()};
  const Retained list(CFArrayCreate(nullptr, values.data(), values.size(), &kCFTypeArrayCallBacks), CFRelease);
  FSEventStreamContext context{0, state_.get(), nullptr, nullptr, nullptr};
  state_->stream = FSEventStreamCreate(
      nullptr, State::report, &context, static_cast<CFArrayRef>(list.get()), kFSEventStreamEventIdSinceNow,
      kLatencySeconds,
      kFSEventStreamCreateFlagNoDefer | kFSEventStreamCreateFlagWatchRoot | kFSEventStreamCreateFlagFileEvents);
  if (state_->stream == nullptr) fail("cannot watch {}", root);
  FSEventStreamSetDispatchQueue(state_->stream, state_->queue);
  state_->started = FSEventStreamStart(state_->stream) != 0;
  if (!state_->started) fail("cannot watch {}", root);
}

EventStream::~EventStream() = default;

bool EventStream::await_marker(const std::string& path) {
  std::unique_lock lock(state_->mutex);
  if (state_->heard.wait_for(lock, kMarkerPatience, [&] { return state_->last_marker >= path; })) return true;
  state_->news.lost = true;
  return false;
}

uint64_t EventStream::count() const {
  const std::lock_guard lock(state_->mutex);
  return state_->count;
}

EventStream::News EventStream::take() {
  const std::lock_guard lock(state_->mutex);
  return std::exchange(state_->news, {});
}

}  // namespace cordon
