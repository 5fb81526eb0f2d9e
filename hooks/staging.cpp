#include "hooks/staging.hpp"

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "sandbox/confined_file.hpp"
#include "session/notices.hpp"

namespace cordon {

std::string staged_path(const SessionDir& session, const std::string& path) { return session.stage() + path; }

bool unstage(const SessionDir& session, ToolCall& call) {
  if (!call.target.starts_with(session.stage() + "/")) return false;
  call.target.erase(0, session.stage().size());
  return call.staged = true;
}

void fill_stage(const SessionDir& session, const ToolCall& call) {
  const std::string copy = staged_path(session, call.target);
  const auto content = read_confined(session, "read", call.target);
  // The host takes a new time for a new content, and would have the model read the file again.
  if (content && content == read_untrusted(copy, kMaxConfinedFile)) return;
  remove_tree(copy);
  for (std::string above = parent_of(copy); above != session.stage(); above = parent_of(above)) {
    if (file_type(above) == FileType::File) unlink(above.c_str());
  }
  make_directories(parent_of(copy));
  if (content) replace_file(copy, *content);
}

void write_stage_back(const SessionDir& session, const ToolCall& call) {
  const auto content = read_file(staged_path(session, call.target), kMaxConfinedFile);
  for (const auto& line : split(content ? write_confined(session, call.tool, call.target, *content) : "", '\n'))
    leave_notice(session, Audience::Model, line.substr(line.starts_with("cordon: ") ? std::strlen("cordon: ") : 0));
}

}  // namespace cordon
