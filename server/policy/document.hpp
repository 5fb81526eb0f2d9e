#pragma once

// JSON files that people type: profiles and config.json.

#include <string>
#include <string_view>

#include "os/json.hpp"
#include "os/text.hpp"

namespace cordon {

/// One object of such a file. Every complaint names the file and the place.
class Section {
 public:
  /// Accepts comments, trailing commas, CRLF and a byte order mark. `keys` are the top level's.
  static Section parse(std::string_view text, const std::string& file, const Strings& keys);

  /// An absent member reads as empty. With no `keys`, any key is fine.
  Section section(const std::string& key, const Strings& keys = {}) const;
  /// A list of objects.
  std::vector<Section> sections(const std::string& key, const Strings& keys) const;
  Strings keys() const;
  bool has(const std::string& key) const { return value_.contains(key); }
  const Json& json() const { return value_; }
  /// A list of non-empty strings.
  Strings list(const std::string& key) const;
  bool is_list(const std::string& key) const { return member(value_, key.c_str()).is_array(); }
  std::string text(const std::string& key) const;
  /// "" or one of `choices`.
  std::string choice(const std::string& key, const Strings& choices) const;
  std::optional<bool> flag(const std::string& key) const;
  /// A whole number from 0 to a billion.
  std::optional<int64_t> number(const std::string& key) const;
  /// Refuses a file that declares a later format.
  void require_version(int version) const;
  [[noreturn]] void complain(const std::string& key, const std::string& problem) const;

 private:
  Section(Json value, std::string file, std::string place, const Strings& keys);
  std::string place_of(const std::string& key) const;

  Json value_;
  std::string file_;
  std::string place_;
};

}  // namespace cordon
