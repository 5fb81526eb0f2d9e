#pragma once

// Paths as text. Unless a function says otherwise they are absolute and normal, and are compared by component.

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

/// True if `path` is `directory` or lies below it.
bool within(std::string_view path, std::string_view directory);
bool within_any(const std::string& path, const std::vector<std::string>& directories);

/// Takes from a sorted map or set the keys that lie below a path.
template <typename Paths>
void erase_below(Paths& paths, const std::string& path) {
  // "0" is the character after "/".
  paths.erase(paths.lower_bound(path + "/"), paths.lower_bound(path + "0"));
}

std::string parent_of(std::string_view path);
std::string name_of(std::string_view path);
std::string join_path(std::string_view directory, std::string_view name);
/// The components of any path, without empty ones and ".".
std::vector<std::string> components(std::string_view path);
/// Removes ".", ".." and doubled slashes without looking at the disk.
std::string normalize(std::string_view path);
/// Makes what a user typed absolute: "~" and "$HOME" start at `home`, relative paths at `base`.
std::string absolute(std::string_view typed, std::string_view base, std::string_view home);
/// Shortens the home directory to "~".
std::string abbreviate(std::string_view path, std::string_view home);

}  // namespace cordon
