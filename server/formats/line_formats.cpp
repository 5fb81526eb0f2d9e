#include "formats/line_formats.hpp"

#include <ini.h>

#include <iomanip>
#include <sstream>

#include "os/error.hpp"

namespace cordon {
namespace {

/// Takes the first line off, with its line end.
std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
  rest.remove_prefix(line.size());
  return line;
}

/// The line after the edit of the value that starts at `start`. Empty if it goes.
std::string edited_line(std::string_view line, size_t start, const Strings& keys, const SettingEdit& edit) {
  const std::string value(trim(line.substr(start)));
  const auto changed = edit(keys, value);
  if (!changed) return "";
  return std::string(line).replace(line.find(value, start), value.size(), *changed);
}

/// inih takes no line of more than 200 bytes, and a token is often longer. So it is given the start of each line, from
/// which it tells the section and the key, and the value is taken from the whole line.
class IniEditor {
 public:
  IniEditor(std::string_view text, const SettingEdit& edit) : rest_(text), edit_(edit) {}

  std::string run() {
    const auto reader = [](char* buffer, int size, void* self) {
      return static_cast<IniEditor*>(self)->next(buffer, size);
    };
    const auto handler = [](void* self, const char* section, const char* key, const char* /*value*/) {
      static_cast<IniEditor*>(self)->take({section, key});
      return 1;
    };
    if (const int line = ini_parse_stream(reader, this, handler, this)) fail("line {} is not valid", line);
    return std::move(kept_);
  }

 private:
  char* next(char* buffer, int size) {
    if (rest_.empty()) return nullptr;
    line_ = take_line(rest_);
    const std::string_view content = trim(line_);
    const size_t indent = line_.find_first_not_of(" \t");
    // As in Python, a line goes on with a value only if it is indented further than the key.
    continues_ = key_indent_ != kNone && indent > key_indent_;
    if (!continues_ && content.starts_with('[')) {
      kept_ += line_;
      key_indent_ = kNone;
    }
    const std::string start =
        (continues_ ? " " : "") + std::string(content.substr(0, static_cast<size_t>(size) - 4)) + "\n";
    buffer[start.copy(buffer, start.size())] = '\0';
    return buffer;
  }

  void take(const Strings& keys) {
    if (continues_ && dropped_) return;
    const std::string line = edited_line(line_, continues_ ? 0 : line_.find_first_of("=:") + 1, keys, edit_);
    kept_ += line;
    if (continues_) return;
    key_indent_ = line_.find_first_not_of(" \t");
    dropped_ = line.empty();
  }

  std::string_view rest_;
  const SettingEdit& edit_;
  std::string_view line_;
  size_t key_indent_ = kNone;
  bool continues_ = false;
  bool dropped_ = false;
  std::string kept_;
};

}  // namespace

std::string edit_lines(SettingsFormat format, const std::string& text, const SettingEdit& edit) {
  const bool java = format == SettingsFormat::Properties;
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    std::string line(take_line(rest));
    const size_t begin = line.find_first_not_of(" \t\r\n");
    if (begin == kNone || contains("#;!", line.substr(begin, 1))) continue;
    while (java && trim(line).ends_with('\\') && !rest.empty()) line += take_line(rest);
    const size_t end = std::min(line.find_first_of(java ? "=: \t\r\n" : "= \t\r\n", begin), line.size());
    std::string key = line.substr(begin, end - begin);
    std::erase(key, '"');
    const size_t value = std::min(line.find_first_not_of("=: \t", end), line.size());
    // A word on a line of its own may be a token too.
    kept += edited_line(line, trim(line.substr(value)).empty() ? begin : value, {key}, edit);
  }
  return kept;
}

std::string edit_netrc(const std::string& text, const SettingEdit& edit) {
  std::string uncommented;
  for (std::string_view rest = text; !rest.empty();) {
    if (const std::string_view line = take_line(rest); !trim(line).starts_with('#')) uncommented += line;
  }
  std::istringstream words(uncommented);
  std::string kept;
  std::string machine;
  std::string heading;
  for (std::string key, value; words >> key;) {
    if (key == "default" || key == "macdef") machine.clear();
    if (!is_one_of(key, {"machine", "login", "password", "account"}) || !(words >> std::quoted(value))) continue;
    if (key == "machine") {
      heading = "machine " + (machine = value) + "\n";
    } else if (const auto changed = machine.empty() ? std::nullopt : edit({machine, key}, value)) {
      kept += fmt::format("{}  {} {}\n", std::exchange(heading, ""), key, *changed);
    }
  }
  return kept;
}

std::string edit_ini(const std::string& text, const SettingEdit& edit) { return IniEditor(text, edit).run(); }

}  // namespace cordon
