#pragma once

// Other programs' configuration files, whatever their format, as a list of keys and values.

#include <functional>
#include <optional>
#include <string>

#include "os/text.hpp"

namespace cordon {

enum class SettingsFormat {
  Unknown,     ///< It is read as the first of XML, JSON, TOML, YAML and Ini that fits.
  Lines,       ///< A key and its value on each line, as npm, Yarn 1, Go and apt have them.
  Properties,  ///< The same for Java, where a colon ends a key too, and a backslash continues a line.
  Ini,
  Toml,
  Yaml,
  Xml,
  Jsonc,  ///< JSON that may have comments.
  Git,
  Netrc,  ///< Its keys are a machine and "login", "password" or "account".
  Shell,  ///< It has no keys. Only formats/redact.hpp takes it.
};

/// Goes by the name under which the file's tool usually finds it.
SettingsFormat format_of_settings(const std::string& usual_path);

/// Is given the names that lead to a value, outermost first. The items of a list all have the list's names. Returns
/// what the value is to become, or nothing to take the setting out.
using SettingEdit = std::function<std::optional<std::string>(const Strings& keys, const std::string& value)>;

/// The file after the edits, without its comments. Throws if it does not parse, with none of its text in the message.
std::string edit_settings(SettingsFormat format, const std::string& text, const SettingEdit& edit);

/// The values whose keys, joined by dots and in lower case, `is_wanted` accepts. Throws like edit_settings().
Strings values_in_settings(SettingsFormat format, const std::string& text,
                           const std::function<bool(const std::string& key)>& is_wanted);

}  // namespace cordon
