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

const Survey& Surveyor::take(const PolicyPtr& policy, const std::set<std::string>& matches,
                             const std::set<std::string>& left_open) {
  if (policy == policy_ && lookout_.is_quiet() && matches == matches_ && left_open == left_open_) return last_;
  Strings paths{policy->home};
  paths.insert(paths.end(), policy->boundaries.begin(), policy->boundaries.end());
  for (const auto& link : policy->links) paths.push_back(link.path);
  for (const auto& rule : policy->sockets) paths.push_back(rule.pattern);
  paths.insert(paths.end(), matches.begin(), matches.end());
  // Many a policy serves only one call.
  std::exchange(policy_, nullptr) == policy ? lookout_.watch(paths) : lookout_.forget();
  types_.next_round();
  last_ = {};
  for (const auto& path : paths) {
    const FileType type = types_.type_of(path);
    if (type != FileType::Missing && !left_open.contains(path)) last_.files[path] = type;
  }
  policy_ = policy;
  matches_ = matches;
  left_open_ = left_open;
  return last_;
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
