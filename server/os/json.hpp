#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cordon {

using Json = nlohmann::json;

/// Bytes that are not UTF-8, which paths and commands may hold, become U+FFFD.
std::string to_text(const Json& value, int indent = -1);
/// A discarded value if the text is not JSON, or nests deeply enough to overflow the stack later.
Json parse_json(std::string_view text);
/// The member, or null if `object` is no object or lacks it.
const Json& member(const Json& object, const char* key);
/// The member if it is a string, else "".
std::string text_of(const Json& object, const char* key);

}  // namespace cordon
