#include "hooks/codex/requirements.hpp"

#include "formats/settings_file.hpp"
#include "os/error.hpp"

namespace cordon::codex {
namespace {

constexpr std::string_view kLineMark = "  # added by cordon setup";

/// Each keeps its line end.
Strings whole_lines(const std::string& text) {
  Strings lines;
  for (size_t at = 0; at < text.size(); at += lines.back().size())
    lines.push_back(text.substr(at, std::min(text.find('\n', at), text.size()) - at + 1));
  return lines;
}

/// Without blanks, quotes, a byte order mark and a comment.
std::string bare_line(std::string line) {
  line.erase(std::min(line.find('#'), line.size()));
  std::erase_if(line, [](char c) { return c <= ' ' || c > '~' || c == '"' || c == '\''; });
  return line;
}

std::string marked_line(const std::string& line, const std::string& text) {
  return line + std::string(kLineMark) + (contains(text, "\r\n") ? "\r\n" : "\n");
}

std::string problem_with_toml(const std::string& text) {
  try {
    values_in_settings(SettingsFormat::Toml, text, [](const std::string&) { return false; });
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

std::string with_cordons_lines(const std::string& text, const Strings& lines, const std::string& file) {
  if (const std::string problem = problem_with_toml(text); !problem.empty())
    reject("nothing was changed: {} is not valid TOML ({}); repair it first", file, problem);
  std::string result = text + (text.empty() || text.ends_with('\n') ? "" : "\n");
  for (const auto& line : lines) result += marked_line(line, text);
  if (!problem_with_toml(result).empty())
    reject("nothing was changed: what {} has leaves no room for these lines, so merge them yourself:\n{}", file,
           join(lines, "\n"));
  return result;
}

std::string with_hooks_required(const std::string& text, const std::string& file) {
  Strings lines = whole_lines(text);
  std::string table;
  size_t header = kNone;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string line = bare_line(lines[i]);
    if (line.starts_with('[')) table = line;
    if (line == "[features]") header = i;
    const std::string start = table.empty() ? "features.hooks=" : "hooks=";
    if (!is_one_of(table, {"", "[features]"}) || !line.starts_with(start)) continue;
    if (line != start + "true") reject("nothing was changed: {} switches hooks off under [features]", file);
    return text;
  }
  if (header == kNone) return with_cordons_lines(text, {"[features]", "hooks = true"}, file);
  lines[header] += (lines[header].ends_with('\n') ? "" : "\n") + marked_line("hooks = true", text);
  return with_cordons_lines(join(lines, ""), {}, file);
}

std::string without_cordons_lines(const std::string& text) {
  std::string result;
  std::string header;
  for (const auto& line : whole_lines(text)) {
    const bool is_cordons = trim(line).ends_with(kLineMark);
    if (bare_line(line).starts_with('[')) header = is_cordons ? line.substr(0, line.rfind(kLineMark)) + "\n" : "";
    // A key that somebody has put under a header of Cordon's has to stay in that table.
    if (!is_cordons && !bare_line(line).empty()) result += std::exchange(header, "");
    if (!is_cordons) result += line;
  }
  return result;
}

}  // namespace cordon::codex
