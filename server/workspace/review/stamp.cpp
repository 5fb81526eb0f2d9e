#include "workspace/review/stamp.hpp"

#include "git/digest.hpp"
#include "git/index.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/platform.hpp"
#include "os/text.hpp"

namespace cordon {

std::string version_stamp(const std::string& file) {
  const struct stat info = examine(file);
  if (info.st_mode == 0) return "missing";
  if (S_ISDIR(info.st_mode)) return fmt::format("directory {:o}", info.st_mode & 0777);
  // `git status` rewrites the index, and the host runs that by itself.
  if (const auto entries = is_git_index(file) ? read_git_index(file) : std::nullopt) {
    std::string all;
    for (const IndexEntry& entry : *entries)
      all += fmt::format("{:o} {}{}{}", entry.mode, entry.blob, entry.path, '\0');
    return fmt::format("index {:016x}", name_hash(git_blob_id(all)));
  }
  return fmt::format("{}:{}:{}", info.st_ino, info.st_size, change_time_ns(info));
}

bool stamped_by(const std::string& stamp, int64_t time) {
  return parse_number(stamp.substr(stamp.rfind(':') + 1)).value_or(INT64_MAX) <= time;
}

}  // namespace cordon
