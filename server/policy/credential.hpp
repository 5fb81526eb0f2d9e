#pragma once

// What looks like a credential: a name by its words, and a value by its shape.

#include <string>

#include "os/text.hpp"

namespace cordon {

/// In lower case. Words end at anything but a letter, and where a capital follows a small letter.
Strings words_in_name(std::string_view name);
/// For the name of a variable or of a setting.
bool names_a_credential(std::string_view name);
/// What a command gets in the place of a secret. `digits` are 40 random ones, in hexadecimal.
inline std::string placeholder_of(const std::string& digits) { return "cordon_" + digits; }
/// Without the logins in URLs, the values of Authorization headers, and tokens of well-known shapes.
std::string without_tokens(std::string text);

}  // namespace cordon
