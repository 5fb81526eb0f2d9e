#include "policy/document.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "os/error.hpp"
#include "os/text.hpp"

namespace cordon {
namespace {

constexpr int kMaxDepth = 16;

/// Where the string or comment that starts at `at` ends, or `at` if none starts there.
size_t skip_string_or_comment(const std::string& text, size_t at) {
  if (text.compare(at, 2, "//") == 0) return std::min(text.find_first_of("\r\n", at), text.size());
  if (text.compare(at, 2, "/*") == 0) return std::min(text.find("*/", at + 2), text.size() - 2) + 2;
  if (text[at] != '"') return at;
  for (++at; at < text.size() && text[at] != '"'; ++at) at += static_cast<size_t>(text[at] == '\\');
  return at + 1;
}

/// Blanks them in place, so that the parser's line and column numbers stay right.
std::string without_trailing_commas(std::string text) {
  size_t comma = kNone;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    const size_t end = skip_string_or_comment(text, at);
    if ((c == '}' || c == ']') && comma != kNone) text[comma] = ' ';
    if (c != '/' && !trim(std::string(1, c)).empty()) comma = c == ',' ? at : kNone;
    at = std::max(end, at + 1);
  }
  return text;
}

}  // namespace

Section Section::parse(std::string_view text, const std::string& file, const Strings& keys) {
  if (text.find('\0') != kNone) reject("{}: the file is not UTF-8 text; if it is UTF-16, save it as UTF-8", file);
  if (trim(text).empty()) reject("{}: the file is empty; {{}} is the least that it may hold", file);
  // The parser keeps the last of two equal keys, which would drop the first one's rules in silence.
  std::vector<std::set<std::string>> seen;
  const auto inspect = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > kMaxDepth) reject("{}: nested more than {} levels deep", file, kMaxDepth);
    if (event == Json::parse_event_t::object_start) seen.emplace_back();
    if (event == Json::parse_event_t::object_end) seen.pop_back();
    if (event == Json::parse_event_t::key && !seen.back().insert(parsed.get<std::string>()).second) {
      reject("{}: the key \"{}\" appears twice; merge the two", file, escape_controls(parsed.get<std::string>()));
    }
    return true;
  };
  try {
    return {Json::parse(without_trailing_commas(std::string(text)), inspect, /*allow_exceptions=*/true,
                        /*ignore_comments=*/true),
            file, "", keys};
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    reject("{}: not valid JSON: {}", file, escape_controls(what.substr(what.find(']') + 2, 300)));
  }
}

Section::Section(Json value, std::string file, std::string place, const Strings& keys)
    : value_(std::move(value)), file_(std::move(file)), place_(std::move(place)) {
  if (!value_.is_object()) reject("{}: {} must be an object in {{ }}", file_, place_.empty() ? "the file" : place_);
  for (const auto& key : this->keys()) {
    if (keys.empty() || std::count(keys.begin(), keys.end(), key) > 0) continue;
    reject(R"({}: unknown key "{}"; did you mean "{}"?)", file_, escape_controls(place_of(key)),
           place_of(nearest(key, keys)));
  }
}

std::string Section::place_of(const std::string& key) const { return place_.empty() ? key : place_ + "." + key; }

void Section::complain(const std::string& key, const std::string& problem) const {
  reject("{}: {}: {}", file_, escape_controls(place_of(key)), problem);
}

Section Section::section(const std::string& key, const Strings& keys) const {
  return {value_.value(key, Json::object()), file_, place_of(key), keys};
}

std::vector<Section> Section::sections(const std::string& key, const Strings& keys) const {
  if (value_.contains(key) && !is_list(key)) complain(key, "must be a list in [brackets]");
  std::vector<Section> items;
  for (const Json& item : member(value_, key.c_str()))
    items.push_back({item, file_, fmt::format("{}[{}]", place_of(key), items.size()), keys});
  return items;
}

Strings Section::keys() const {
  Strings keys;
  for (const auto& item : value_.items()) keys.push_back(item.key());
  return keys;
}

Strings Section::list(const std::string& key) const {
  Strings items;
  if (!value_.contains(key)) return items;
  if (!value_[key].is_array()) complain(key, R"(must be a list, such as ["one", "two"])");
  for (const Json& item : value_[key]) {
    const std::string place = fmt::format("{}[{}]", key, items.size());
    if (!item.is_string()) complain(place, "must be a string in quotes");
    items.emplace_back(trim(item.get_ref<const std::string&>()));
    if (items.back().empty()) complain(place, "must not be empty");
    if (escape_controls(items.back()) != items.back()) complain(place, "must not hold control characters");
  }
  return items;
}

std::string Section::text(const std::string& key) const {
  if (value_.contains(key) && !value_[key].is_string()) complain(key, "must be a string in quotes");
  std::string value = text_of(value_, key.c_str());
  if (value.find('\0') != kNone) complain(key, "must not hold a NUL character");
  return value;
}

std::string Section::choice(const std::string& key, const Strings& choices) const {
  std::string value = text(key);
  if (value_.contains(key) && std::count(choices.begin(), choices.end(), value) == 0) {
    complain(key, fmt::format("\"{}\" is not one of {}", escape_controls(value), join(choices, ", ")));
  }
  return value;
}

std::optional<bool> Section::flag(const std::string& key) const {
  if (!value_.contains(key)) return std::nullopt;
  if (!value_[key].is_boolean()) complain(key, "must be true or false, without quotes");
  return value_[key].get<bool>();
}

std::optional<int64_t> Section::number(const std::string& key) const {
  if (!value_.contains(key)) return std::nullopt;
  const double number = value_[key].is_number() ? value_[key].get<double>() : -1;
  if (number < 0 || number > 1e9 || number != std::floor(number))
    complain(key, "must be a whole number from 0 to 1000000000, without quotes");
  return static_cast<int64_t>(number);
}

void Section::require_version(int version) const {
  if (value_.contains("version") && value_["version"] != version) {
    complain("version", fmt::format("this Cordon reads version {}; a later format needs a newer Cordon", version));
  }
}

}  // namespace cordon
