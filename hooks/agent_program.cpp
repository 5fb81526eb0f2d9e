#include "hooks/agent_program.hpp"

#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

/// The path itself if it lies in none.
std::string package_of(const std::string& path) {
  for (std::string above = path; above != "/"; above = parent_of(above)) {
    const std::string parent = parent_of(above);
    if (name_of(name_of(parent).starts_with('@') ? parent_of(parent) : parent) == "node_modules") return above;
  }
  return path;
}

}  // namespace

void lock_agent_program(SessionState& record, const std::string& title, const std::string& command, int client) {
  const std::string why = title + "'s program";
  if (const std::string program = process_program(client); !program.empty()) {
    // Helpers in the shell, such as Claude Code's grep and Codex's apply_patch, are this program under another name.
    record.add_rule({Effect::Read, program, why});
    record.add_rule(lock_for_agent(package_of(program), why));
  }
  // The first of them may be one that the model has planted.
  for (const auto& directory : record.search_path) {
    if (!directory.starts_with('/')) continue;
    const std::string found = resolve(join_path(directory, command)).path;
    if (file_type(found) == FileType::File) record.add_rule(lock_for_agent(package_of(found), why));
  }
}

}  // namespace cordon
