#pragma once

#include <string>
#include <variant>

#include "os/reflect.hpp"

namespace cordon {

/// A path is absolute and resolved. In a deny it may be a pattern.
struct ReadFile {
  std::string path;
  CORDON_FIELDS(path)
  bool operator==(const ReadFile&) const = default;
};
struct WriteFile {
  std::string path;
  CORDON_FIELDS(path)
  bool operator==(const WriteFile&) const = default;
};
struct Connect {
  std::string host;  ///< The text of a HostPattern.
  CORDON_FIELDS(host)
  bool operator==(const Connect&) const = default;
};
struct UseSocket {
  std::string path;
  CORDON_FIELDS(path)
  bool operator==(const UseSocket&) const = default;
};
struct PassVariable {
  std::string name;
  CORDON_FIELDS(name)
  bool operator==(const PassVariable&) const = default;
};
struct UseTool {
  std::string name;
  CORDON_FIELDS(name)
  bool operator==(const UseTool&) const = default;
};
struct UseSecret {
  std::string name;
  CORDON_FIELDS(name)
  bool operator==(const UseSecret&) const = default;
};

/// Something that the human can allow or deny.
using Access = std::variant<ReadFile, WriteFile, Connect, UseSocket, PassVariable, UseTool, UseSecret>;

/// Which alternative an Access is, with the word by which people type it and files store it.
enum class AccessKind { Read, Write, Net, Socket, Env, Tool, Secret };
CORDON_WORDS(AccessKind, "read", "write", "net", "socket", "env", "tool", "secret")
static_assert(words_for(AccessKind{}).size() == std::variant_size_v<Access>);

/// The name under which signatures by the user's ssh agent are granted.
constexpr const char* kSshSecret = "ssh";
/// The same for their GnuPG agent. Each has an add-on of the same name.
constexpr const char* kGpgSecret = "gpg";

template <typename... Kinds>
bool is(const Access& access) {
  return (std::holds_alternative<Kinds>(access) || ...);
}

inline bool is_file(const Access& access) { return is<ReadFile, WriteFile>(access); }
inline bool is_path(const Access& access) { return is<ReadFile, WriteFile, UseSocket>(access); }
bool is_signature(const Access& access);

Access make_access(AccessKind kind, std::string target);
inline AccessKind kind_of(const Access& access) { return static_cast<AccessKind>(access.index()); }
const std::string& target_of(const Access& access);

/// "write ~/data": the arguments of the `allow` for it, fit to print.
std::string describe(const Access& access, const std::string& home);

}  // namespace cordon
