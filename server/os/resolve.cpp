#include "os/resolve.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxLinks = 40;

void push_components(Strings& pending, const std::string& path) {
  const auto parts = components(path);
  pending.insert(pending.end(), parts.rbegin(), parts.rend());
}

}  // namespace

Resolved resolve(const std::string& path) { return Resolver()(path); }

const std::optional<std::string>& Resolver::target_of(const std::string& path) {
  if (const auto known = targets_.find(path); known != targets_.end()) return known->second;
  std::array<char, PATH_MAX> buffer;
  ssize_t length = 0;
  with_owner_access(parent_of(path),
                    [&] { return (length = readlink(path.c_str(), buffer.data(), buffer.size())) >= 0; });
  if (length >= 0) return targets_[path] = std::string(buffer.data(), static_cast<size_t>(length));
  // The kernel can follow links to a place whose full name is too long to ask about.
  if (errno == ENAMETOOLONG) reject("the path {} is too long", escape_controls(path.substr(0, 200)));
  return targets_[path];
}

Resolved Resolver::operator()(const std::string& path) {
  if (path.find('\0') != std::string::npos) reject("the path {} holds a NUL character", escape_controls(path));
  Resolved result{"/", {}, {}};
  Strings pending;
  push_components(pending, path);
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name == "..") {
      result.path = parent_of(result.path);
      continue;
    }
    const std::string next = join_path(result.path, name);
    result.visited.push_back(next);
    const auto& link = target_of(next);
    if (!link) {
      result.path = next;
      continue;
    }
    if (result.links.size() == kMaxLinks) reject("the path {} runs through too many symlinks", escape_controls(path));
    const std::string& target = *link;
    result.links.push_back({next, target});
    if (target.starts_with('/')) result.path.resize(1);
    push_components(pending, target);
  }
  result.path = spelling_on_disk(result.path);
  return result;
}

bool ignores_case(const std::string& directory) {
  std::string other = name_of(directory);
  std::transform(other.begin(), other.end(), other.begin(),
                 [](unsigned char c) { return std::islower(c) != 0 ? std::toupper(c) : std::tolower(c); });
  if (other == name_of(directory)) return directory != "/" && ignores_case(parent_of(directory));
  struct stat a {};
  struct stat b {};
  return lstat(directory.c_str(), &a) == 0 && lstat(join_path(parent_of(directory), other).c_str(), &b) == 0 &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace cordon
