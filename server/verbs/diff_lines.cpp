#include "verbs/diff_lines.hpp"

#include <fmt/format.h>

namespace cordon {

void DiffLines::add(const std::string& path, unsigned old_mode, unsigned new_mode, const Patch& patch) {
  if (patch.lines.empty()) return;
  const auto add_line = [this](const std::string& line, std::string_view code) {
    lines_.push_back(options_.colour && !code.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, line) : line);
  };
  const bool is_relative = !path.starts_with('/') && !path.starts_with('~');
  add_line("--- " + (old_mode == 0 ? "/dev/null" : (is_relative ? "a/" : "") + path), "1");
  add_line("+++ " + (new_mode == 0 ? "/dev/null" : (is_relative ? "b/" : "") + path), "1");
  for (const auto& line : patch.lines)
    add_line(line, line.starts_with('+') ? "32" : line.starts_with('-') ? "31" : line.starts_with('@') ? "36" : "");
}

size_t DiffLines::limit() const {
  // A host's screen is no pager.
  constexpr size_t kHostLines = 400;
  return options_.in_host ? kHostLines : SIZE_MAX;
}

std::string DiffLines::text(std::string_view verb) const {
  const std::string all = lines_.empty() ? "" : "\n\n" + some_lines(lines_, limit());
  return lines_.size() > limit()
             ? fmt::format("{}\nName a path, or run `cordon {}` in a terminal, to see the rest.", all, verb)
             : all;
}

}  // namespace cordon
