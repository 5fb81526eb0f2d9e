#pragma once

#include <sys/time.h>

namespace cordon {

/// Whether a read would return at once, now or within that time. Unlike poll() on macOS, it works for terminals and
/// FIFOs.
bool becomes_readable(int fd, timeval patience);

}  // namespace cordon
