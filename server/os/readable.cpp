#include "os/readable.hpp"

#include <sys/select.h>

namespace cordon {

bool becomes_readable(int fd, timeval patience) {
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(fd, &readable);
  return select(fd + 1, &readable, nullptr, nullptr, &patience) > 0;
}

}  // namespace cordon
