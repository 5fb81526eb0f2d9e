#include "git/ignore_rules.hpp"

#include <map>

#include "git/checkout.hpp"
#include "git/index.hpp"
#include "git/names.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

// A new project gets these before it has a .gitignore.
constexpr const char* kAlways = "node_modules/\n.venv/\n__pycache__/\n";

std::string rules_in(const std::string& file) { return read_untrusted(file, kMaxDocument).value_or(""); }

GitHandle<git_repository> repository_over(const std::string& directory) {
  make_directories(directory + "/copies");
  for (const char* name : {"/git/objects", "/git/refs"}) make_directories(directory + name);
  if (!exists(directory + "/git/HEAD")) replace_file(directory + "/git/HEAD", "ref: refs/heads/main\n");
  auto repository = make_git(git_repository_free, "cannot read the ignore rules", [&](git_repository** out) {
    return git_repository_open_bare(out, (directory + "/git").c_str());
  });
  check_git(git_repository_set_workdir(repository.get(), (directory + "/copies").c_str(), 0),
            "cannot read the ignore rules");
  check_git(git_ignore_add_rule(repository.get(), kAlways), "cannot read the ignore rules");
  return repository;
}

}  // namespace

IgnoreRules::IgnoreRules(std::string directory)
    : directory_(std::move(directory)), repository_(repository_over(directory_)) {
  for (auto& path : split(read_file(directory_ + "/tracked", SIZE_MAX - 1).value_or(""), '\0'))
    tracked_.insert(std::move(path));
}

void IgnoreRules::learn(const std::string& directory) {
  const bool top = exists(join_path(directory, ".git"));
  const std::string rules =
      (top ? rules_in(directory + "/.git/info/exclude") + "\n" : "") + rules_in(join_path(directory, ".gitignore"));
  if (!trim(rules).empty()) {
    make_directories(directory_ + "/copies" + directory);
    replace_file(directory_ + "/copies" + directory + "/.gitignore", rules);
  }
  if (top) note_tracked(directory);
}

void IgnoreRules::learn_above(const std::string& directory, const std::string& home) {
  const std::string top = checkout_of(directory, home);
  for (std::string at = directory; !top.empty() && at != top;) learn(at = parent_of(at));
}

void IgnoreRules::note_tracked(const std::string& checkout) {
  const auto entries = read_git_index(own_git_directory(checkout) + "/index", directory_);
  if (!entries) return;
  // Asking about each of many files would take long. A small one counts wherever its directory does.
  constexpr size_t kSmall = 1 << 16;
  std::set<std::string> asked;
  const size_t known = tracked_.size();
  for (const IndexEntry& entry : *entries) {
    const std::string path = join_path(checkout, entry.path);
    bool in_ignored = tracked_.contains(parent_of(path));
    for (std::string at = parent_of(path); at.size() > checkout.size() && asked.insert(at).second; at = parent_of(at)) {
      if (matches(at, FileType::Directory)) in_ignored = tracked_.insert(at).second;
    }
    if (in_ignored || ((entry.size > kSmall || entries->size() < 5000) && matches(path, FileType::File)))
      tracked_.insert(path);
  }
  if (tracked_.size() > known)
    replace_file(directory_ + "/tracked", join({tracked_.begin(), tracked_.end()}, std::string(1, '\0')));
}

bool IgnoreRules::matches(const std::string& path, FileType type) const {
  int ignored = 0;
  const std::string relative = path.substr(1) + (type == FileType::Directory ? "/" : "");
  return git_ignore_path_is_ignored(&ignored, repository_.get(), relative.c_str()) == 0 && ignored != 0;
}

bool IgnoreRules::ignores(const std::string& path, FileType type) const {
  return !is_in_git(path) && !tracked_.contains(path) && matches(path, type);
}

}  // namespace cordon
