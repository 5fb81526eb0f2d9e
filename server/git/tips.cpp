#include "git/tips.hpp"

#include <git2/sys/odb_backend.h>
#include <sys/stat.h>

#include <charconv>

#include "git/libgit.hpp"
#include "os/json_fields.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxGitObject = size_t{4} << 20;
constexpr size_t kMaxGitObjectsTotal = size_t{128} << 20;

/// What a commit has at a path. `Other` is a symlink or a submodule, also on the way there.
struct TreeItem {
  enum Kind { Unreadable, Absent, File, Directory, Other };
  Kind kind = Unreadable;
  std::string id = {};
  unsigned mode = 0;
};

using TreeItems = std::map<std::string, TreeItem>;

/// It reads a mode as git does, which takes 0100664 for 0100644 and writes that in the next commit.
TreeItem tree_item(unsigned mode, std::string id) {
  if (S_ISREG(mode)) return {TreeItem::File, std::move(id), (mode & S_IXUSR) != 0 ? 0100755U : 0100644U};
  return {S_ISDIR(mode) ? TreeItem::Directory : TreeItem::Other, std::move(id)};
}

std::optional<TreeItems> parse_git_tree(std::string_view rest) {
  TreeItems items;
  while (!rest.empty()) {
    const size_t space = rest.find(' ');
    const size_t end = rest.find('\0');
    if (end == kNone || space > end || rest.size() - end <= GIT_OID_RAWSZ) return std::nullopt;
    unsigned mode = 0;
    const auto parsed = std::from_chars(rest.data(), rest.data() + space, mode, 8);
    if (parsed.ec != std::errc() || parsed.ptr != rest.data() + space) return std::nullopt;
    const std::string name(rest.substr(space + 1, end - space - 1));
    // With a slash in a name, or a name twice, git would check out a file that a search here does not find.
    if (name.empty() || contains(name, "/") || items.contains(name)) return std::nullopt;
    items[name] = tree_item(mode, git_hex_id(rest.substr(end + 1, GIT_OID_RAWSZ)));
    rest.remove_prefix(end + 1 + GIT_OID_RAWSZ);
  }
  return items;
}

/// Reads each commit and tree once, and believes only those that have the hash that was asked for.
class CommitReader {
 public:
  /// git_odb_open() would add the alternates.
  explicit CommitReader(const std::string& objects) : database_(make_git(git_odb_free, kAction, git_odb_new)) {
    git_odb_backend* backend = nullptr;
    check_git(git_odb_backend_loose(&backend, objects.c_str(), -1, 0, 0, 0), kAction);
    add(backend);
    check_git(git_odb_backend_pack(&backend, objects.c_str()), kAction);
    add(backend);
  }

  TreeItem find(const std::string& commit, const Strings& names) {
    TreeItem item{TreeItem::Directory, root_of(commit)};
    for (const auto& name : names) {
      if (item.kind != TreeItem::Directory) return {item.kind == TreeItem::File ? TreeItem::Absent : TreeItem::Other};
      const auto& items = tree(item.id);
      if (!items) return {TreeItem::Unreadable};
      const auto found = items->find(name);
      if (found == items->end()) return {TreeItem::Absent};
      item = found->second;
    }
    return item;
  }

 private:
  static constexpr const char* kAction = "cannot open git's objects";

  void add(git_odb_backend* backend) {
    const int result = git_odb_add_backend(database_.get(), backend, 1);
    if (result < 0) backend->free(backend);
    check_git(result, kAction);
  }

  std::optional<std::string> read_object(const std::string& id, git_object_t wanted_type) {
    git_oid wanted{};
    size_t size = 0;
    git_object_t type = GIT_OBJECT_INVALID;
    git_odb_object* object = nullptr;
    if (!is_git_id(id) || git_oid_fromstr(&wanted, id.c_str()) < 0 ||
        git_odb_read_header(&size, &type, database_.get(), &wanted) < 0 || size > std::min(kMaxGitObject, budget_) ||
        git_odb_read(&object, database_.get(), &wanted) < 0) {
      return std::nullopt;
    }
    const GitHandle<git_odb_object> owner(object, git_odb_object_free);
    if (git_odb_object_size(object) != size) return std::nullopt;
    budget_ -= size;
    const auto* data = static_cast<const char*>(git_odb_object_data(object));
    // The hash covers the type too. libgit2's own check is an option of the whole process.
    git_oid actual{};
    if (git_odb_hash(&actual, data, size, wanted_type) < 0 || git_oid_equal(&actual, &wanted) == 0) return std::nullopt;
    return std::string(data, size);
  }

