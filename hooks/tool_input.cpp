#include "hooks/tool_input.hpp"

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/text.hpp"

namespace cordon {

ToolInput::ToolInput(std::string tool, const Json& input, std::string directory, std::string home)
    : tool_(std::move(tool)), input_(input), directory_(std::move(directory)), home_(std::move(home)) {
  if (tool_.empty() || !input_.is_object()) fail("cannot judge this call: the event has no tool_name or no tool_input");
}

std::string ToolInput::text(const char* key) const {
  std::string value = text_of(input_, key);
  if (value.empty()) fail("cannot judge this {} call: its {} is missing or not a string", escape_controls(tool_), key);
  return value;
}

std::string ToolInput::path_from(std::string_view typed, const std::string& base) const {
  typed = trim(typed);
  for (const std::string_view blank :
       {"\v",     "\f",     "\u0085", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005",
        "\u2006", "\u2007", "\u2008", "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000", "\ufeff"}) {
    if (typed.starts_with(blank) || typed.ends_with(blank))
      fail("cannot judge the path {}: it starts or ends with a blank", escape_controls(typed));
  }
  const std::string path = typed.starts_with('$') ? join_path(base, typed) : absolute(typed, base, home_);
  if (!path.starts_with('/') || (!typed.starts_with('/') && base.empty()))
    fail("cannot judge the relative path {}: the event has no working directory", escape_controls(typed));
  return normalize(path);
}

std::string ToolInput::root_of_glob(const std::string& pattern, const std::string& base) const {
  const size_t wild = std::min(pattern.find_first_of("*?[{"), pattern.size());
  if (contains(pattern.substr(wild), "..") || contains(pattern.substr(wild), "{/") ||
      contains(pattern.substr(wild), ",/"))
    return "/";
  return path_from(pattern.substr(0, pattern.rfind('/', wild) + 1), base);
}

}  // namespace cordon
