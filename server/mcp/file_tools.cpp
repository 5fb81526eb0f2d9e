#include "mcp/file_tools.hpp"

#include <mutex>

#include "os/error.hpp"
#include "os/path.hpp"
#include "sandbox/confined_file.hpp"
#include "session/link.hpp"

namespace cordon {
namespace {

constexpr size_t kMostText = 100'000;
constexpr size_t kDefaultLines = 2000;

/// Two edits of one file would each write back what they read.
std::mutex changing;

std::string path_in(const McpCall& call) {
  const SessionState record = call.session.load();
  if (text_of(call.arguments, "path").empty()) reject("\"path\" must not be empty");
  return absolute(text_of(call.arguments, "path"), record.project, record.home);
}

/// Adds the sandbox's reasons to the kernel's error.
template <typename Work>
auto explained(const McpCall& call, const std::string& path, const char* attempt, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    const char* cause = contains(error.what(), ": ") ? std::strrchr(error.what(), ':') : "";
    const std::string output = fmt::format("cordon: cannot {}: {}{}", attempt, path, cause);
    Strings lines = explain_output(call.session, {output, path, "/"});
    lines.insert(lines.begin(), error.what());
    throw Error(join(lines, "\n"));
  }
}

std::string content_of(const McpCall& call, const std::string& tool, const std::string& path) {
  return explained(call, path, "read", [&] {
    auto content = read_confined(call.session, tool, path);
    if (!content) fail("cannot read {}: No such file or directory", escape_controls(path));
    return std::move(*content);
  });
}

Json store(const McpCall& call, const std::string& tool, const std::string& path, const std::string& content,
           const std::string& text, Json result) {
  if (call.cancelled) fail("cancelled");
  const std::string notes =
      explained(call, path, "create", [&] { return write_confined(call.session, tool, path, content); });
  result.update({{"path", path}, {"notes", notes}});
  return tool_result(notes.empty() ? text : text + "\n" + notes, std::move(result));
}

}  // namespace

Json read_tool(const McpCall& call) {
  const std::string path = path_in(call);
  const std::string content = content_of(call, "read", path);
  if (content.find('\0') != std::string::npos) fail("{} is not text; look at it with `run`", escape_controls(path));
  const auto after_line = [&](size_t at) { return std::min(content.find('\n', at), content.size() - 1) + 1; };
  size_t line = 1;
  size_t start = 0;
  for (const auto first = call.arguments.value("offset", size_t{1}); line < first && start < content.size(); ++line)
    start = after_line(start);
  size_t end = start;
  for (auto left = call.arguments.value("limit", kDefaultLines); left > 0 && end < content.size(); --left, ++line) {
    if (end > start && after_line(end) - start > kMostText) break;
    end = after_line(end);
  }
  std::string text = content.substr(start, end - start);
  if (text.size() > kMostText)
    text = text.substr(0, start_of_character(text, kMostText)) + "[the rest of this line is left out]\n";
  const bool more = end < content.size();
  return tool_result(more ? fmt::format("{}[go on with offset {}]", text, line) : text,
                     {{"path", path}, {"content", text}, {"next_offset", more ? Json(line) : Json()}});
}

Json write_tool(const McpCall& call) {
  const std::string path = path_in(call);
  const std::string content = text_of(call.arguments, "content");
  const std::lock_guard lock(changing);
  return store(call, "write", path, content, fmt::format("Wrote {} bytes to {}", content.size(), escape_controls(path)),
               {{"bytes", content.size()}});
}

Json edit_tool(const McpCall& call) {
  const std::string path = path_in(call);
  std::string from = text_of(call.arguments, "old_text");
  std::string to = text_of(call.arguments, "new_text");
  if (from.empty()) reject("\"old_text\" must not be empty; `write` makes a new file");
  const std::lock_guard lock(changing);
  std::string content = content_of(call, "edit", path);
  if (!contains(content, from) && !contains(from + to, "\r")) {
    // Models write line feeds, whatever the file has.
    replace_all(from, "\n", "\r\n");
    replace_all(to, "\n", "\r\n");
  }
  const size_t count = replace_all(content, from, to);
  if (count == 0) fail("nothing was changed: old_text is not in {}", escape_controls(path));
  if (count > 1 && !call.arguments.value("replace_all", false))
    fail("nothing was changed: old_text is in {} {} times; add context, or set replace_all", escape_controls(path),
         count);
  return store(call, "edit", path, content, fmt::format("Replaced {} in {}", count, escape_controls(path)),
               {{"replacements", count}});
}

}  // namespace cordon
