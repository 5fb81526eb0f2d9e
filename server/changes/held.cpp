#include "changes/held.hpp"

#include <sys/stat.h>

#include <cstdio>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "session/record.hpp"

namespace cordon {

std::string hold_change(const std::string& store, const std::string& path) {
  const std::string directory = parent_of(path);
  const Fd parent = open_directory(directory);
  if (!parent && (errno == ENOENT || errno == ELOOP || errno == ENOTDIR)) return "";
  if (!parent) fail_errno("cannot open {}", inert(directory));
  // The rename is what makes it harmless, so it comes first and needs no space. git runs no hook with this ending.
  const std::string id = fmt::format("{}-{}", now_ms(), random_hex(3));
  const std::string aside = fmt::format("cordon-held-{}.sample", id);
  const auto rename_aside = [&] {
    return renameat(parent.get(), name_of(path).c_str(), parent.get(), aside.c_str()) == 0;
  };
  if (!rename_aside()) {
    if (errno == ENOENT) return "";
    struct stat info {};
    if (fstat(parent.get(), &info) == 0) fchmod(parent.get(), static_cast<mode_t>((info.st_mode & 07777) | S_IRWXU));
    if (!rename_aside()) fail_errno("cannot move {}", inert(path));
  }
  try {
    const std::string place = join_path(store, id);
    write_stored(place + "/change.json", {{"path", inert(path)}, {"time", now_ms()}});
    move_tree(parent.get(), aside, open_directory(place).get(), "content");
    return place + "/content";
  } catch (const Error&) {
    return join_path(directory, aside);
  }
}

}  // namespace cordon
