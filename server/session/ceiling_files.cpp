#include "session/ceiling_files.hpp"

#include <pwd.h>

#include <array>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/root_only.hpp"

namespace cordon {
namespace {

constexpr size_t kMostDropIns = 32;

/// What cannot be looked at must not pass for absent.
bool is_there_for_root(const std::string& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0 && errno == ENOENT) return false;
  if (const std::string why = why_not_roots_alone(path); !why.empty()) fail("{}", why);
  check(access(path.c_str(), R_OK), "cannot read {}", escape_controls(path));
  return true;
}

std::vector<CeilingFile> read_ceiling_files(const std::function<void(const std::string&)>& watch) {
  const auto is_there = [&](const std::string& path) {
    watch(path);
    return is_there_for_root(path);
  };
  std::vector<CeilingFile> files;
  if (!is_there(kCeilingDirectory)) return files;
  Strings paths{join_path(kCeilingDirectory, "ceiling.json")};
  const std::string drop_ins = join_path(kCeilingDirectory, "ceiling.d");
  if (is_there(drop_ins)) {
    if (file_type(resolve(drop_ins).path) != FileType::Directory) fail("{} is not a directory", drop_ins);
    for (const auto& name : list_names(resolve(drop_ins).path)) {
      if (lower(name).ends_with(".json") && !name.starts_with('.')) paths.push_back(join_path(drop_ins, name));
    }
  }
  if (paths.size() > kMostDropIns + 1) fail("{} has more than {} files", drop_ins, kMostDropIns);
  for (const auto& path : paths) {
    if (is_there(path)) files.push_back(parse_ceiling(read_file(path).value_or(""), path));
  }
  return files;
}

}  // namespace

std::vector<CeilingFile> read_ceiling(const std::function<void(const std::string&)>& watch) {
  std::vector<CeilingFile> files;
  try {
    files = read_ceiling_files(watch);
  } catch (const Error& error) {
    fail("no call runs until this machine's administrator has mended the ceiling: {}", error.what());
  }
  const auto named = std::find_if(files.begin(), files.end(), [](const auto& file) { return !file.contact.empty(); });
  for (CeilingFile& file : files) {
    if (file.contact.empty() && named != files.end()) file.contact = named->contact;
  }
  return files;
}

PolicyPtr bare_ceiling() {
  Policy enforced;
  Policy audited;
  for (CeilingFile& file : read_ceiling()) {
    Ceiling& ceiling = file.audit ? audited.ceiling : enforced.ceiling;
    ceiling.push_back(std::make_shared<const Bound>(Bound{std::move(file), {}, {}}));
  }
  enforced.audited = std::make_shared<const Policy>(std::move(audited));
  return std::make_shared<const Policy>(std::move(enforced));
}

std::string account_home() {
  std::array<char, 16'384> buffer{};
  passwd entry{};
  passwd* user = nullptr;
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &user);
  return user != nullptr && user->pw_dir[0] == '/' && exists(user->pw_dir) ? resolve(user->pw_dir).path : "";
}

}  // namespace cordon
