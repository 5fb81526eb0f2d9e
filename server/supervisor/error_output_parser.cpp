#include "supervisor/error_output_parser.hpp"

#include <optional>

#include "os/text.hpp"

namespace cordon {
namespace {

using Cause = ErrorLine::Cause;
using Aim = ErrorLine::Aim;

constexpr size_t kMaxErrors = 40;
constexpr size_t kLongestLine = 2000;

size_t find_any(const std::string& text, std::initializer_list<std::string_view> phrases) {
  size_t first = kNone;
  for (const auto phrase : phrases) first = std::min(first, text.find(phrase));
  return first;
}

std::optional<std::pair<Cause, size_t>> error_in(const std::string& line) {
  for (const auto& found : std::initializer_list<std::pair<Cause, size_t>>{
           {Cause::NoKey, find_any(line, {"permission denied (publickey", "host key verification failed",
                                          "couldn't load public key", "couldn't get agent socket",
                                          "connection to your authentication agent", "no private key found"})},
           {Cause::NoGpgKey, find_any(line, {"gpg failed to sign", "no secret key", "no default secret key"})},
           {Cause::NotInLayer,
            find_any(line, {"cross-device link", "exdev", "value too large for defined", "eoverflow"})},
           {Cause::ReadOnly, find_any(line, {"read-only file system", "erofs", "resource busy", "ebusy"})},
           {Cause::Denied, find_any(line, {"permission denied", "eacces", "operation not permitted", "eperm"})},
           {Cause::Missing, find_any(line, {"no such file or directory", "enoent"})},
           {Cause::Unreachable, find_any(line, {"connection refused", "econnrefused", "cannot connect",
                                                "couldn't connect", "could not connect", "failed to connect"})}}) {
    if (found.second != kNone) return found;
  }
  return std::nullopt;
}

Aim aim_in(const std::string& line) {
  if (find_any(line, {"remove", "unlink", "rename", "cannot move", "temporary file", "rmdir", ".lock'"}) != kNone)
    return Aim::ChangeDirectory;
  if (find_any(line, {"mkdir", "create directory", "create work tree dir"}) != kNone) return Aim::MakeDirectory;
  return find_any(line, {"create", "cannot touch", "for writing"}) != kNone ? Aim::Create : Aim::Unknown;
}

Strings quoted_in(std::string line) {
  for (const char* quote : {"‘", "’", "`"}) replace_all(line, quote, "'");
  Strings names;
  for (size_t at = line.find_first_of("'\""); at != kNone; at = line.find_first_of("'\"", at + 1)) {
    const size_t end = line.find(line[at], at + 1);
    // As in "can't".
    if (end == kNone || (at > 0 && std::isalnum(static_cast<unsigned char>(line[at - 1])) != 0)) continue;
    names.insert(names.begin(), line.substr(at + 1, end - at - 1));
    at = end;
  }
  return names;
}

std::string bare(std::string word) {
  if (word.starts_with("unix://")) word.erase(0, std::string_view("unix://").size());
  word.erase(word.find_last_not_of(":,;.)") + 1);
  return word;
}

/// Most programs print "program: what it did: the error", and a few put the name last.
Strings names_in(const std::string& line, size_t error_at, const std::string& command) {
  Strings names = quoted_in(line);
  if (!names.empty()) return names;
  const size_t after = line.find(": ", error_at);
  const size_t before = line.rfind(": ", error_at);
  const size_t start = before == kNone || before == 0 ? kNone : line.rfind(": ", before - 1);
  const std::string part = after != kNone   ? line.substr(after + 2)
                           : start != kNone ? line.substr(start + 2, before - start - 2)
                                            : "";
  if (!part.empty())
    names.push_back(part.starts_with('/') || contains(command, part) ? part : part.substr(part.rfind(' ') + 1));
  const Strings words = split(line, ' ');
  // The first word is the program's own name.
  for (size_t i = words.size(); i-- > 1;) {
    if (contains(words[i], "/")) add_once(names, bare(words[i]));
  }
  return names;
}

uint16_t local_port_in(std::string line) {
  for (const char* spelling : {"), port ", " port "}) replace_all(line, spelling, ":");
  for (const std::string_view host : {"localhost:", "127.0.0.1:", "::1:", "[::1]:"}) {
    const size_t at = line.find(host);
    if (at == kNone) continue;
    const std::string rest = line.substr(at + host.size());
    const int64_t port = parse_number(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(0);
    if (port <= UINT16_MAX) return static_cast<uint16_t>(port);
  }
  return 0;
}

std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line.substr(i).starts_with("\x1b[")) {
      i = std::min(line.find_first_not_of("0123456789;?", i + 2), line.size());
    } else {
      plain += line[i];
    }
  }
  return std::string(trim(plain));
}

}  // namespace

std::vector<ErrorLine> parse_error_output(std::string_view output, const std::string& command) {
  Strings lines = split(ends_of(output, 32'768), '\n');
  std::vector<ErrorLine> errors;
  for (size_t i = 0; i < lines.size() && errors.size() < kMaxErrors; ++i) {
    const std::string& line = lines[i] = without_colours(lines[i].substr(0, kLongestLine));
    const std::string folded = lower(line);
    const auto error = line.starts_with("cordon: refused") ? std::nullopt : error_in(folded);
    if (!error) continue;
    ErrorLine found{error->first, aim_in(folded), names_in(line, error->second, command), local_port_in(folded)};
    found.by_mode = found.cause == Cause::Denied && find_any(folded, {"not permitted", "eperm"}) == kNone;
    // Rust's programs name the file a line or two above the cause.
    for (size_t back = 1; found.names.empty() && back <= std::min<size_t>(i, 3); ++back) {
      found.names = quoted_in(lines[i - back]);
      found.aim = aim_in(lower(lines[i - back]));
    }
    errors.push_back(std::move(found));
  }
  return errors;
}

}  // namespace cordon
