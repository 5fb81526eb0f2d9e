#pragma once

// JSON for the structs and enums of os/reflect.hpp. A member that is std::optional is left out while it is empty.

#include "os/error.hpp"
#include "os/json.hpp"
#include "os/reflect.hpp"

namespace cordon {

template <typename Struct>
Strings field_names() {
  Strings names;
  if constexpr (!std::is_empty_v<Struct>) names = split(Struct::kFieldNames, ',');
  for (auto& name : names) name = std::string(trim(name));
  return names;
}

template <typename T>
Json json_of(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return word_for(value);
  } else if constexpr (std::is_constructible_v<Json, T>) {
    return value;
  } else if constexpr (kIsA<T, std::vector>) {
    Json items = Json::array();
    for (const auto& item : value) items.push_back(json_of(item));
    return items;
  } else if constexpr (requires { value.or_null; }) {
    return value.or_null.empty() ? Json() : Json(value.or_null);
  } else {
    Json object = Json::object();
    static const Strings kNames = field_names<T>();
    auto name = kNames.begin();
    for_each_field(value, [&]<typename Member>(const Member& member) {
      if constexpr (kIsA<Member, std::optional>) {
        if (member) object[*name] = json_of(*member);
      } else {
        object[*name] = json_of(member);
      }
      ++name;
    });
    return object;
  }
}

/// Throws Json::exception for a missing key or a wrong type, and an Error for a word that it does not know.
template <typename T>
void read_json(const Json& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const auto known = parse_word<T>(json.get<std::string>());
    if (!known) fail("{} is stored, which needs a newer Cordon", escape_controls(to_text(json)));
    value = *known;
  } else if constexpr (kIsA<T, std::vector>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) read_json(item, value.emplace_back());
  } else if constexpr (std::is_constructible_v<Json, T>) {
    // The library would cast a fraction of any size, which is undefined.
    if (std::is_integral_v<T> && json.is_number_float())
      throw Json::type_error::create(302, "not a whole number", &json);
    json.get_to(value);
  } else if constexpr (requires { value.or_null; }) {
    if (!json.is_null()) read_json(json, value.or_null);
  } else {
    static const Strings kNames = field_names<T>();
    auto name = kNames.begin();
    for_each_field(value, [&]<typename Member>(Member& member) {
      if constexpr (kIsA<Member, std::optional>) {
        if (json.contains(*name)) read_json(json.at(*name), member.emplace());
      } else {
        read_json(json.at(*name), member);
      }
      ++name;
    });
  }
}

}  // namespace cordon
