#include "git/moved_refs.hpp"

#include <algorithm>

#include "git/commit_reader.hpp"
#include "git/digest.hpp"
#include "git/index.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"

namespace cordon {
namespace {

constexpr size_t kMostTrustedTips = 200;
constexpr size_t kMostRiskyPaths = 20;
constexpr size_t kDeepestTree = 200;

/// Whatever these name, an object counts only if it has the right hash.
Strings with_alternates(Strings directories) {
  constexpr size_t kMostDirectories = 10;
  for (size_t i = 0; i < directories.size(); ++i) {
    for (const auto& line :
         split(read_untrusted(directories[i] + "/info/alternates", kMaxDocument).value_or(""), '\n')) {
      if (directories.size() < kMostDirectories) add_once(directories, normalize(absolute(line, directories[i], "/")));
    }
  }
  return directories;
}

/// Walks the parts of a commit's tree that differ from an earlier one's.
class TreeComparison {
 public:
  TreeComparison(const Policy& policy, const MovedRefsQuestion& question)
      : policy_(policy), question_(question), commits_(with_alternates(question.object_directories)) {}

  /// Nothing if all is well.
  std::optional<Strings> risky_paths(const std::string& commit, const std::string& earlier, bool is_stash) {
    found_.clear();
    // A stash has the index and the untracked files in its further parents. Those of refs/stash are left out, because
    // the human's own untracked files are in no branch to compare with.
    Strings commits = is_stash ? commits_.parents_of(commit) : Strings{};
    commits.resize(std::clamp<size_t>(commits.size(), 1, 3));
    commits.front() = commit;
    bool whole = true;
    for (const auto& each : commits)
      whole =
          compare(Walk::to(policy_, question_.checkout), commits_.find(each, {}), commits_.find(earlier, {})) && whole;
    return whole && found_.empty() ? std::nullopt : std::optional(found_);
  }

  /// Likewise for the index. What `head` has is judged where that moves.
  std::optional<Strings> risky_entries(const std::string& head) {
    found_.clear();
    const auto index = read_git_index(question_.index);
    if (!index) return exists(question_.index) ? std::optional(found_) : std::nullopt;
    std::vector<Walk> walks{Walk::to(policy_, question_.checkout)};
    Strings above;
    bool whole = true;
    for (const IndexEntry& entry : *index) {
      names_ = split(entry.path, '/');
      if (names_.empty() || entry.blob.size() != GIT_OID_RAWSZ || found_.size() == kMostRiskyPaths) continue;
      while (above.size() >= names_.size() || !std::equal(above.begin(), above.end(), names_.begin())) {
        above.pop_back();
        walks.pop_back();
      }
      while (above.size() + 1 < names_.size()) {
        above.push_back(names_[above.size()]);
        walks.push_back(walks.back().into(above.back(), FileType::Directory));
      }
      const TreeItem item = tree_item(entry.mode, git_hex_id(entry.blob));
      const bool is_sparse = item.kind == TreeItem::Directory;
      const Walk file = walks.back().into(names_.back(), is_sparse ? FileType::Directory : FileType::File);
      if (is_sparse) {
        whole = compare(file, item, commits_.find(head, names_)) && whole;
      } else if (would_act(file, item) && commits_.find(head, names_) != item && !is_known(file.path(), item)) {
        add_once(found_, file.path());
      }
    }
    return whole && found_.empty() ? std::nullopt : std::optional(found_);
  }

 private:
  /// False if something cannot be read.
  bool compare(const Walk& directory, const TreeItem& now, const TreeItem& before) {
    const auto& items = commits_.tree(now.id);
    if (!items || names_.size() == kDeepestTree) return false;
    const auto& old = commits_.tree(before.id);
    bool whole = true;
    for (const auto& [name, item] : *items) {
      const TreeItem was = old && old->contains(name) ? old->at(name) : TreeItem{TreeItem::Absent};
      if (was == item || found_.size() == kMostRiskyPaths) continue;
      const Walk file = directory.into(name, item.kind == TreeItem::Directory ? FileType::Directory : FileType::File);
      names_.push_back(name);
      if (item.kind == TreeItem::Directory) {
        whole = compare(file, item, was) && whole;
      } else if (would_act(file, item) && !is_known(file.path(), item)) {
        found_.push_back(file.path());
      }
      names_.pop_back();
    }
    return whole;
  }

