#include "session/settings.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/document.hpp"
#include "session/record.hpp"

namespace cordon {

std::string starting_profile(const std::string& config) {
  std::string name = environment_value("CORDON_PROFILE");
  if (!name.empty()) return name;
  const std::string file = config + "/config.json";
  if (const auto text = read_file(file)) {
    const Section settings = Section::parse(*text, file, {"$schema", "version", "profile"});
    settings.require_version(kStateVersion);
    name = trim(settings.text("profile"));
    if (contains(name, "/") || name.ends_with(".json"))
      settings.complain("profile", "takes a profile's name, not a file");
  }
  return name.empty() ? "default" : name;
}

std::string project_settings_file(const std::string& config, const std::string& project) {
  return fmt::format("{}/projects/{:016x}.json", config, name_hash(project));
}

ProjectSettings load_project_settings(const std::string& config, const std::string& project) {
  const std::string file = project_settings_file(config, project);
  const std::string fix = "repair it, or move it away to forget this project's saved grants";
  const Json content = read_stored(file, fix);
  if (content.is_null()) return {};
  try {
    if (content.at("project") != project) fail("{} belongs to another project; {}", file, fix);
    return {content.at("grants").get<std::vector<Grant>>(), content.at("trusted").get<std::string>()};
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
  write_stored(project_settings_file(config, project),
               {{"project", project}, {"grants", settings.grants}, {"trusted", settings.trusted}});
}

}  // namespace cordon
