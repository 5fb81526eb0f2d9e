#pragma once

// The formats that go line by line. A line that is kept stays as it was written.

#include "formats/settings_file.hpp"

namespace cordon {

/// For Lines and Properties. npm's keys have colons in them, which is why its files are not read as Ini.
std::string edit_lines(SettingsFormat format, const std::string& text, const SettingEdit& edit);
/// It leaves out the default entry, which names no host, and macros.
std::string edit_netrc(const std::string& text, const SettingEdit& edit);
std::string edit_ini(const std::string& text, const SettingEdit& edit);

}  // namespace cordon
