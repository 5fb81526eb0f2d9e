#include "git/conditions.hpp"

#include <fnmatch.h>

#include "git/config.hpp"

namespace cordon {
namespace {

std::string as_pattern(std::string path) {
  for (const std::string special : {"\\", "*", "?", "["}) replace_all(path, special, "\\" + special);
  return path;
}

bool holds_for(const std::string& condition, const std::string& repository) {
  if (!condition.starts_with("gitdir:") && !condition.starts_with("gitdir/i:")) return false;
  std::string pattern = condition.substr(condition.find(':') + 1);
  if (!pattern.starts_with('/')) pattern.insert(0, "*/");
  if (pattern.ends_with('/')) pattern += '*';
  replace_all(pattern, "/**/", "*/");
  return fnmatch(pattern.c_str(), repository.c_str(), condition.starts_with("gitdir/i:") ? FNM_CASEFOLD : 0) == 0;
}

}  // namespace

std::string with_real_places_in_conditions(std::string git_config, const Policy& policy) {
  // git takes a wildcard in the home's path for one, so only the quotes around it need care.
  std::string home = policy.home;
  for (const std::string special : {"\\", "\""}) replace_all(home, special, "\\" + special);
  for (const std::string condition : {"\"gitdir:", "\"gitdir/i:"})
    replace_all(git_config, condition + "~/", condition + home + "/");
  if (policy.clone.empty()) return git_config;
  auto settings = parse_git_config(git_config).value_or(std::vector<GitSetting>{});
  std::erase_if(settings, [&](const GitSetting& setting) {
    return !setting.includes_a_file() || !holds_for(setting.subsection.value_or(""), policy.project + "/.git");
  });
  for (GitSetting& setting : settings) setting.subsection = "gitdir:" + as_pattern(policy.clone) + "/";
  return git_config + "\n" + format_git_config(settings);
}

}  // namespace cordon
