#include "git/config.hpp"

#include <algorithm>
#include <cctype>
#include <map>

namespace cordon {
namespace {

/// Follows git's own grammar. It gives up where git does, at a NUL byte, and at a key outside any section.
class ConfigReader {
 public:
  explicit ConfigReader(std::string_view text) : text_(text), size_(text.size()) {
    if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
  }

  std::optional<std::vector<GitSetting>> read() {
    std::vector<GitSetting> settings;
    GitSetting current;
    while (!text_.empty()) {
      if (accept(' ') || accept('\t') || accept('\n') || accept('\r') || skip_comment()) continue;
      if (accept('[')) {
        if (!read_header(current)) return std::nullopt;
        continue;
      }
      current.begin = size_ - text_.size();
      current.key = read_name("-");
      if (current.section.empty() || current.key.empty() || !read_value(current.value)) return std::nullopt;
      current.end = size_ - text_.size();
      settings.push_back(current);
    }
    return settings;
  }

 private:
  bool accept(char c) {
    if (c == '\n' && text_.starts_with("\r\n")) text_.remove_prefix(1);
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }

  char take() {
    const char c = text_.front();
    text_.remove_prefix(1);
    return c;
  }

  bool skip_comment() {
    if (!accept('#') && !accept(';')) return false;
    text_.remove_prefix(std::min(text_.find('\n'), text_.size()));
    return true;
  }

  void skip_blanks() { text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r"), text_.size())); }

  std::string read_name(std::string_view extra) {
    std::string name;
    while (!text_.empty() &&
           (std::isalnum(static_cast<unsigned char>(text_[0])) != 0 || contains(extra, text_.substr(0, 1)))) {
      name += take();
    }
    return lower(name);
  }

  bool read_header(GitSetting& setting) {
    setting.section = read_name("-.");
    setting.subsection.reset();
    skip_blanks();
    if (accept('"')) {
      setting.subsection.emplace();
      while (!accept('"')) {
        accept('\\');
        if (text_.empty() || text_[0] == '\n') return false;
        *setting.subsection += take();
      }
    }
    return !setting.section.empty() && accept(']');
  }

  bool read_value(std::string& value) {
    skip_blanks();
    value = "true";
    if (!accept('=')) return text_.empty() || accept('\n');
    value.clear();
    std::string blanks;
    bool quoted = false;
    while (!text_.empty() && !accept('\n')) {
      if (!quoted && skip_comment()) continue;
      const char c = take();
      if (!quoted && (c == ' ' || c == '\t' || c == '\r')) {
        if (!value.empty()) blanks += c;
        continue;
      }
      value += std::exchange(blanks, "");
      if (c == '"') {
        quoted = !quoted;
      } else if (c != '\\') {
        value += c;
      } else if (!text_.empty() && !accept('\n')) {
        const size_t escape = std::string_view("ntb\"\\").find(take());
        if (escape == std::string_view::npos) return false;
        value += "\n\t\b\"\\"[escape];
      }
    }
    return !quoted;
  }

  std::string_view text_;
  size_t size_;
};

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') result += '\\';
    result += c == '\n' ? 'n' : c;
  }
  return result + '"';
}

}  // namespace

std::string GitSetting::name() const { return section + (subsection ? "." + *subsection : "") + "." + key; }

std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;

  return ConfigReader(text).read();
}

std::string format_git_config(const std::vector<GitSetting>& settings) {
  std::string text;
  std::string open_header;
  for (const GitSetting& setting : settings) {
    const std::string header =
        "[" + setting.section + (setting.subsection ? " " + in_quotes(*setting.subsection) : "") + "]\n";
    if (header != open_header) text += open_header = header;
    text += "\t" + setting.key + " = " + in_quotes(setting.value) + "\n";
  }
  return text;
}

bool make_include_absolute(GitSetting& setting, const std::string& directory) {
  if (!setting.includes_a_file() || setting.value.find_first_of("/~%") == 0) return false;
  setting.value = directory + "/" + setting.value;
  return true;
}

std::vector<GitSetting> include_in_repository(const std::string& repository, const std::string& file) {
  std::string condition = "gitdir:" + repository;
  for (const std::string special : {"\\", "*", "?", "["}) replace_all(condition, special, "\\" + special);
  return {{"includeif", condition, "path", file}, {"includeif", condition + "/worktrees/*", "path", file}};
}

std::string git_include_parameter(const std::string& file) { return "'include.path=" + file + "'"; }

std::string merge_git_config(const std::string& base, const std::string& changed, const std::string& real,
                             const std::function<bool(const GitSetting&)>& may_move) {
  const auto old = parse_git_config(base);
  const auto now = parse_git_config(changed);
  const auto present = parse_git_config(real);
  if (!old || !now || !present) return real;
  using ByName = std::map<std::string, std::vector<GitSetting>>;
  const auto by_name = [](const std::vector<GitSetting>& settings) {
    ByName names;
    for (const GitSetting& setting : settings) names[setting.name()].push_back(setting);
    return names;
  };
  ByName before = by_name(*old);
  ByName after = by_name(*now);
  ByName theirs = by_name(*present);
  const auto movable = [&](const std::vector<GitSetting>& settings) {
    return std::all_of(settings.begin(), settings.end(), may_move);
  };
  // Where the user has changed the same key, theirs stays.
  const auto moves = [&](const GitSetting& setting) {
    const std::string name = setting.name();
    return before[name] != after[name] && before[name] == theirs[name] && movable(before[name]) && movable(after[name]);
  };
  std::string text = real;
  for (auto setting = present->rbegin(); setting != present->rend(); ++setting) {
    if (!moves(*setting)) continue;
    const size_t start = text.find_last_not_of(" \t", setting->begin - 1) + 1;
    text.replace(start, setting->end - start, text[start - 1] == '\n' ? "" : "\n");
  }
  std::vector<GitSetting> added;
  std::copy_if(now->begin(), now->end(), std::back_inserter(added), moves);
  if (!added.empty() && !text.empty() && !text.ends_with('\n')) text += '\n';
  return text + format_git_config(added);
}

}  // namespace cordon
