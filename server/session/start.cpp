#include "session/start.hpp"

#include "git/discovery.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "policy/toolchain.hpp"
#include "session/settings.hpp"
#include "session/ssh_setup.hpp"

namespace cordon {

void note_network_settings(SessionState& record) {
  // The gateway needs the first ones, and the programs that give secrets or ask for a PIN need the last.
  Strings wanted{"https_proxy",
                 "http_proxy",
                 "all_proxy",
                 "no_proxy",
                 "ssl_cert_file",
                 "ssl_cert_dir",
                 "node_extra_ca_certs",
                 "ssh_auth_sock",
                 "dbus_session_bus_address",
                 "xdg_*_home",
                 "xdg_runtime_dir",
                 "display",
                 "wayland_display"};
  wanted.insert(wanted.end(), toolchains().variables.begin(), toolchains().variables.end());
  record.user_environment.clear();
  for (const auto& entry : current_environment()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (std::any_of(wanted.begin(), wanted.end(),
                    [&](const auto& pattern) { return wildcard_match(pattern, lower(name)); })) {
      record.user_environment[name] = environment_value(name.c_str());
    }
  }
  if (std::string agent = read_ssh_setup(record.home + "/.ssh/config", record.home).agent; !agent.empty())
    record.user_environment["SSH_AUTH_SOCK"] = std::move(agent);
  record.registries_known = false;
}

void add_git_setup(SessionState& record, const std::string& root) {
  const GitSetup setup = discover_git(root, record.home, global_git_configs(record.home, record.moves()));
  for (const BuiltinRule& rule : setup.rules) record.add_rule(rule);
  if (!setup.outer_repository.empty()) add_once(record.git_directories, setup.outer_repository);
}

void lock_installation(SessionState& record) {
  const std::string directory = parent_of(sibling_program("cordon"));
  constexpr std::string_view kInPlugin = "/share/cordon/claude-code/libexec";
  Strings paths{directory + "/cordon", directory + "/cordon-hook"};
  const std::string prefix =
      directory.ends_with(kInPlugin) ? directory.substr(0, directory.size() - kInPlugin.size()) : parent_of(directory);
  if (exists(prefix + "/share/cordon")) {
    paths.insert(paths.end(), {prefix + "/bin/cordon", prefix + "/bin/cordon-hook", prefix + "/share/cordon"});
  }
  for (const auto& path : paths) record.add_rule(lock(Effect::Protect, path, "Cordon's own programs"));
}

SessionState new_record(const Locations& places, const std::string& project, const std::string& profile) {
  SessionState record;
  record.project = resolve(project).path;
  if (!project.starts_with('/') || file_type(record.project) != FileType::Directory) {
    fail("the project {} is not a directory", escape_controls(project));
  }
  record.home = places.home;
  record.config = places.config;
  record.profile = profile.empty() ? environment_value("CORDON_PROFILE") : profile;
  if (record.profile.empty()) {
    const ProjectSettings saved = load_project_settings(places.config, record.project);
    record.profile = saved.profile.empty() ? load_user_settings(places.config).profile : saved.profile;
    record.addons = saved.addons;
  }
  if (contains(record.profile, "/") || record.profile.ends_with(".json")) {
    record.profile = resolve(absolute(record.profile, current_directory(), places.home)).path;
  }
  record.headless = environment_value(kHeadlessVariable);
  record.search_path = split(environment_value("PATH"), ':');
  lock_installation(record);
  note_network_settings(record);
  add_git_setup(record, record.project);
  return record;
}

}  // namespace cordon
