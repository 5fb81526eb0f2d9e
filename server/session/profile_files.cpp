#include "session/profile_files.hpp"

#include <set>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

constexpr std::string_view kJson = ".json";

std::string user_profile_file(const std::string& config, const std::string& name) {
  if (!is_profile_name(name))
    reject("\"{}\" is not a profile's name (letters, digits, - and _)", escape_controls(name));
  return fmt::format("{}/profiles/{}.json", config, name);
}

std::optional<Profile> read_profile(const std::string& file, const std::string& name) {
  const auto text = read_file(file);
  if (!text && file_type(file) == FileType::Symlink) reject("{} is a symlink that leads nowhere", file);
  return text ? std::optional(parse_profile(*text, name, file)) : std::nullopt;
}

}  // namespace

ProfileStack stack_of_profile(const SessionState& record,
                              const std::function<std::string(const std::string&)>& watched) {
  ProfileStack stack([config = record.config, watched](
                         const auto& name) { return read_profile(watched(user_profile_file(config, name)), name); },
                     profile_names(record.config));
  if (record.profile.starts_with('/')) {
    const auto profile = read_profile(watched(record.profile), name_of(record.profile));
    if (!profile) reject("there is no profile file {}", escape_controls(record.profile));
    stack.add(*profile);
  } else {
    stack.add(record.profile);
  }
  return stack;
}

Strings profile_names(const std::string& config) {
  const Strings shipped = shipped_profile_names();
  std::set<std::string> names(shipped.begin(), shipped.end());
  for (const auto& file : list_names(config + "/profiles")) {
    const std::string name = file.substr(0, file.size() - kJson.size());
    if (file.ends_with(kJson) && is_profile_name(name)) names.insert(name);
  }
  return {names.begin(), names.end()};
}

Strings chosen_profiles(const SessionState& record) {
  ProfileStack stack = stack_of_profile(record, std::identity());
  for (const auto& addon : record.addons) stack.add(addon);
  if (const auto content = read_project_profile(record.project))
    stack.add(parse_project_profile(*content, record.project));
  Strings names;
  for (const Profile& profile : stack.profiles()) names.push_back(profile.name);
  return names;
}

Profile find_profile(const std::string& config, const std::string& name) {
  auto profile = read_profile(user_profile_file(config, name), name);
  return profile ? *profile : shipped_profile(name).value();
}

std::optional<std::string> read_project_profile(const std::string& project) {
  const std::string file = join_path(project, ".cordon.json");
  // A socket is the placeholder for a session's own version.
  if (!exists(file) || S_ISSOCK(examine(file).st_mode)) return std::nullopt;
  auto content = read_untrusted(file, kMaxDocument);
  if (!content) reject("{} must be a readable regular file of at most 1 MiB, and no symlink", escape_controls(file));
  return content;
}

Profile parse_project_profile(const std::string& content, const std::string& project) {
  const std::string file = escape_controls(join_path(project, ".cordon.json"));
  Profile profile = parse_profile(content, ".cordon.json", file);
  if (!profile.secrets.empty()) reject("{}: a project cannot have secrets; they belong in a profile of yours", file);
  return profile;
}

}  // namespace cordon
