#pragma once

// What the human can type. The CLI, the slash commands and `help` all come from this table.

#include <span>

#include "os/text.hpp"

namespace cordon {

struct VerbInfo {
  enum class Kind {
    Shows,    ///< A slash command that changes nothing.
    Changes,  ///< A slash command that does.
    Terminal  ///< It works only in a terminal.
  };
  std::string_view name;
  Kind kind;
  std::string_view arguments;
  std::string_view summary;
  std::string_view details;   ///< In a line of it, "@" stands for what the human types before a verb.
  std::string_view synonyms;  ///< What people type instead, separated by blanks.
};

std::span<const VerbInfo> verb_table();
/// Null if there is none.
const VerbInfo* find_verb(std::string_view name);
/// Says that there is no such verb, and names the one that was most likely meant. `prefix` stands before a verb.
std::string complaint_about_verb(std::string_view typed, std::string_view prefix);

}  // namespace cordon
