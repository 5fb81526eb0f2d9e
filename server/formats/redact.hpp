#pragma once

#include <functional>
#include <string>

#include "formats/settings_file.hpp"

namespace cordon {

struct Redacted {
  std::string text;
  bool differs = false;  ///< The file holds something that `text` lacks.
};

/// Gives the path by which a copy is to name a file that git's configuration includes.
using Relocate = std::function<std::string(const std::string& typed)>;

/// The settings that stay although they are credentials.
struct KeptLogins {
  std::map<size_t, std::string> values = {};  ///< As settings_with_placeholders() gives them.
  bool nothing_else = false;
};

/// A tool's configuration without its credentials and proxies. Throws if it does not parse.
Redacted without_credentials(SettingsFormat format, const std::string& text, const Relocate& relocate = {},
                             const KeptLogins& logins = {});

/// The name of a file's copy without credentials.
std::string redacted_name(const std::string& path);

}  // namespace cordon
