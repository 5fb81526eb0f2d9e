#include "hooks/rewriting/file_setup.hpp"

#include <algorithm>

#include "assets/assets.hpp"
#include "hooks/setup_tools.hpp"
#include "hooks/slash_verbs.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "session/locations.hpp"

namespace cordon {

std::string FileSetup::directory() const { return agent_.layout(Locations::from_environment().home).directory; }

bool FileSetup::file_holds(const std::string& name, const std::string& part) const {
  return contains(read_file(join_path(directory(), name), 16 * kMaxDocument).value_or(""), part);
}

/// These agents run the tool if a hook ends in any other way than status 2 with a message.
std::string FileSetup::hook_line(Attachment attachment) const {
  return fmt::format("{} {}{} --seconds {} || {{ echo 'cordon: refused; run `cordon doctor`' >&2; exit 2; }}",
                     shell_quote(sibling_program("cordon-hook")), *agent_.traits().name,
                     attachment == Attachment::Managed ? " --managed" : "", kHookSeconds);
}

/// One file, so that a missing installation makes the plugin refuse, where it would otherwise fail to load.
std::string FileSetup::plugin_text() const {
  const Json setup{{"hook", sibling_program("cordon-hook")},
                   {"cordon", sibling_program("cordon")},
                   {"seconds", kHookSeconds},
                   {"verbs", verb_names()}};
  std::string bridge(shipped_files().at("integrations/bridge.js"));
  replace_all(bridge, "\nexport ", "\n");
  replace_all(bridge, "JSON.parse('{}')", to_text(setup));
  std::string text(shipped_files().at(fmt::format("integrations/{}/cordon.js", *agent_.traits().name)));
  replace_all(text, "import { SETUP, ask } from '../bridge.js';", bridge);
  return text;
}

std::string FileSetup::attach() const {
  for (const auto& [name, text] : own_files()) {
    const std::string file = join_path(directory(), name);
    make_directories(parent_of(file));
    replace_file(file, text);
  }
  return kTryStatus;
}

void FileSetup::detach() const {
  for (const auto& [name, text] : own_files()) {
    const std::string file = join_path(directory(), name);
    if (unlink(file.c_str()) != 0 && errno != ENOENT) fail_errno("cannot remove {}", file);
    for (std::string above = parent_of(file); above != directory() && rmdir(above.c_str()) == 0;)
      above = parent_of(above);
  }
}

std::vector<SetupCheck> FileSetup::check() const {
  const Variables files = own_files();
  if (!exists(join_path(directory(), files.begin()->first))) return {};
  const bool current =
      std::all_of(files.begin(), files.end(), [&](const auto& file) { return file_holds(file.first, file.second); });
  const AgentTraits traits = agent_.traits();
  return {{fmt::format("{} is attached to this installation", *traits.title), current,
           fmt::format("run `cordon setup {}`", *traits.name)},
          try_hook(traits, trial_arguments(),
                   fmt::format("run `cordon setup {}`, and see that it starts and trusts the hook", *traits.name),
                   trial_seconds())};
}

}  // namespace cordon
