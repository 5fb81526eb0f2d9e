#include "git/checkout.hpp"

#include <cstring>

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {

std::string checkout_of(const std::string& directory, const std::string& home) {
  for (std::string at = directory; at == directory || !within(home, at); at = parent_of(at)) {
    // Anyone can make a /tmp/.git, and git ignores a repository of another user.
    struct stat info {};
    if (lstat(join_path(at, ".git").c_str(), &info) == 0 && info.st_uid == geteuid()) return at;
    if (at == "/") break;
  }
  return "";
}

std::string git_pointer_target(std::string_view text, const std::string& directory) {
  constexpr std::string_view kPrefix = "gitdir: ";
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  if (!text.starts_with(kPrefix) || text.find('\0') != std::string_view::npos) return "";
  text.remove_prefix(kPrefix.size());
  return text.starts_with('/') ? std::string(text) : join_path(directory, text);
}

std::string own_git_directory(const std::string& checkout) {
  const std::string dot_git = checkout + "/.git";
  const std::string pointer = git_pointer_target(read_untrusted(dot_git, kMaxDocument).value_or(""), checkout);
  return pointer.empty() ? dot_git : normalize(pointer);
}

std::string common_git_directory(const std::string& own) {
  return name_of(parent_of(own)) == "worktrees" ? parent_of(parent_of(own)) : own;
}

Strings checkout_prefixes(const std::string& common_directory) {
  Strings prefixes{""};
  for (const auto& entry : list_directory(open_directory(common_directory + "/worktrees").get()))
    prefixes.push_back("worktrees/" + entry.name + "/");
  return prefixes;
}

bool shares_repository(const std::string& checkout, const std::string& other) {
  return !checkout.empty() && !other.empty() && checkout != other &&
         common_git_directory(own_git_directory(checkout)) == common_git_directory(own_git_directory(other));
}

bool is_git_directory(const std::string& path) {
  return exists(join_path(path, "HEAD")) &&
         (exists(join_path(path, "objects")) || exists(join_path(path, "commondir")));
}

bool is_git_reference(const std::string& path) {
  if (name_of(path) == ".git" || name_of(parent_of(path)) == ".git" || is_git_directory(parent_of(path))) return false;
  for (std::string at = parent_of(path); at != "/"; at = parent_of(at)) {
    if (is_one_of(name_of(at), {"refs", "logs"}) && is_git_directory(parent_of(at))) return true;
  }
  return false;
}

Strings state_of_other_worktrees(const std::string& checkout) {
  const auto text_in = [](const std::string& file) { return read_untrusted(file, kMaxDocument).value_or(""); };
  const std::string own = own_git_directory(checkout);
  const std::string common = common_git_directory(own);
  Strings paths;
  for (const auto& prefix : checkout_prefixes(common)) {
    const std::string other = normalize(join_path(common, prefix));
    // One that lies in this checkout goes back with it.
    if (other == own || (other != common && within(trim(text_in(other + "/gitdir")), checkout))) continue;
    // The agent can make one up here, but not its checkout elsewhere.
    if (other != common && git_pointer_target(text_in(std::string(trim(text_in(other + "/gitdir")))), "/").empty())
      continue;
    if (other != common) paths.push_back(other);
    for (const char* name : {"/HEAD", "/ORIG_HEAD", "/index", "/logs/HEAD"}) paths.push_back(other + name);
    const std::string head(trim(text_in(other + "/HEAD")));
    if (!head.starts_with("ref: refs/heads/")) continue;
    for (const char* place : {"/", "/logs/"}) paths.push_back(common + place + head.substr(std::strlen("ref: ")));
  }
  return paths;
}

}  // namespace cordon
