#include "os/path.hpp"

#include <algorithm>

#include "os/text.hpp"

namespace cordon {

bool within(std::string_view path, std::string_view directory) {
  if (directory == "/") return true;
  return path.starts_with(directory) && (path.size() == directory.size() || path[directory.size()] == '/');
}

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : std::string(path.substr(0, slash));
}

std::string name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string join_path(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.ends_with('/')) path += '/';
  return path.append(name);
}

std::vector<std::string> components(std::string_view path) {
  auto parts = split(path, '/');
  std::erase(parts, ".");
  return parts;
}

std::string normalize(std::string_view path) {
  std::string result = "/";
  result.reserve(path.size() + 1);
  for (size_t from = 0; from < path.size();) {
    const std::string_view part = path.substr(from, path.find('/', from) - from);
    from += part.size() + 1;
    if (part == "..") {
      result = parent_of(result);
    } else if (!part.empty() && part != ".") {
      result.append(result.size() > 1 ? "/" : "").append(part);
    }
  }
  return result;
}

std::string absolute(std::string_view typed, std::string_view base, std::string_view home) {
  for (const std::string_view prefix : {"~", "$HOME", "${HOME}"}) {
    if (within(typed, prefix)) return std::string(home).append(typed.substr(prefix.size()));
  }
  return typed.starts_with('/') ? std::string(typed) : join_path(base, typed);
}

std::string abbreviate(std::string_view path, std::string_view home) {
  if (home == "/" || !within(path, home)) return std::string(path);
  return "~" + std::string(path.substr(home.size()));
}

bool within_any(const std::string& path, const std::vector<std::string>& directories) {
  return std::any_of(directories.begin(), directories.end(), [&](const auto& each) { return within(path, each); });
}

}  // namespace cordon
