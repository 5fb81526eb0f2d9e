#include "git/ignore_rules.hpp"

#include <algorithm>

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

// A new project gets these before it has a .gitignore.
constexpr const char* kAlways = "node_modules/\n.venv/\n__pycache__/\n";
constexpr const char* kCannotIgnore = "cannot read the ignore rules";

std::string rules_in(const std::string& file) { return read_untrusted(file, kMaxDocument).value_or(""); }

}  // namespace

IgnoreRules::~IgnoreRules() {
  if (repository_) remove_tree(scratch_);
}

void IgnoreRules::start() {
  const auto nothing = make_git(git_odb_free, kCannotIgnore, git_odb_new);
  scratch_ = make_unique_directory(scratch_);
  repository_ = make_git(git_repository_free, kCannotIgnore,
                         [&](git_repository** out) { return git_repository_wrap_odb(out, nothing.get()); });
  check_git(git_repository_set_workdir(repository_.get(), scratch_.c_str(), 0), kCannotIgnore);
  check_git(git_ignore_add_rule(repository_.get(), kAlways), kCannotIgnore);
}

void IgnoreRules::learn(const std::string& directory) {
  if (directory == home_ || !learnt_.insert(directory).second) return;
  const std::string rules =
      rules_in(directory + "/.git/info/exclude") + "\n" + rules_in(join_path(directory, ".gitignore"));
  if (trim(rules).empty()) return;
  make_directories(scratch_ + directory);
  replace_file(scratch_ + directory + "/.gitignore", rules);
}

bool IgnoreRules::is_tracked(const std::string& path) {
  const std::string checkout = checkout_of(parent_of(path), home_);
  if (checkout.empty()) return false;
  const auto [known, is_new] = indexes_.try_emplace(checkout);
  GitIndex& index = known->second;
  if (is_new) index = read_git_index(own_git_directory(checkout) + "/index").value_or(GitIndex{});
  const std::string name = path.substr(join_path(checkout, "").size());
  const auto has = [&](const std::string& start) {
    const auto first = std::partition_point(index.begin(), index.end(), [&](const auto& e) { return e.path < start; });
    return first != index.end() && within(first->path, name);
  };
  return has(name) || has(name + "/");
}

bool IgnoreRules::ignores(const std::string& root, const std::string& path, FileType type) {
  if (is_in_git(path)) return false;
  if (!repository_) start();
  const std::string checkout = checkout_of(root, home_);
  const std::string& top = checkout.empty() ? root : checkout;
  for (std::string at = path; at != top && at != "/";) learn(at = parent_of(at));
  int ignored = 0;
  const std::string relative = path.substr(1) + (type == FileType::Directory ? "/" : "");
  return git_ignore_path_is_ignored(&ignored, repository_.get(), relative.c_str()) == 0 && ignored != 0 &&
         !is_tracked(path);
}

}  // namespace cordon
