#include "sandbox/survey.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"
#include "policy/walk.hpp"

namespace cordon {

void TypeCache::next_round() {
  std::erase_if(directories_, [&](const auto& each) { return each.second.round != round_; });
  ++round_;
}

FileType TypeCache::type_of(const std::string& path) {
  // Times have a coarse grain, so a directory that changed just now could change again and look the same.
  constexpr int64_t kSettledMs = 2500;
  const std::string_view parent = std::string_view(path).substr(0, std::max<size_t>(path.rfind('/'), 1));
  auto found = directories_.find(parent);
  if (found == directories_.end()) found = directories_.try_emplace(std::string(parent)).first;
  Directory& directory = found->second;
  if (std::exchange(directory.round, round_) != round_) {
    struct stat info {};
    const bool seen = lstat(found->first.c_str(), &info) == 0;
    const bool absent = !seen && (errno == ENOENT || errno == ENOTDIR);
    const bool settled =
        absent || (seen && S_ISDIR(info.st_mode) && change_time_ns(info) / 1'000'000 < now_ms() - kSettledMs);
    const std::pair<uint64_t, int64_t> stamp{info.st_ino, settled ? change_time_ns(info) : -1};
    if (std::exchange(directory.stamp, stamp) != stamp || !settled) directory.types.clear();
  }
  const auto known = directory.types.find(path);
  if (known != directory.types.end()) return known->second;
  return directory.types[path] = directory.stamp == decltype(directory.stamp){} ? FileType::Missing : file_type(path);
}

Survey take_survey(const Policy& policy, const std::set<std::string>& matches, const std::set<std::string>& left_open,
                   TypeCache& cache) {
  cache.next_round();
  Survey survey;
  const auto look = [&](const std::string& path) {
    const FileType type = cache.type_of(path);
    if (type != FileType::Missing && !left_open.contains(path)) survey.files[path] = type;
  };
  look(policy.home);
  for (const auto& path : policy.boundaries) look(path);
  for (const auto& link : policy.links) look(link.path);
  for (const auto& rule : policy.sockets) look(rule.pattern);
  for (const auto& path : matches) look(path);
  return survey;
}

Strings reachable_sockets(const Policy& policy, const Survey& survey) {
  std::set<std::string> paths;
  for (const auto& rule : policy.sockets) {
    const auto found = survey.files.find(rule.pattern);
    if (found == survey.files.end() || found->second != FileType::Other) continue;
    if (judge_socket(policy, rule.pattern).allowed() && !Walk::to(policy, rule.pattern).rights().read->locked) {
      paths.insert(rule.pattern);
    }
  }
  return {paths.begin(), paths.end()};
}

Strings movable_ancestors(const Policy& policy, const std::string& path) {
  Strings ancestors;
  Walk walk(policy);
  for (const auto& name : components(parent_of(path))) {
    const bool in_writable = walk.view() == View::Writable;
    walk = walk.into(name, FileType::Directory);
    if (in_writable && walk.view() == View::Writable) ancestors.push_back(walk.path());
  }
  return ancestors;
}

void require_affordable(size_t rules, size_t limit, const Survey& survey, const Policy& policy) {
  if (rules <= limit) return;
  std::map<std::string, size_t> per_directory;
  for (const auto& [path, type] : survey.files) {
    for (std::string at = parent_of(path); at != "/"; at = parent_of(at)) ++per_directory[at];
  }
  // The deepest directory that holds most of them.
  std::string crowded = "/";
  for (const auto& [directory, count] : per_directory) {
    if (2 * count > survey.files.size()) crowded = directory;
  }
  reject(
      "the profile guards {} separate paths and the limit is {}. Most are under {}: hide or protect their "
      "directory instead of matching each file with a pattern",
      rules, limit, display_path(policy, crowded));
}

}  // namespace cordon