  bool would_act(const Walk& file, const TreeItem& item) {
    if (file.mark() != nullptr) return file.mark()->effect == Effect::Protect;
    if (!S_ISLNK(item.mode)) return false;
    const std::string target = commits_.read_object(item.id, GIT_OBJECT_BLOB).value_or("");
    return file.leads_to_protected() ||
           Walk::to(policy_, normalize(absolute(target, parent_of(file.path()), "/"))).view() == View::Hidden;
  }

  bool is_known(const std::string& path, const TreeItem& item) {
    const auto real = S_ISLNK(item.mode) ? link_target(open_directory(parent_of(path)).get(), name_of(path))
                                         : read_untrusted(path, kMaxMoved);
    if (real && git_hex_id(git_blob_id(*real)) == item.id) return true;
    return std::any_of(question_.trusted.begin(), question_.trusted.end(),
                       [&](const std::string& tip) { return commits_.find(tip, names_) == item; });
  }

  const Policy& policy_;
  const MovedRefsQuestion& question_;
  CommitReader commits_;
  Strings names_;
  Strings found_;
};

std::string name_for_people(const std::string& ref) {
  for (const auto& [prefix, kind] : {std::pair<std::string_view, const char*>{"refs/heads/", "the branch "},
                                     {"refs/remotes/", "the branch "},
                                     {"refs/tags/", "the tag "}}) {
    if (ref.starts_with(prefix)) return kind + escape_controls(ref.substr(prefix.size()));
  }
  return ref == kStaged ? "git's index" : escape_controls(ref);
}

}  // namespace

MovedRefsQuestion question_about(const Variables& before, const Variables& after, const Variables& humans) {
  MovedRefsQuestion question;
  for (const auto& [name, id] : after) {
    const auto was = before.find(name);
    if (was != before.end() && (was->second != id || name == "HEAD")) question.earlier.insert(*was);
    if (was == before.end() || was->second != id) question.moved[name] = id;
  }
  // While a HEAD is on a branch, the branch is what people know it by.
  std::erase_if(question.moved, [&](const auto& head) {
    const auto is_there = [&](const auto& ref) { return ref.first.starts_with("refs/") && ref.second == head.second; };
    return !head.first.starts_with("refs/") && name_of(head.first) == "HEAD" &&
           std::any_of(after.begin(), after.end(), is_there);
  });
  if (after.contains("HEAD")) question.head = after.at("HEAD");
  for (const auto& [name, id] : humans) {
    if (name.starts_with("refs/heads/") && question.trusted.size() < kMostTrustedTips) add_once(question.trusted, id);
  }
  return question;
}

std::vector<RiskyRef> risky_refs(const Policy& policy, const MovedRefsQuestion& question) {
  TreeComparison comparison(policy, question);
  std::vector<RiskyRef> risky;
  for (const auto& [name, id] : question.moved) {
    const auto was = question.earlier.find(question.earlier.contains(name) ? name : "HEAD");
    auto paths = comparison.risky_paths(id, was == question.earlier.end() ? "" : was->second, is_autostash(name));
    if (paths) risky.push_back({name, std::move(*paths)});
  }
  if (auto paths = question.index.empty() ? std::nullopt : comparison.risky_entries(question.head))
    risky.push_back({kStaged, std::move(*paths)});
  return risky;
}

std::string describe_risk(const Policy& policy, const std::vector<RiskyRef>& refs) {
  constexpr size_t kNamed = 3;
  Strings parts;
  for (size_t i = 0; i < std::min(refs.size(), kNamed); ++i) {
    parts.push_back(name_for_people(refs[i].name) + (refs[i].paths.empty() ? " cannot be checked for protected files"
                                                                           : " has its own version of the protected " +
                                                                                 display_paths(policy, refs[i].paths)));
  }
  return join(parts, "; ") + (refs.size() > kNamed ? fmt::format("; and likewise {} more", refs.size() - kNamed) : "");
}

}  // namespace cordon
