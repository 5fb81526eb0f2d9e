#include "hooks/setup_tools.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"
#include "session/locations.hpp"

namespace cordon {

/// Leaves out the current directory, which may be a project that an agent can write.
std::string find_client(const std::string& name) {
  const std::string here = current_directory();
  const bool in_project = !within(Locations::from_environment().home, here);
  for (const auto& entry : split(environment_value("PATH"), ':')) {
    std::string program = join_path(entry, name);
    if (!entry.starts_with('/') || (in_project && within(resolve(entry).path, here))) continue;
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return "";
}

Output run_client(const std::string& client, Strings arguments) {
  arguments.insert(arguments.begin(), client);
  return capture({arguments, current_environment(), Locations::from_environment().home});
}

void require_client(const std::string& client, const Strings& arguments) {
  const Output output = run_client(client, arguments);
  if (output.status != 0)
    throw Error(fmt::format("`{} {}` failed:\n{}", name_of(client), shell_join(arguments), trim(output.text)), 1);
}

void put_system_file(const std::string& path, const std::string& text) {
  if (text.empty() && file_type(path) != FileType::Symlink) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_errno("cannot remove {}", path);
    return void(rmdir(parent_of(path).c_str()));
  }
  const mode_t own_mask = umask(022);
  make_directories(parent_of(path), 0755);
  const std::string file = resolve(path).path;
  const struct stat old = examine(file);
  replace_file(file, text, old.st_mode == 0 ? 0644 : old.st_mode & 0777);
  if (old.st_mode != 0) check(chown(file.c_str(), old.st_uid, old.st_gid), "cannot restore the owner of {}", file);
  umask(own_mask);
}

SetupCheck try_hook(const AgentTraits& agent, Strings arguments, const std::string& cause, int seconds) {
  const std::string what = fmt::format("{} runs Cordon's hook", *agent.title);
  const std::string client = find_client(*agent.command);
  if (client.empty()) return {what, false, fmt::format("there is no `{}` on your PATH", *agent.command)};
  // In a project, the client would run that project's hooks without asking whether the user trusts it.
  const std::string directory = Locations::from_environment().state + "/hook-trial";
  make_directories(directory);
  const std::string proof = join_path(directory, random_hex(6));
  arguments.insert(arguments.begin(), client);
  Command command{arguments, current_environment(), directory, seconds};
  // If the hook does not run, a proxy that nothing listens at keeps the client from its model.
  std::erase_if(command.environment,
                [](const std::string& entry) { return lower(entry.substr(0, entry.find('='))).ends_with("_proxy"); });
  for (const char* name : {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"})
    command.environment.push_back(std::string(name) + "=http://127.0.0.1:1");
  command.environment.push_back(fmt::format("{}={}", kProofVariable, proof));
  const Output output = capture(command);
  const bool fired = unlink(proof.c_str()) == 0;
  const Strings lines = split(output.status == 0 ? "" : output.text, '\n');
  return {what, fired,
          fmt::format("`{}` did not run it, so nothing is confined there; {}{}", name_of(client), cause,
                      lines.empty() ? "" : ". It said: " + escape_controls(lines.back().substr(0, 200)))};
}

}  // namespace cordon
