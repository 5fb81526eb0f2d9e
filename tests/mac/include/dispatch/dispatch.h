#pragma once

// What Cordon uses of libdispatch. Here each event stream has a thread of its own, so a queue has nothing to do.

using dispatch_queue_t = const char*;

inline dispatch_queue_t dispatch_queue_create(const char* label, void* /*attributes*/) { return label; }
inline void dispatch_sync_f(dispatch_queue_t /*queue*/, void* context, void (*work)(void*)) { work(context); }
inline void dispatch_release(dispatch_queue_t /*queue*/) {}
