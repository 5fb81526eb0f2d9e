#include "git/moved_refs.hpp"

#include <algorithm>

#include "git/commit_reader.hpp"
#include "git/digest.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"

namespace cordon {
namespace {

constexpr size_t kMostRefFiles = 50'000;
constexpr size_t kLargestRefFile = size_t{32} << 20;
constexpr size_t kMostTrustedTips = 200;
constexpr size_t kMostRiskyPaths = 20;
constexpr size_t kDeepestTree = 200;

void add_ref_files(const std::string& top, const std::string& name, GitFiles& files, size_t& names_left) {
  if (names_left-- == 0) fail("there are more than {} references", kMostRefFiles);
  const std::string path = join_path(top, name);
  if (auto text = name.ends_with(".lock") ? std::nullopt : read_untrusted(path, kLargestRefFile)) {
    files[name] = std::move(*text);
    return;
  }
  for (const auto& entry : list_directory(open_directory(path).get()))
    add_ref_files(top, name + "/" + entry.name, files, names_left);
}

/// Walks the parts of a commit's tree that differ from an earlier one's.
class TreeComparison {
 public:
  TreeComparison(const Policy& policy, const MovedRefsQuestion& question)
      : policy_(policy), question_(question), commits_(question.object_directories) {}

  /// Nothing if all is well.
  std::optional<Strings> risky_paths(const std::string& commit, const std::string& earlier) {
    found_.clear();
    const bool whole =
        compare(Walk::to(policy_, question_.checkout), commits_.find(commit, {}), commits_.find(earlier, {}));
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
  return escape_controls(ref);
}

}  // namespace

GitFiles read_ref_files(const std::string& common_directory) {
  GitFiles files;
  size_t names_left = kMostRefFiles;
  // git packs a reference before it removes the loose file, so in this order none is missed.
  for (const char* name : {"HEAD", "refs", "packed-refs", "reftable"})
    add_ref_files(common_directory, name, files, names_left);
  return files;
}

Variables ids_of_refs(const GitFiles& files) {
  constexpr std::string_view kSymbolic = "ref: ";
  const GitRefs refs = parse_git_refs(files);
  Variables ids;
  for (const auto& [name, ref] : refs) {
    const auto target =
        ref.value.starts_with(kSymbolic) ? refs.find(ref.value.substr(kSymbolic.size())) : refs.find(name);
    if (target != refs.end() && !target->second.value.empty() && !target->second.value.starts_with(kSymbolic))
      ids[name] = lower(target->second.value.substr(0, target->second.value.find_first_of(" \t\n")));
  }
  return ids;
}

MovedRefsQuestion question_about(const Variables& before, const Variables& after, const Variables& humans) {
  MovedRefsQuestion question;
  for (const auto& [name, id] : after) {
    const auto was = before.find(name);
    if (was != before.end() && (was->second != id || name == "HEAD")) question.earlier.insert(*was);
    if (was == before.end() || was->second != id) question.moved[name] = id;
  }
  // While HEAD is on a branch, the branch is what people know it by.
  const auto is_at_head = [&](const auto& ref) { return ref.first != "HEAD" && ref.second == after.at("HEAD"); };
  if (question.moved.contains("HEAD") && std::any_of(after.begin(), after.end(), is_at_head))
    question.moved.erase("HEAD");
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
    auto paths = comparison.risky_paths(id, was == question.earlier.end() ? "" : was->second);
    if (paths) risky.push_back({name, std::move(*paths)});
  }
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
