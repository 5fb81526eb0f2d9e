#include "supervisor/git_settings.hpp"

#include "git/config.hpp"
#include "git/vetting.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"

namespace cordon {

bool GitSettings::change(const ChangeGitConfig& request, CallId call) {
  const Policy& policy = *cache_.loaded().policy;
  const std::string& file = request.file;
  if (!needed_ || !file.starts_with('/') || normalize(file) != file || !is_place_under(policy, file) ||
      !takes_harmless_changes(policy, file) || !S_ISREG(examine(file).st_mode) || resolve(file).path != file)
    return false;
  const std::string own = own_.open(file, call, false).own_of(file);
  const std::string text = merge_git_config(
      request.before, request.after, read_untrusted(own, kMaxDocument).value_or(""), [](const auto&) { return true; });
  if (text.size() > kMaxDocument) return false;
  put_file(own, examine(file).st_mode, text);
  own_.wrote(file, ConfigLock::Free);
  own_.follow_real();
  publish();
  return true;
}

void GitSettings::publish() {
  if (!needed_) return;
  const Policy& policy = *cache_.loaded().policy;
  std::vector<GitSetting> settings;
  Variables files;
  for (const OwnVersion& version : own_.all()) {
    const std::string& file = version.place();
    const std::string own = read_untrusted(version.own_of(file), kMaxDocument).value_or("");
    const std::string real = read_untrusted(file, kMaxDocument).value_or("");
    auto held = parse_git_config(own);
    if (!takes_harmless_changes(policy, file) || !held || own == real) continue;
    const auto landed = parse_git_config(real).value_or(std::vector<GitSetting>{});
    std::erase_if(*held, [&](const GitSetting& each) { return std::count(landed.begin(), landed.end(), each) > 0; });
    for (GitSetting& setting : *held) make_include_absolute(setting, parent_of(file));
    const std::string copy = paths_.own_git_config(file);
    files[copy] = own;
    files[copy + ".held"] = format_git_config(*held);
    for (auto& setting : include_in_repository(parent_of(file), copy + ".held")) settings.push_back(std::move(setting));
  }
  files[paths_.own_git_settings()] = format_git_config(settings);
  for (const auto& [path, text] : files) {
    if (const auto old = published_.find(path); old == published_.end() || old->second != text)
      replace_file(path, text);
  }
  for (const auto& [path, text] : std::exchange(published_, files)) {
    if (!files.contains(path)) unlink(path.c_str());
  }
}

}  // namespace cordon
