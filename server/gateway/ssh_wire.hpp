#pragma once

// The ssh agent protocol, draft-miller-ssh-agent. Each message is its length, its type, and the rest.

#include <string>
#include <string_view>

namespace cordon {

constexpr char kSshFailure = 5;
constexpr char kSshSuccess = 6;
constexpr char kSshListKeys = 11;
constexpr char kSshSign = 13;
constexpr char kSshExtension = 27;
/// The start of the one extension that is passed on. A key that `ssh-add -h` ties to a server signs only after it.
constexpr std::string_view kSshBind{"\0\0\0\x18session-bind@openssh.com", 28};
constexpr size_t kMostSshBindings = 4;
constexpr size_t kLongestSshBinding = 16'384;
constexpr size_t kLongestSshMessage = 262'144;

/// The number in the first four bytes.
inline size_t ssh_length_in(std::string_view data) {
  size_t length = 0;
  for (const char byte : data.substr(0, 4)) length = length << 8 | static_cast<unsigned char>(byte);
  return length;
}

inline std::string ssh_message(char type, std::string_view rest = "") {
  std::string message;
  for (const int shift : {24, 16, 8, 0}) message += static_cast<char>((rest.size() + 1) >> shift);
  return (message + type).append(rest);
}

}  // namespace cordon
