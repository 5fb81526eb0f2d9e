#pragma once

#include <string>
#include <string_view>

namespace cordon {

std::string base64(std::string_view bytes);
/// Empty if it is not Base64.
std::string from_base64(std::string_view text);
inline std::string basic_authorization(const std::string& credentials) { return "Basic " + base64(credentials); }

}  // namespace cordon
