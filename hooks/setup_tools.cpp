#include "hooks/setup_tools.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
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

}  // namespace cordon
