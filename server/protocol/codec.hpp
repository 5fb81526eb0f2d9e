#pragma once

// The bytes of a message. Both ends are one build of Cordon on one machine, so a struct is just its members in order.
// The gateway counts as hostile, so decoding trusts no length, index or enum.

#include <cstring>
#include <map>
#include <set>
#include <variant>

#include "os/error.hpp"
#include "os/fd.hpp"
#include "os/reflect.hpp"

namespace cordon {

struct Message {
  std::string bytes;
  std::vector<SharedFd> fds;
};

template <typename T>
void append(Message& message, const T& value) {
  if constexpr (std::is_same_v<T, bool> || std::is_enum_v<T>) {
    message.bytes += static_cast<char>(value);
  } else if constexpr (std::is_integral_v<T>) {
    message.bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    append(message, static_cast<uint32_t>(value.size()));
    message.bytes += value;
  } else if constexpr (std::is_same_v<T, SharedFd>) {
    append(message, value != nullptr);
    if (value) message.fds.push_back(value);
  } else if constexpr (kIsA<T, std::optional>) {
    append(message, value.has_value());
    if (value) append(message, *value);
  } else if constexpr (kIsA<T, std::variant>) {
    append(message, static_cast<uint8_t>(value.index()));
    std::visit([&](const auto& held) { append(message, held); }, value);
  } else if constexpr (kIsA<T, std::pair>) {
    append(message, value.first);
    append(message, value.second);
  } else if constexpr (kIsA<T, std::vector> || kIsA<T, std::map>) {
    append(message, static_cast<uint32_t>(value.size()));
    for (const auto& item : value) append(message, item);
  } else {
    for_each_field(value, [&](const auto& member) { append(message, member); });
  }
}

template <typename... Parts>
Message encode(const Parts&... parts) {
  Message message;
  (append(message, parts), ...);
  return message;
}

/// Takes values off the front of a message, which must outlive it. Throws at anything that encode() cannot have made.
class Decoder {
 public:
  explicit Decoder(const Message& message) : rest_(message.bytes), fds_(message.fds) {}

  template <typename T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  template <typename T>
  T last() {
    T value = next<T>();
    require(rest_.empty() && fds_taken_ == fds_.size());
    return value;
  }

 private:
  static void require(bool sound) {
    if (!sound) fail("a message is malformed");
  }

  std::string_view take(size_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  size_t choice_of(size_t count) {
    const size_t index = next<uint8_t>();
    require(index < count);
    return index;
  }

  template <typename... Alternatives>
  void read(std::variant<Alternatives...>& value) {
    const size_t wanted = choice_of(sizeof...(Alternatives));
    size_t index = 0;
    ((index++ == wanted ? read(value.template emplace<Alternatives>()) : void()), ...);
  }

  template <typename T>
  void read(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = choice_of(2) == 1;
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(choice_of(words_for(value).size()));
    } else if constexpr (std::is_integral_v<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = take(next<uint32_t>());
    } else if constexpr (std::is_same_v<T, SharedFd>) {
      if (!next<bool>()) return;
      require(fds_taken_ < fds_.size());
      value = fds_[fds_taken_++];
    } else if constexpr (kIsA<T, std::optional>) {
      if (next<bool>()) read(value.emplace());
    } else if constexpr (kIsA<T, std::pair>) {
      read(value.first);
      read(value.second);
    } else if constexpr (kIsA<T, std::vector>) {
      // Nothing is reserved, so a false count costs no more than the message is long.
      for (auto left = next<uint32_t>(); left > 0; --left) read(value.emplace_back());
    } else if constexpr (kIsA<T, std::map>) {
      for (auto left = next<uint32_t>(); left > 0; --left) read(value[next<typename T::key_type>()]);
    } else {
      for_each_field(value, [&](auto& member) { read(member); });
    }
  }

  std::string_view rest_;
  const std::vector<SharedFd>& fds_;
  size_t fds_taken_ = 0;
};

template <typename T>
T decode(const Message& message) {
  return Decoder(message).last<T>();
}

}  // namespace cordon
