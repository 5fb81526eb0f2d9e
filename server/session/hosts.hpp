#pragma once

// What Cordon knows of each host other than Claude Code. The hook, `setup`, `status` and `doctor` all read it.

#include <string>
#include <vector>

#include "os/text.hpp"

namespace cordon {

struct Host {
  std::string name;  ///< also that of its program, and of its profile
  std::string title;
  /// Its configuration, from which it loads Cordon.
  std::string (*directory)(const std::string& home);
  Strings readable;       ///< what the model needs, in that directory or by a path from "~/"
  Strings project_files;  ///< that could switch Cordon off
  Strings gaps;           ///< holes that Cordon cannot close
};

const std::vector<Host>& other_hosts();
/// Null for Claude Code, and for a session without a host.
const Host* find_host(std::string_view name);
/// The human's verbs, which every host offers as commands.
const Strings& verb_names();
/// Its gaps, and the way to close them.
Strings gaps_of(const Host& host);

}  // namespace cordon
