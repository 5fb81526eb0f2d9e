#include "os/named_files.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "os/path.hpp"

namespace cordon {
namespace {

constexpr size_t kLongestName = 1000;
constexpr std::string_view kVariableCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

Strings split_at_any(std::string text, std::string_view separators) {
  std::replace_if(
      text.begin(), text.end(), [&](char c) { return separators.find(c) != kNone; }, '\0');
  return split(text, '\0');
}

class NameReader {
 public:
  NameReader(std::string base, std::string home) : top_(base), base_(std::move(base)), home_(std::move(home)) {}

  /// A setting may be one path with blanks in it, a command, or a command with a quoted command in it.
  void read(const std::string& text) {
    take(text, Position::Argument);
    for (const auto& word : shell_split(text).value_or(Strings{})) take(word, Position::Argument);
    std::string plain = text;
    std::erase_if(plain, [](char c) { return c == '"' || c == '\''; });
    // What a substitution gives is most often the top of the project, as a variable is.
    for (const char* substitution : {"$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`"})
      replace_all(plain, substitution, "$TOP");
    replace_all(plain, ")/", ";$TOP/");
    for (const auto& command : split_at_any(plain, ";|&()`!\n")) {
      const Strings words = split_at_any(command, " \t\r=,<>");
      for (size_t i = 0; i < words.size(); ++i)
        take(words[i], i == 0 && words[i].size() < text.size() ? Position::Program : Position::Argument);
      if (words.size() >= 2 && words[words.size() - 2] == "cd") change_directory(words.back());
    }
    if (text.starts_with("./")) take(text, Position::Program);
  }

  std::vector<NamedFile> found;

 private:
  enum class Position { Program, Argument };

  /// Nothing for a word that can be no path.
  std::optional<NamedFile> place_of(std::string word) const {
    if (word.starts_with("file://")) word.erase(0, std::string_view("file://").size());
    if (word.empty() || word.size() > kLongestName || word.find('\0') != kNone || contains(word, "://")) return {};
    const bool at_home = within(word, "~") || within(word, "$HOME") || within(word, "${HOME}");
    if (at_home || word.starts_with('/')) return NamedFile{normalize(absolute(word, "/", home_))};
    if (!word.starts_with('$')) return NamedFile{normalize(join_path(base_, word)), !anchored_};
    const bool here = within(word, "$PWD") || within(word, "${PWD}");
    return NamedFile{normalize(top_ + word.substr(std::min(word.find('/'), word.size()))), here};
  }

  void change_directory(const std::string& word) {
    const auto place = place_of(word);
    if (!place) return;
    base_ = place->path;
    anchored_ = !place->relative;
  }

  void take(const std::string& word, Position position) {
    const auto place = place_of(word);
    if (!place) return;
    for (const char* system : {"/bin", "/dev", "/lib", "/proc", "/sbin", "/sys", "/usr"}) {
      if (within(place->path, system) && !within(top_, system)) return;
    }
    struct stat info {};
    const bool script_to_be =
        word.find_first_of("*:@=<>{;|&\"'` ", word.starts_with('$') ? word.find('/') : 0) == kNone &&
        contains(word, "/") && (position == Position::Program || has_extension(word));
    if (stat(place->path.c_str(), &info) == 0 ? S_ISREG(info.st_mode) : script_to_be) found.push_back(*place);
  }

  /// A version, as in "vendor/model-2.5", is none.
  static bool has_extension(const std::string& word) {
    const std::string name = word.substr(word.rfind('/') + 1);
    const size_t dot = name.rfind('.');
    return dot != kNone && dot + 1 < name.size() && name.find_first_of("0123456789-", dot) != dot + 1;
  }

  std::string top_;
  std::string base_;
  std::string home_;
  bool anchored_ = false;  ///< A `cd` has made `base_` independent of where the command starts.
};

bool starts_a_function(std::string_view line) {
  const std::string_view rest = trim(line.substr(std::min(line.find_first_of(" (=#"), line.size())));
  return contains(line, "{") && (line.starts_with("function ") || rest.starts_with("()"));
}

/// Nothing if a variable is unknown, or the word is computed in some other way.
std::optional<std::string> expanded(std::string word, const Variables& variables) {
  if (within(word, "~")) word.replace(0, 1, "${HOME}");
  std::string result;
  for (size_t at = 0; at < word.size();) {
    if (word[at] != '$') {
      result += word[at++];
      continue;
    }
    const bool braces = word.compare(at, 2, "${") == 0;
    const size_t begin = at + (braces ? 2 : 1);
    const size_t end = std::min(word.find_first_not_of(kVariableCharacters, begin), word.size());
    const size_t close = braces ? word.find('}', end) : end;
    if (close == kNone) return {};
    const auto known = variables.find(word.substr(begin, end - begin));
    const bool has_default = braces && word.compare(end, 2, ":-") == 0;
    if (known == variables.end() && !has_default) return {};
    const auto value =
        known != variables.end() ? known->second : expanded(word.substr(end + 2, close - end - 2), variables);
    if (!value) return {};
    result += *value;
    at = close + (braces ? 1 : 0);
  }
  return result;
}

}  // namespace

Strings files_matching(const std::string& pattern) {
  glob_t found{};
  Strings files;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return files;
}

std::vector<NamedFile> files_named_in(const std::string& text, const std::string& base, const std::string& home) {
  NameReader reader(base, home);
  reader.read(text);
  return std::move(reader.found);
}

Strings files_sourced_by(const std::string& script, const std::string& base, Variables variables) {
  variables["PWD"] = base;
  Strings files;
  std::string end_of_function;
  for (const auto& line : split(script, '\n')) {
    if (!end_of_function.empty()) {
      if (line.starts_with(end_of_function)) end_of_function.clear();
      continue;
    }
    if (starts_a_function(trim(line))) {
      if (!contains(line, "}")) end_of_function = line.substr(0, line.find_first_not_of(" \t")) + "}";
      continue;
    }
    for (const auto& command : trim(line).starts_with('#') ? Strings{} : split_at_any(line, ";|&")) {
      Strings words = shell_split(command).value_or(Strings{});
      while (!words.empty() && is_one_of(words[0], {"if", "then", "else", "do", "and", "{", "builtin", "export"}))
        words.erase(words.begin());
      if (words.size() > 3 && words[0] == "for") words = {words[1] + "=" + words[3]};
      const size_t equals = words.empty() ? kNone : words[0].find('=');
      if (equals == kNone && (words.size() < 2 || !is_one_of(words[0], {"source", ".", "cd"}))) continue;
      const auto value = expanded(equals == kNone ? words[1] : words[0].substr(equals + 1), variables);
      if (!value || value->size() > kLongestName || value->find('\0') != kNone) continue;
      const std::string path = normalize(value->starts_with('/') ? *value : join_path(variables["PWD"], *value));
      if (equals != kNone) {
        variables[words[0].substr(0, equals)] = *value;
      } else if (words[0] == "cd") {
        variables["PWD"] = path;
      } else {
        for (const auto& file : contains(path, "*") ? files_matching(path) : Strings{path}) add_once(files, file);
      }
    }
  }
  return files;
}

}  // namespace cordon
