#pragma once

// git's configuration files.

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "os/text.hpp"

namespace cordon {

struct GitSetting {
  std::string section;  ///< It is in lower case, and so is `key`.
  std::optional<std::string> subsection;
  std::string key;
  std::string value;
  size_t begin = 0;  ///< Where the setting stands in the text.
  size_t end = 0;

  std::string name() const;
  /// The name with "*" in place of its subsection.
  std::string general_name() const { return section + (subsection ? ".*." : ".") + key; }
  bool includes_a_file() const { return is_one_of(section, {"include", "includeif"}) && key == "path"; }
  bool operator==(const GitSetting& other) const {
    return section == other.section && subsection == other.subsection && key == other.key && value == other.value;
  }
};

/// Nothing if the text is not git configuration.
std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text);
std::string format_git_config(const std::vector<GitSetting>& settings);

/// False unless it includes a file by a relative path. That path then starts at `directory`.
bool make_include_absolute(GitSetting& setting, const std::string& directory);
/// The settings that include `file` in each work tree of one repository, and in no other.
std::vector<GitSetting> include_in_repository(const std::string& repository, const std::string& file);
/// A word of GIT_CONFIG_PARAMETERS that includes `file`, whose path has no quote in it.
std::string git_include_parameter(const std::string& file);

/// Makes in `real` the changes that lead from `base` to `changed`, for the keys whose settings all `may_move`. It keeps
/// the comments and the layout.
std::string merge_git_config(const std::string& base, const std::string& changed, const std::string& real,
                             const std::function<bool(const GitSetting&)>& may_move);

}  // namespace cordon
