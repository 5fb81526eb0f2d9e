#include "sandbox/cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "os/error.hpp"
#include "os/fd.hpp"
#include "os/path.hpp"
#include "os/text.hpp"

namespace cordon {
namespace {

std::string content_of(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get()) : "";
}

bool try_write(const std::string& path, const std::string& value) {
  const Fd file(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  return file && write_all(file.get(), value);
}

}  // namespace

// A cgroup that holds processes cannot hand controllers down, so the new one is usually a sibling of ours. That
// must not lift a limit that ours has.
std::string delegated_cgroup(const std::string& root, const std::string& membership) {
  for (const auto& line : split(membership, '\n')) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& path : {line.substr(3), parent_of(line.substr(3))}) {
      std::string directory = normalize(root + path);
      const Strings controllers = split(trim(content_of(directory + "/cgroup.subtree_control")), ' ');
      const auto has = [&](const char* name) { return std::count(controllers.begin(), controllers.end(), name) > 0; };
      if (has("memory") && has("pids") && access((directory + "/cgroup.procs").c_str(), W_OK) == 0) return directory;
      for (const char* limit : {"/memory.max", "/memory.high", "/cpu.max"}) {
        const std::string value = content_of(directory + limit);
        if (!value.empty() && !value.starts_with("max")) return "";
      }
    }
  }
  return "";
}

Cgroup::Cgroup(std::string directory) : directory_(std::move(directory)) {
  if (mkdir(directory_.c_str(), 0700) != 0 && errno != EEXIST) fail_errno("cannot create {}", directory_);
}

Cgroup::~Cgroup() { rmdir(directory_.c_str()); }

void Cgroup::set(int64_t memory_bytes, int64_t processes) const {
  const auto text = [](int64_t limit) { return limit == 0 ? "max" : std::to_string(limit); };
  if (!try_write(directory_ + "/memory.max", text(memory_bytes)) ||
      !try_write(directory_ + "/pids.max", text(processes)))
    fail_errno("cannot set the limits of {}", directory_);
  // Absent where swap is not accounted.
  try_write(directory_ + "/memory.swap.max", memory_bytes == 0 ? "max" : "0");
}

int64_t Cgroup::count(const char* file, const std::string& event) const {
  for (const auto& line : split(content_of(join_path(directory_, file)), '\n')) {
    if (line.starts_with(event + " ")) return parse_number(line.substr(event.size() + 1)).value_or(0);
  }
  return 0;
}

}  // namespace cordon
