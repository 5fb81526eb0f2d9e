#include "session/settings.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/document.hpp"
#include "session/directory.hpp"
#include "session/stored.hpp"

namespace cordon {

UserSettings load_user_settings(const std::string& config) {
  UserSettings user;
  const std::string file = config + "/config.json";
  const auto text = read_file(file);
  if (!text) return user;
  const Section settings = Section::parse(*text, file, {"$schema", "version", "profile", "checkpoint_limit_mb"});
  settings.require_version(kStateVersion);
  const std::string name(trim(settings.text("profile")));
  if (contains(name, "/") || name.ends_with(".json"))
    settings.complain("profile", "takes a profile's name, not a file");
  if (!name.empty()) user.profile = name;
  user.checkpoint_limit_mb = settings.number("checkpoint_limit_mb").value_or(user.checkpoint_limit_mb);
  return user;
}

std::string project_settings_file(const std::string& config, const std::string& project) {
  return fmt::format("{}/projects/{}.json", config, project_key(project));
}

ProjectSettings load_project_settings(const std::string& config, const std::string& project) {
  const std::string file = project_settings_file(config, project);
  const std::string fix = "repair it, or move it away to forget this project's saved grants";
  const Json content = read_stored(file, fix);
  if (content.is_null()) return {};
  try {
    if (content.at("project") != project) fail("{} belongs to another project; {}", file, fix);
    return {grants_from(content.at("grants")), content.at("trusted").get<std::string>(), content.value("profile", ""),
            content.value("addons", Strings{})};
  } catch (const Json::exception&) {
    fail("{} is damaged; {}", file, fix);
  }
}

void update_project_settings(const std::string& config, const std::string& project,
                             const std::function<void(ProjectSettings&)>& change) {
  make_directories(config + "/projects");
  const Fd lock = lock_file(config + "/projects/lock");
  ProjectSettings settings = load_project_settings(config, project);
  change(settings);
  write_stored(project_settings_file(config, project), {{"project", project},
                                                        {"grants", json_of_grants(settings.grants)},
                                                        {"trusted", settings.trusted},
                                                        {"profile", settings.profile},
                                                        {"addons", settings.addons}});
}

}  // namespace cordon
