#pragma once

// The numbers in git's binary files.

#include <cstdint>
#include <string>
#include <string_view>

#include "os/error.hpp"

namespace cordon {

/// Throws at the end of the bytes.
class GitBytes {
 public:
  explicit GitBytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) fail("one of git's files ends early");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  /// The high byte comes first.
  uint64_t number(size_t size) {
    uint64_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  uint64_t varint() {
    uint64_t byte = number(1);
    uint64_t value = byte & 127;
    while ((byte & 128) != 0) value = (value + 1) << 7 | ((byte = number(1)) & 127);
    return value;
  }

 private:
  std::string_view rest_;
};

inline void append_git_number(std::string& bytes, uint64_t value, size_t size) {
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
}

inline void append_git_varint(std::string& bytes, uint64_t value) {
  std::string backwards(1, static_cast<char>(value & 127));
  while ((value >>= 7) != 0) backwards += static_cast<char>(128 | (--value & 127));
  bytes.append(backwards.rbegin(), backwards.rend());
}

}  // namespace cordon
