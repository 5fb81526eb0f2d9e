#pragma once

// Lets one piece of code read and write any struct or enum that says what it holds.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "os/text.hpp"

namespace cordon {

/// Inside a struct, lists all of its members. Leaving one out does not compile. In JSON, their names are the keys.
#define CORDON_FIELDS(...)                                      \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__; \
  auto fields() { return std::tie(__VA_ARGS__); }               \
  auto fields() const { return std::tie(__VA_ARGS__); }

/// Beside an enum, gives the word for each of its values in turn.
#define CORDON_WORDS(Enum, ...) \
  constexpr auto words_for(Enum) { return std::to_array<std::string_view>({__VA_ARGS__}); }

template <typename Enum>
std::string word_for(Enum value) {
  return std::string(words_for(value).at(static_cast<size_t>(value)));
}

template <typename Enum>
Strings all_words() {
  const auto words = words_for(Enum{});
  return {words.begin(), words.end()};
}

template <typename Enum>
std::optional<Enum> parse_word(std::string_view word) {
  const auto words = words_for(Enum{});
  const auto found = std::find(words.begin(), words.end(), word);
  return found == words.end() ? std::nullopt : std::optional(static_cast<Enum>(found - words.begin()));
}

struct AnyMember {
  template <typename T>
  operator T() const;
};

/// Calls `visit` with each member in turn.
template <typename Struct, typename Visit>
void for_each_field(Struct& value, Visit visit) {
  if constexpr (!std::is_empty_v<Struct>) {
    std::apply(
        [&](auto&... members) {
          static_assert(
              !requires {
                std::remove_const_t<Struct>{members..., AnyMember{}};
              },
              "CORDON_FIELDS leaves out a member");
          (visit(members), ...);
        },
        value.fields());
  }
}

/// Whether a type is some std::optional, some std::map and so on.
template <typename T, template <typename...> typename Template>
constexpr bool kIsA = false;
template <typename... Arguments, template <typename...> typename Template>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

/// For std::visit: one lambda for each alternative. A missing one does not compile.
template <typename... Lambdas>
struct Cases : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Cases(Lambdas...) -> Cases<Lambdas...>;

/// A member that has no default: whoever fills in the struct has to state it.
template <typename T>
class Stated {
 public:
  constexpr Stated(T value) : value_(value) {}
  constexpr operator T() const { return value_; }
  constexpr const T& operator*() const { return value_; }

 private:
  T value_;
};

}  // namespace cordon
