#include "sandbox/survey.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "policy/walk.hpp"

namespace cordon {

Survey take_survey(const Policy& policy, const std::set<std::string>& matches, const std::set<std::string>& left_open) {
  Survey survey;
  const auto look = [&](const std::string& path) {
    if (survey.files.contains(path) || left_open.contains(path)) return;
    if (const FileType type = file_type(path); type != FileType::Missing) survey.files[path] = type;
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
    if (judge_socket(policy, rule.pattern).allowed() && !Walk::to(policy, rule.pattern).access().read->locked) {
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
    walk = walk.into(name, true);
    if (in_writable && walk.view() == View::Writable) ancestors.push_back(walk.path());
  }
  return ancestors;
}

void require_affordable(size_t rules, const Survey& survey, const Policy& policy) {
  constexpr size_t kLimit = 2000;
  if (rules <= kLimit) return;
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
      rules, kLimit, shown(policy, crowded));
}

}  // namespace cordon
