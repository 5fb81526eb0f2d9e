#include "session/git_values.hpp"

#include <algorithm>

#include "formats/settings_file.hpp"
#include "git/checkout.hpp"
#include "git/discovery.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "session/inspection.hpp"

namespace cordon {

Strings git_values(const std::string& file, const std::string& pattern) {
  try {
    return values_in_settings(SettingsFormat::Git, read_through_links(file, kMaxDocument).value_or(""),
                              [&](const std::string& key) { return wildcard_match(pattern, key); });
  } catch (const Error&) {
    return {};
  }
}

Strings git_settings(const SessionState& record, const std::string& pattern) {
  Strings files = global_git_configs(record.home, record.moves());
  // git reads the system's first.
  std::stable_partition(files.begin(), files.end(),
                        [](const std::string& file) { return file.ends_with("/etc/gitconfig"); });
  if (const std::string top = checkout_of(record.project, record.home); !top.empty())
    files.push_back(common_git_directory(own_git_directory(top)) + "/config");
  Strings values;
  for (const auto& file : files) {
    Strings parts = inspect_settings(file, "/.gitconfig", record.home).includes;
    parts.insert(parts.begin(), file);
    for (const auto& part : parts) {
      for (auto& value : git_values(part, pattern)) values.push_back(std::move(value));
    }
  }
  return values;
}

bool has_credential_helper(const SessionState& record) {
  // Apple's git comes with one, in a file of its own.
  return exists(record.home + "/Library/Keychains") || !git_settings(record, "credential.*.helper").empty();
}

}  // namespace cordon
