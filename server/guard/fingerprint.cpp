#include "guard/fingerprint.hpp"

#include <fmt/format.h>

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

uint64_t fingerprint(const Walk& walk) {
  struct stat info {};
  if (walk.view() == View::Writable || lstat(walk.path().c_str(), &info) != 0) return 0;
  // Nobody can set a change time back.
  uint64_t sum = name_hash(fmt::format("{} {} {} {}", walk.path(), info.st_ino, info.st_size, change_time_ns(info)));
  const Fd directory = S_ISDIR(info.st_mode) ? open_directory(walk.path()) : Fd();
  if (!directory) return sum;
  for (const auto& entry : list_directory(directory.get())) sum += fingerprint(walk.into(entry.name, entry.type));
  return sum;
}

uint64_t fingerprint(const Policy& policy, const std::string& path) {
  return fingerprint(Walk::to(policy, path, Via::Command, file_type(path)));
}

}  // namespace

Fingerprints fingerprint_protected(const Policy& policy, const std::set<std::string>& guarded) {
  Fingerprints prints;
  for (const auto& path : guarded) {
    if (Walk::to(policy, parent_of(path)).view() == View::Writable) prints[path] = fingerprint(policy, path);
  }
  return prints;
}

Strings changed_since(const Policy& policy, Fingerprints& known) {
  Strings changed;
  for (auto& [path, print] : known) {
    const uint64_t now = fingerprint(policy, path);
    if (std::exchange(print, now) != now) changed.push_back(path);
  }
  return changed;
}

}  // namespace cordon
