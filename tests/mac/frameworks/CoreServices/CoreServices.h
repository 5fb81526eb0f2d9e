#pragma once

// What Cordon uses of Apple's CoreServices, for the stand-in and for the cross-build, which has no frameworks.

#include <dispatch/dispatch.h>

#include <cstddef>
#include <cstdint>

using CFIndex = long;
using CFTypeRef = const void*;
using CFAllocatorRef = const struct __CFAllocator*;
using CFStringRef = const struct __CFString*;
using CFArrayRef = const struct __CFArray*;
struct CFArrayCallBacks {
  CFIndex version;
};

using FSEventStreamRef = struct __FSEventStream*;
using ConstFSEventStreamRef = const __FSEventStream*;
using FSEventStreamEventFlags = uint32_t;
using FSEventStreamEventId = uint64_t;
using FSEventStreamCallback = void (*)(ConstFSEventStreamRef, void*, size_t, void*, const FSEventStreamEventFlags*,
                                       const FSEventStreamEventId*);
struct FSEventStreamContext {
  CFIndex version;
  void* info;
  const void* (*retain)(const void*);
  void (*release)(const void*);
  CFStringRef (*copyDescription)(const void*);
};

constexpr FSEventStreamEventId kFSEventStreamEventIdSinceNow = UINT64_MAX;
constexpr uint32_t kFSEventStreamCreateFlagNoDefer = 0x2;
constexpr uint32_t kFSEventStreamCreateFlagWatchRoot = 0x4;
constexpr uint32_t kFSEventStreamCreateFlagFileEvents = 0x10;
constexpr uint32_t kFSEventStreamEventFlagMustScanSubDirs = 0x1;
constexpr uint32_t kFSEventStreamEventFlagRootChanged = 0x20;
constexpr uint32_t kFSEventStreamEventFlagMount = 0x40;
constexpr uint32_t kFSEventStreamEventFlagUnmount = 0x80;
constexpr uint32_t kFSEventStreamEventFlagItemCreated = 0x100;
constexpr uint32_t kFSEventStreamEventFlagItemRemoved = 0x200;
constexpr uint32_t kFSEventStreamEventFlagItemInodeMetaMod = 0x400;
constexpr uint32_t kFSEventStreamEventFlagItemRenamed = 0x800;
constexpr uint32_t kFSEventStreamEventFlagItemModified = 0x1000;
constexpr uint32_t kFSEventStreamEventFlagItemCloned = 0x400000;

extern "C" {
extern const CFArrayCallBacks kCFTypeArrayCallBacks;
CFStringRef CFStringCreateWithFileSystemRepresentation(CFAllocatorRef allocator, const char* path);
CFArrayRef CFArrayCreate(CFAllocatorRef allocator, const void** values, CFIndex count, const CFArrayCallBacks* calls);
void CFRelease(CFTypeRef object);
FSEventStreamRef FSEventStreamCreate(CFAllocatorRef allocator, FSEventStreamCallback callback,
                                     FSEventStreamContext* context, CFArrayRef paths, FSEventStreamEventId since,
                                     double latency, uint32_t flags);
void FSEventStreamSetDispatchQueue(FSEventStreamRef stream, dispatch_queue_t queue);
unsigned char FSEventStreamStart(FSEventStreamRef stream);
void FSEventStreamStop(FSEventStreamRef stream);
void FSEventStreamInvalidate(FSEventStreamRef stream);
void FSEventStreamRelease(FSEventStreamRef stream);
}
