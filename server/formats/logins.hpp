#pragma once

// Finds the credentials in a tool's configuration, and puts placeholders in their place.

#include <map>
#include <string>
#include <vector>

#include "formats/settings_file.hpp"
#include "policy/secret.hpp"
#include "policy/toolchain.hpp"

namespace cordon {

struct LoginsInFile {
  std::vector<Login> logins;                          ///< One has its host only if it stands in a URL.
  std::multimap<std::string, std::string> addresses;  ///< The URLs that the file gives to the names of logins.
  Strings urls;
};

/// `usual` is the file as the rules name it. Throws if it does not parse.
LoginsInFile logins_in_settings(const std::string& usual, const std::string& text);
std::vector<Login> logins_in_urls(const std::string& text);
Strings urls_in(std::string_view text);

/// In both, `placeholders` has one for the source() of each login that is switched on.
std::string with_placeholders_in_urls(std::string text, const Variables& placeholders);
/// What those logins, and the settings that go with them, are to become. The key counts the file's settings from 0.
std::map<size_t, std::string> settings_with_placeholders(const std::string& usual, const std::string& text,
                                                         const Variables& placeholders);

}  // namespace cordon
