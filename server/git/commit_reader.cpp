#include "git/commit_reader.hpp"

#include <git2/sys/odb_backend.h>
#include <sys/stat.h>

#include <charconv>

#include "git/branches.hpp"
#include "git/digest.hpp"
#include "os/file.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxGitObject = size_t{4} << 20;
constexpr size_t kMaxGitObjectsTotal = size_t{128} << 20;
constexpr const char* kOpeningObjects = "cannot open git's objects";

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

/// The value of an object's first line, if that has this name.
std::string first_field(const std::string& text, std::string_view name) {
  return text.starts_with(name) ? text.substr(name.size(), text.find('\n') - name.size()) : "";
}

}  // namespace

TreeItem tree_item(unsigned mode, std::string id) {
  if (S_ISREG(mode)) return {TreeItem::File, std::move(id), (mode & S_IXUSR) != 0 ? 0100755U : 0100644U};
  return {S_ISDIR(mode) ? TreeItem::Directory : TreeItem::Other, std::move(id), mode & S_IFMT};
}

CommitReader::CommitReader(const Strings& object_directories)
    : database_(make_git(git_odb_free, kOpeningObjects, git_odb_new)), budget_(kMaxGitObjectsTotal) {
  for (const auto& objects : object_directories) {
    if (!exists(objects)) continue;
    git_odb_backend* backend = nullptr;
    check_git(git_odb_backend_loose(&backend, objects.c_str(), -1, 0, 0, 0), kOpeningObjects);
    add(backend);
    check_git(git_odb_backend_pack(&backend, objects.c_str()), kOpeningObjects);
    add(backend);
  }
}

void CommitReader::add(git_odb_backend* backend) {
  const int result = git_odb_add_backend(database_.get(), backend, 1);
  if (result < 0) backend->free(backend);
  check_git(result, kOpeningObjects);
}

TreeItem CommitReader::find(const std::string& commit, const Strings& names) {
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

std::optional<std::string> CommitReader::read_object(const std::string& id, git_object_t wanted_type) {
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

Strings CommitReader::parents_of(const std::string& commit) {
  const std::string text = read_object(commit, GIT_OBJECT_COMMIT).value_or("");
  Strings parents;
  for (const auto& line : split(text.substr(0, text.find("\n\n")), '\n')) {
    if (std::string id = first_field(line, "parent "); !id.empty()) parents.push_back(std::move(id));
  }
  return parents;
}

const std::string& CommitReader::root_of(const std::string& commit) {
  const auto [known, is_new] = roots_.try_emplace(commit);
  if (!is_new) return known->second;
  auto text = read_object(commit, GIT_OBJECT_COMMIT);
  if (!text)
    text = read_object(first_field(read_object(commit, GIT_OBJECT_TAG).value_or(""), "object "), GIT_OBJECT_COMMIT);
  return known->second = first_field(text.value_or(""), "tree ");
}

const std::optional<TreeItems>& CommitReader::tree(const std::string& id) {
  const auto [known, is_new] = trees_.try_emplace(id);
  if (const auto data = is_new ? read_object(id, GIT_OBJECT_TREE) : std::nullopt) known->second = parse_git_tree(*data);
  return known->second;
}

}  // namespace cordon
