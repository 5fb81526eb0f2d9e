#include "git/drift.hpp"

#include <algorithm>

#include "git/checkout.hpp"
#include "git/digest.hpp"
#include "git/index.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"

namespace cordon {

GitDrift::GitDrift(const std::string& checkout) : checkout_(checkout), git_(own_git_directory(checkout)) {}

Strings GitDrift::look(const Policy& policy, const std::set<std::string>& guarded) {
  // The index itself changes with every `git status`, and is slow to read.
  const std::string stamp = file_stamp(git_ + "/HEAD") + file_stamp(git_ + "/logs/HEAD");
  const auto last = std::exchange(stamp_, stamp);
  if (last == stamp) return {};
  Strings places;
  std::copy_if(guarded.begin(), guarded.end(), std::back_inserter(places), [&](const std::string& path) {
    return within(path, checkout_) && !contains(path, "/.git") &&
           Walk::to(policy, parent_of(path)).view() == View::Writable;
  });
  const auto entries = places.empty() ? std::nullopt : read_git_index(git_ + "/index");
  std::map<std::string, std::string> blobs;
  for (const IndexEntry& entry : entries.value_or(std::vector<IndexEntry>{})) {
    const std::string path = join_path(checkout_, entry.path);
    if (within_any(path, places)) blobs[path] = entry.blob;
  }
  auto before = std::exchange(blobs_, blobs);
  if (!last || !entries) return {};
  for (const auto& [path, blob] : blobs) before.try_emplace(path);
  Strings behind;
  for (const auto& [path, blob] : before) {
    if (blobs[path] == blob || file_type(path) == FileType::Symlink) continue;
    const auto content = read_untrusted(path, 16 * kMaxDocument);
    const bool open = Walk::to(policy, path, Via::Command, FileType::File).view() == View::Writable;
    if (!open && blobs[path] != (content ? git_blob_id(*content) : "")) behind.push_back(path);
  }
  return behind;
}

}  // namespace cordon
