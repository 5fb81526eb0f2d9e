#pragma once

// The formats that nest. Each is parsed, edited and written anew by its library. What has lost all its settings goes
// too.

#include "formats/settings_file.hpp"

namespace cordon {

std::string edit_toml(const std::string& text, const SettingEdit& edit);
std::string edit_yaml(const std::string& text, const SettingEdit& edit);
std::string edit_xml(const std::string& text, const SettingEdit& edit);
std::string edit_json(const std::string& text, const SettingEdit& edit);

}  // namespace cordon
