#pragma once

#include <map>
#include <string>

namespace cordon {

/// Replaces texts in a stream, wherever it is cut into pieces. They hold no line feed.
class Scrubber {
 public:
  using Replacements = std::map<std::string, std::string>;
  explicit Scrubber(Replacements replacements) : replacements_(std::move(replacements)) {}

  std::string pass(std::string_view piece);
  /// What was held back.
  std::string finish();
  std::string whole(std::string_view text);

 private:
  Replacements replacements_;
  std::string held_;
};

/// A secret as servers commonly echo it: as it is, in a URL, in JSON, and inside Base64.
void add_spellings(Scrubber::Replacements& replacements, const std::string& value, const std::string& placeholder);

}  // namespace cordon
