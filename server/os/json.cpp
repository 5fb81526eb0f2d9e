#include "os/json.hpp"

namespace cordon {

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) {
  constexpr size_t kMaxJsonDepth = 200;
  // Neither parsing nor destroying recurses. With a callback to count the depth, the parser would search an array
  // again after each object in it.
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  std::vector<std::pair<const Json*, size_t>> pending{{&value, 0}};
  while (!pending.empty()) {
    const auto [next, depth] = pending.back();
    pending.pop_back();
    if (!next->is_structured()) continue;
    if (depth >= kMaxJsonDepth) return Json::value_t::discarded;
    for (const Json& child : *next) pending.emplace_back(&child, depth + 1);
  }
  return value;
}

const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

std::string text_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace cordon
