#include "workspace/review/commit_files.hpp"

#include <sys/stat.h>

#include <set>

#include "git/index_merge.hpp"
#include "git/names.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

std::optional<std::set<std::string>> restaged_by(const Change& index) {
  const auto held = read_git_index(index.source);
  const auto real = index.old_mode == 0 ? std::vector<IndexEntry>{} : read_git_index(index.path);
  if (!held || !real) return std::nullopt;
  const Strings names = index_differences(*held, *real);
  return std::set(names.begin(), names.end());
}

bool ends_with_one_of(const std::string& path, const std::set<std::string>& names) {
  for (size_t slash = 0; slash != kNone; slash = path.find('/', slash + 1)) {
    if (names.contains(path.substr(slash + 1))) return true;
  }
  return false;
}

}  // namespace

std::map<std::string, std::vector<const Change*>> files_of_commits(const Pending& pending) {
  std::map<std::string, std::vector<const Change*>> files;
  for (const Change& index : pending.changes()) {
    if (index.group == Change::Group::Same || !S_ISREG(index.new_mode) || !is_git_index(index.path) ||
        is_among_git_references(index.path))
      continue;
    const std::string git = git_directory_of(index.path);
    const std::string top = parent_of(git);
    const auto names = restaged_by(index);
    const auto belongs = [&](const Change& file) {
      if (!names) return within(file.path, top) && file.group != Change::Group::Ignored;
      // The checkout of a linked worktree or a submodule can be anywhere.
      if (parent_of(index.path) != git) return ends_with_one_of(file.path, *names);
      return file.path != top && within(file.path, top) &&
             names->contains(file.path.substr(top == "/" ? 1 : top.size() + 1));
    };
    for (const Change& file : pending.changes()) {
      const bool lands_ever = file.group != Change::Group::Same && file.group != Change::Group::Cache;
      if (lands_ever && !file.implied && !is_in_git(file.path) && belongs(file)) files[git].push_back(&file);
    }
  }
  return files;
}

}  // namespace cordon
