#include "hooks/shell_start.hpp"

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

constexpr size_t kMostLoaded = 200;

void add_script(const std::string& path, const std::string& cause, const std::string& directory, Variables& loaded) {
  if (loaded.size() >= kMostLoaded || !loaded.emplace(path, cause).second) return;
  const auto text = read_untrusted(resolve(path).path, kMaxDocument);
  if (!text) return;
  Variables variables;
  for (const auto& entry : current_environment())
    variables[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  for (const auto& sourced : files_sourced_by(*text, directory, variables))
    add_script(sourced, cause, directory, loaded);
}

}  // namespace

Variables loaded_before_wrapper(const std::string& shell, ShellKind kind, const std::string& directory,
                                const std::string& home) {
  Variables loaded;
  const auto full = [&](const std::string& path) { return normalize(absolute(path, directory, home)); };
  if (contains(shell, "/")) loaded[full(shell)] = "your shell";
  for (const std::string name :
       {"LD_PRELOAD", "LD_LIBRARY_PATH", "LD_AUDIT", "DYLD_INSERT_LIBRARIES", "DYLD_LIBRARY_PATH"}) {
    const std::string value = environment_value(name.c_str());
    for (const auto& entry : split(value, ':')) {
      if (contains(entry, "/") || name.ends_with("_PATH")) loaded[full(entry)] = name;
    }
    if (name.ends_with("_PATH") && !value.empty() && contains(":" + value + ":", "::"))
      loaded[directory] = name + ", in which an empty entry stands for the current directory,";
  }
  const bool zsh = name_of(shell) == "zsh";
  const std::string zsh_files = environment_value("ZDOTDIR").empty() ? home : environment_value("ZDOTDIR");
  Strings scripts = zsh ? Strings{zsh_files + "/.zshenv"} : Strings{};
  if (kind == ShellKind::Login && zsh)
    scripts.insert(scripts.end(), {zsh_files + "/.zprofile", zsh_files + "/.zlogin"});
  if (kind == ShellKind::Login && !zsh) scripts = {home + "/.bash_profile", home + "/.bash_login", home + "/.profile"};
  for (const auto& script : scripts) add_script(full(script), abbreviate(script, home), directory, loaded);
  if (const std::string script = environment_value("BASH_ENV"); !zsh && !script.empty())
    add_script(full(script), "BASH_ENV", directory, loaded);
  return loaded;
}

}  // namespace cordon
