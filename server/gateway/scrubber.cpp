#include "gateway/scrubber.hpp"

#include <cstring>

#include "gateway/upstream.hpp"
#include "os/error.hpp"
#include "os/json.hpp"

namespace cordon {

std::string Scrubber::pass(std::string_view piece) {
  std::string text = std::exchange(held_, {}).append(piece);
  // Backwards, so that a text goes before any that it starts with.
  for (auto each = replacements_.rbegin(); each != replacements_.rend(); ++each) {
    if (memmem(text.data(), text.size(), each->first.data(), each->first.size()) != nullptr)
      replace_all(text, each->first, each->second);
  }
  // Holding back only what matches the start of a secret would tell a client that its guess is right.
  size_t hold = 0;
  for (const auto& [secret, placeholder] : replacements_) hold = std::max(hold, secret.size() - 1);
  hold = std::min(hold, text.size() - (text.rfind('\n') + 1));
  held_ = text.substr(text.size() - hold);
  text.erase(text.size() - hold);
  return text;
}

std::string Scrubber::finish() { return std::exchange(held_, {}); }

std::string Scrubber::whole(std::string_view text) {
  const std::string start = pass(text);
  return start + finish();
}

void add_spellings(Scrubber::Replacements& replacements, const std::string& value, const std::string& placeholder) {
  std::string in_url;
  std::string in_lower_url;
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || contains("-._~", {&c, 1});
    in_url += plain ? std::string{c} : fmt::format("%{:02X}", byte);
    in_lower_url += plain ? std::string{c} : fmt::format("%{:02x}", byte);
  }
  const std::string quoted = to_text(value);
  const std::string in_json = quoted.substr(1, quoted.size() - 2);
  std::string in_php_json = in_json;
  replace_all(in_php_json, "/", "\\/");
  for (const auto& spelling : {value, in_url, in_lower_url, in_json, in_php_json}) replacements[spelling] = placeholder;
  // At each alignment, the letters that depend on nothing but the secret.
  constexpr size_t kShortest = 9;
  for (size_t skip = 0; skip < 3 && value.size() >= kShortest + skip; ++skip)
    replacements[base64(value.substr(skip, (value.size() - skip) / 3 * 3))] = placeholder;
}

}  // namespace cordon
