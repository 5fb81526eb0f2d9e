#pragma once

// An unfinished rebase or cherry-pick keeps its plan in the git directory, and `--continue` follows it.

#include <set>
#include <string>

namespace cordon {

struct PlannedCommand {
  std::string file;
  std::string command;  ///< It is empty if the file cannot be read.
  bool operator<(const PlannedCommand& other) const {
    return file != other.file ? file < other.file : command < other.command;
  }
};

/// What git would run besides itself, in any worktree of this repository.
std::set<PlannedCommand> planned_commands(const std::string& common_directory);

}  // namespace cordon
