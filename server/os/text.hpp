#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

using Strings = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;
/// What a search in a string gives if it finds nothing.
constexpr size_t kNone = std::string::npos;

template <typename T>
void add_once(std::vector<T>& items, const T& item) {
  if (std::find(items.begin(), items.end(), item) == items.end()) items.push_back(item);
}

/// Leaves out empty parts.
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);
/// The whole text as a decimal number.
std::optional<int64_t> parse_number(std::string_view text);

/// `*` matches any run of characters and `?` one byte; everything else stands for itself.
bool wildcard_match(std::string_view pattern, std::string_view text);
bool has_wildcard(std::string_view text);

/// Makes text from the agent safe to print: control and direction-changing characters become visible escapes.
std::string escape_controls(std::string_view text);
/// One word for a POSIX shell. Plain words stay bare.
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);
/// Splits at blanks and honours quotes and backslashes. Nothing if a quote stays open.
std::optional<Strings> shell_split(std::string_view line);
std::string percent_decoded(std::string_view text);
/// The start of the UTF-8 character that the byte at `at` belongs to.
size_t start_of_character(std::string_view text, size_t at);
/// At most that many bytes, cut between two characters and marked with an ellipsis.
std::string shortened(std::string_view text, size_t size);
/// The text, or its first and last `size` bytes on lines of their own.
std::string ends_of(std::string_view text, size_t size);
/// Returns how many there were.
size_t replace_all(std::string& text, std::string_view from, std::string_view to);
/// The choice with the smallest edit distance.
std::string nearest(std::string_view word, const Strings& choices);
/// The same, but empty unless the word could be a slip for it or its start.
std::string close_match(std::string_view word, const Strings& choices);
/// Whether it stands in the text with no letter, digit or underscore beside it.
bool has_word(std::string_view text, std::string_view word);
/// FNV-1a: for naming files, never for trust.
uint64_t name_hash(std::string_view text);

}  // namespace cordon
