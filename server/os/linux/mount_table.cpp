#include <fcntl.h>
#include <poll.h>

#include <atomic>
#include <charconv>

#include "os/error.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

Fd open_mount_table() {
  return Fd(check(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "cannot list the mounts"));
}

/// The kernel writes a blank, a line feed or a backslash as a backslash and three octal digits.
std::string unescaped_field(std::string field) {
  for (size_t at = 0; (at = field.find('\\', at)) != kNone && at + 4 <= field.size(); ++at) {
    unsigned char byte = 0;
    std::from_chars(&field[at + 1], &field[at + 4], byte, 8);
    field.replace(at, 4, 1, static_cast<char>(byte));
  }
  return field;
}

MountTable read_mount_table() {
  MountTable mounts;
  for (const auto& line : split(read_all(open_mount_table().get()), '\n')) {
    const Strings fields = split(line, ' ');
    if (fields.size() > 4 && fields[3].starts_with('/'))
      mounts.push_back({fields[2], unescaped_field(fields[3]), unescaped_field(fields[4]),
                        (fields.back() + ",").starts_with("ro,")});
  }
  return mounts;
}

}  // namespace

std::vector<MountTable> mount_tables() {
  static const uint64_t kChangesAtFirst = mount_changes();
  static const MountTable kFirst = read_mount_table();
  if (mount_changes() == kChangesAtFirst) return {kFirst};
  return {kFirst, read_mount_table()};
}

uint64_t mount_changes() {
  static const Fd kTable = open_mount_table();
  static std::atomic<uint64_t> changes = 0;
  pollfd changed{kTable.get(), POLLPRI, 0};
  return poll(&changed, 1, 0) == 0 ? changes.load() : ++changes;
}

}  // namespace cordon
