#include "git/index_merge.hpp"

#include <iterator>
#include <set>

namespace cordon {
namespace {

GitIndex::const_iterator first_entry_from(const GitIndex& index, const std::string& path) {
  return std::partition_point(index.begin(), index.end(), [&](const IndexEntry& each) { return each.path < path; });
}

/// A path has several while it has a conflict.
GitIndex entries_of(const GitIndex& index, const std::string& path) {
  const auto first = first_entry_from(index, path);
  return {first, std::find_if(first, index.end(), [&](const IndexEntry& each) { return each.path != path; })};
}

auto order_of(const IndexEntry& entry) {
  return std::tie(entry.path, entry.stage, entry.blob, entry.mode, entry.flags);
}

bool comes_before(const IndexEntry& a, const IndexEntry& b) { return order_of(a) < order_of(b); }

}  // namespace

Strings index_differences(const GitIndex& one, const GitIndex& other) {
  GitIndex unlike;
  std::set_symmetric_difference(one.begin(), one.end(), other.begin(), other.end(), std::back_inserter(unlike),
                                comes_before);
  Strings paths;
  for (const IndexEntry& entry : unlike) {
    if (paths.empty() || paths.back() != entry.path) paths.push_back(entry.path);
  }
  return paths;
}

std::optional<GitIndex> revert_in_index(const GitIndex& before, const GitIndex& after, const GitIndex& now) {
  std::set<std::string> reverted;
  for (const auto& path : index_differences(before, after)) {
    if (entries_of(now, path) == entries_of(after, path)) reverted.insert(path);
  }
  GitIndex result;
  std::copy_if(now.begin(), now.end(), std::back_inserter(result), [&](auto& e) { return !reverted.contains(e.path); });
  std::copy_if(before.begin(), before.end(), std::back_inserter(result),
               [&](auto& e) { return reverted.contains(e.path); });
  std::sort(result.begin(), result.end(), comes_before);
  for (const IndexEntry& entry : result) {
    const std::string directory = entry.path.ends_with('/') ? entry.path : entry.path + "/";
    const auto below = first_entry_from(result, directory + '\1');
    if (below != result.end() && below->path.starts_with(directory)) return std::nullopt;
  }
  return result;
}

}  // namespace cordon
