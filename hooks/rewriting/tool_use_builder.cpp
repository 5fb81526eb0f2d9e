#include "hooks/rewriting/tool_use_builder.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

/// Each of these hosts decodes or replaces some of this after Cordon has judged the path.
void require_plain(const std::string& path) {
  const bool odd_blank =
      contains(path, "\u00a0") || contains(path, "\xe2\x80") || contains(path, "\u205f") || contains(path, "\u3000");
  const std::vector<Link> links = resolve(path).links;
  // Node takes ".." out of a symlink's target as text, where the kernel first follows the name before it.
  const bool odd_link = std::any_of(links.begin(), links.end(), [](const Link& link) {
    const Strings names = components(link.target);
    return !std::is_partitioned(names.begin(), names.end(), [](const auto& name) { return name == ".."; });
  });
  if (odd_blank || odd_link || percent_decoded(path) != path || contains(path, "\\"))
    fail("cannot judge the path {}: the host may read it in another way. Use the shell", escape_controls(path));
}

}  // namespace

ToolUseBuilder::ToolUseBuilder(const Json& event, const std::string& home)
    : tool_(text_of(event, "tool_name")),
      id_(text_of(event, "tool_use_id")),
      result_{{}, member(event, "tool_input")},
      input_(tool_, member(event, "tool_input"), text_of(event, "cwd"), home) {}

ToolUseBuilder& ToolUseBuilder::add(ToolKind kind, const std::string& target) {
  ToolCall call{fmt::format("{} {} {}", id_, word_for(kind), target), tool_, kind, target};

  if (kind == ToolKind::Fetch) call.taint_source = TaintSource::Web;
  result_.calls.push_back(std::move(call));
  return *this;
}

ToolUseBuilder& ToolUseBuilder::path(ToolKind kind, const char* key) {
  if (!input_.has(key) && (kind == ToolKind::Search || kind == ToolKind::List)) return add(kind, input_.path_from("."));
  const std::string typed = input_.text(key);
  const std::string path = input_.path_from(typed.substr(drops_at_sign && typed.starts_with('@') ? 1 : 0));
  if (typed.starts_with("file:")) fail("cannot judge the URL {}; give a path", escape_controls(typed));
  require_plain(path);
  result_.input[key] = path;
  return add(kind, path);
}

ToolUseBuilder& ToolUseBuilder::glob(const char* directory_key) {
  path(ToolKind::List, directory_key);
  return add(ToolKind::List, input_.root_of_glob(input_.text("pattern"), result_.calls.back().target));
}

ToolUseBuilder& ToolUseBuilder::patch(const char* key) {
  for (const auto& line : split(input_.text(key), '\n')) {
    for (const std::string_view heading : {"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}) {
      const size_t at = line.find(heading);
      // The parsers skip any kind of blank, and a line of content starts with a sign.
      if (at == std::string::npos || line.find_first_of("+-") < at) continue;
      const std::string typed(trim(line.substr(at + heading.size())));
      // Some parsers take a second blank for part of the name.
      if (!line.substr(at + heading.size()).starts_with(" " + typed) || typed.starts_with('~') ||
          contains("/" + typed + "/", "/../"))
        fail("cannot judge the path {} in a patch; spell it in full", escape_controls(typed));
      add(ToolKind::Write, input_.path_from(typed));
    }
  }
  if (result_.calls.empty()) fail("cannot judge this patch: it names no file");
  return *this;
}

ToolUseBuilder& ToolUseBuilder::web_search() {
  tool_ = "WebSearch";
  add(ToolKind::Other, "").result_.calls.back().taint_source = TaintSource::Web;
  return *this;
}

ToolUseBuilder& ToolUseBuilder::mcp(const std::string& server, const std::string& tool) {
  tool_ = fmt::format("mcp__{}__{}", server, tool);
  ToolCall& call = add(ToolKind::Other, "").result_.calls.back();
  call.own = server == "cordon";
  if (!call.own) call.taint_source = TaintSource::Mcp;
  return *this;
}

ToolUseBuilder& ToolUseBuilder::unknown() {
  harmless().result_.calls.back().ask_reason = "Cordon does not know this tool, which runs outside the sandbox";
  return *this;
}

}  // namespace cordon