  /// Empty if the commit is unreadable.
  const std::string& root_of(const std::string& commit) {
    constexpr std::string_view kPrefix = "tree ";
    const auto [known, is_new] = roots_.try_emplace(commit);
    const std::string text = is_new ? read_object(commit, GIT_OBJECT_COMMIT).value_or("") : "";
    if (text.starts_with(kPrefix)) known->second = text.substr(kPrefix.size(), text.find('\n') - kPrefix.size());
    return known->second;
  }

  const std::optional<TreeItems>& tree(const std::string& id) {
    const auto [known, is_new] = trees_.try_emplace(id);
    if (const auto data = is_new ? read_object(id, GIT_OBJECT_TREE) : std::nullopt)
      known->second = parse_git_tree(*data);
    return known->second;
  }

  GitHandle<git_odb> database_;
  size_t budget_ = kMaxGitObjectsTotal;
  std::map<std::string, std::string> roots_;
  std::map<std::string, std::optional<TreeItems>> trees_;
};

/// The rules, for one file.
struct LandingRules {
  CommitReader& commits;
  const std::vector<Tip>& history;
  const Branches& branches;
  const WantedFile& file;
  Strings names = split(file.path, '/');

  TreeItem at(const std::string& commit) const { return commits.find(commit, names); }

  bool is_wanted(const TreeItem& item) const {
    if (file.blob.empty()) return item.kind == TreeItem::Absent;
    return item.kind == TreeItem::File && item.id == file.blob && item.mode == file.mode;
  }

  /// Whether the branch is as wanted, both now and as the human last left it.
  bool branch_agrees(const std::string& branch) const {
    const auto now = branches.find(branch);
    const auto human = std::find_if(history.rbegin(), history.rend(),
                                    [&](const Tip& tip) { return tip.who == Who::Human && tip.branch == branch; });
    return now != branches.end() && human != history.rend() && is_wanted(at(human->commit)) &&
           is_wanted(at(now->second));
  }

  bool content_is_humans() const {
    for (const Tip& tip : history) {
      if (tip.commit.empty()) continue;
      const TreeItem item = at(tip.commit);
      // The agent could hide that it came first by removing its commit.
      if (item.kind == TreeItem::Unreadable) return false;
      if (is_wanted(item)) return tip.who == Who::Human && branch_agrees(tip.branch);
    }
    return false;
  }

  bool deletion_is_humans(const std::string& branch) const {
    bool human_lacks_it = false;
    for (const Tip& tip : history) {
      if (tip.branch != branch) continue;
      if (tip.who == Who::Human) {
        human_lacks_it = is_wanted(at(tip.commit));
      } else if (!human_lacks_it && !tip.commit.empty() && at(tip.commit).kind != TreeItem::File) {
        return false;
      }
    }
    return branch_agrees(branch);
  }

  bool real_file_is_committed() const {
    return std::any_of(history.begin(), history.end(), [&](const Tip& tip) {
      const TreeItem item = at(tip.commit);
      return item.kind == TreeItem::File && item.id == file.real_blob;
    });
  }

  bool lands(const std::string& head) const {
    const auto is_dots = [](const std::string& name) { return is_one_of(name, {".", ".."}); };
    if (join(names, "/") != file.path || std::any_of(names.begin(), names.end(), is_dots)) return false;
    return (file.blob.empty() ? deletion_is_humans(head) : content_is_humans()) &&
           (file.real_blob.empty() || real_file_is_committed());
  }
};

}  // namespace

LandingAnswer files_that_land(const LandingQuestion& question) {
  try {
    const auto branches = read_branches(question.common_directory, [](const std::string&) {});
    if (!branches) return {};
    const std::string head = current_branch(question.own_directory);
    CommitReader commits(question.common_directory + "/objects");
    LandingAnswer answer;
    for (const WantedFile& file : question.files) {
      if (LandingRules{commits, question.history, *branches, file}.lands(head)) answer.paths.push_back(file.path);
    }
    return answer;
  } catch (const Error&) {
    return {};
  }
}

std::string answer_landing_question(std::string_view request) {
  LandingQuestion question;
  try {
    read_json(parse_json(request), question);
  } catch (const std::exception&) {
    return to_text(json_of(LandingAnswer{}));
  }
  return to_text(json_of(files_that_land(question)));
}

}  // namespace cordon
