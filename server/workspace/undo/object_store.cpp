#include "workspace/undo/object_store.hpp"

#include <git2/odb_backend.h>
#include <sys/stat.h>

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

constexpr const char* kCannotWrite = "cannot store a file";
constexpr const char* kCannotRead = "the checkpoint is damaged";

git_oid to_git(const ObjectId& id) {
  git_oid converted{};
  std::copy(id.begin(), id.end(), converted.id);
  return converted;
}

ObjectId from_git(const git_oid& id) {
  ObjectId converted;
  std::copy_n(id.id, converted.size(), converted.begin());
  return converted;
}

}  // namespace

std::string to_hex(const ObjectId& id) {
  const git_oid converted = to_git(id);
  std::string hex(2 * id.size(), '0');
  git_oid_fmt(hex.data(), &converted);
  return hex;
}

ObjectId object_id(const std::string& hex) {
  start_libgit();
  git_oid id{};
  return hex.size() == 2 * ObjectId().size() && git_oid_fromstr(&id, hex.c_str()) == 0 ? from_git(id) : ObjectId{};
}

bool TreeEntry::is_directory() const { return S_ISDIR(mode); }

ObjectStore::ObjectStore(std::string directory)
    : directory_(std::move(directory)), database_(make_git(git_odb_free, kCannotWrite, git_odb_new)) {
  make_directories(directory_);
  // The quickest level, because a call waits for this. At level 0 libgit2 writes what it cannot read back.
  git_odb_backend* loose = nullptr;
  check_git(git_odb_backend_loose(&loose, directory_.c_str(), 1, 0, 0700, 0400), kCannotWrite);
  check_git(git_odb_add_backend(database_.get(), loose, 1), kCannotWrite);
}

ObjectId ObjectStore::write(std::string_view content, git_object_t type) {
  git_oid id{};
  check_git(git_odb_write(&id, database_.get(), content.data(), content.size(), type), kCannotWrite);
  return from_git(id);
}

ObjectId ObjectStore::write_blob(std::string_view content) { return write(content, GIT_OBJECT_BLOB); }

std::optional<ObjectId> ObjectStore::write_blob(size_t size, const Content& content) {
  const auto stream = make_git(git_odb_stream_free, kCannotWrite, [&](git_odb_stream** out) {
    return git_odb_open_wstream(out, database_.get(), size, GIT_OBJECT_BLOB);
  });
  content([&](std::string_view piece) {
    piece = piece.substr(0, size);
    size -= piece.size();
    check_git(git_odb_stream_write(stream.get(), piece.data(), piece.size()), kCannotWrite);
  });
  if (size != 0) return std::nullopt;
  git_oid id{};
  check_git(git_odb_stream_finalize_write(&id, stream.get()), kCannotWrite);
  return from_git(id);
}

void ObjectStore::read_blob(const ObjectId& id, const Sink& sink) const {
  const git_oid wanted = to_git(id);
  size_t size = 0;
  git_object_t type = GIT_OBJECT_INVALID;
  const auto stream = make_git(git_odb_stream_free, kCannotRead, [&](git_odb_stream** out) {
    return git_odb_open_rstream(out, &size, &type, database_.get(), &wanted);
  });
  std::array<char, 65536> buffer;
  while (size > 0) {
    const auto count = static_cast<size_t>(
        check_git(git_odb_stream_read(stream.get(), buffer.data(), std::min(size, buffer.size())), kCannotRead));
    if (count == 0) fail("{}: {} ends early", kCannotRead, to_hex(id));
    sink({buffer.data(), count});
    size -= count;
  }
}

// libgit2's own tree functions refuse ".git" and round off modes.
ObjectId ObjectStore::write_tree(const Tree& tree) {
  std::string content;
  for (const auto& [name, entry] : tree) {
    content += fmt::format("{:o} {}", entry.mode, name) + '\0';
    content.append(entry.id.begin(), entry.id.end());
  }
  return write(content, GIT_OBJECT_TREE);
}

Tree ObjectStore::read_tree(const TreeEntry& entry) const {
  Tree tree;
  if (!entry.is_directory()) return tree;
  const git_oid wanted = to_git(entry.id);
  const auto object = make_git(git_odb_object_free, kCannotRead,
                               [&](git_odb_object** out) { return git_odb_read(out, database_.get(), &wanted); });
  std::string_view rest(static_cast<const char*>(git_odb_object_data(object.get())), git_odb_object_size(object.get()));
  while (!rest.empty()) {
    const size_t space = rest.find(' ');
    const size_t end = rest.find('\0');
    TreeEntry child{static_cast<unsigned>(std::strtoul(rest.data(), nullptr, 8))};
    if (space >= end || end == std::string_view::npos || rest.size() - end <= child.id.size()) fail("{}", kCannotRead);
    std::copy_n(rest.begin() + end + 1, child.id.size(), child.id.begin());
    tree.emplace_hint(tree.end(), rest.substr(space + 1, end - space - 1), child);
    rest.remove_prefix(end + 1 + child.id.size());
  }
  return tree;
}

void ObjectStore::compare(const std::string& path, const TreeEntry& from, const TreeEntry& to,
                          const Visit& visit) const {
  if (from == to || (!path.empty() && !visit(path, from, to))) return;
  Tree before = read_tree(from);
  Tree after = read_tree(to);
  for (const auto& [name, entry] : after) before.try_emplace(name);
  // The names at the top are whole paths.
  for (const auto& [name, entry] : before)
    compare(path.empty() ? name : join_path(path, name), entry, after[name], visit);
}

std::string ObjectStore::file_of(const ObjectId& id) const { return directory_ + "/" + to_hex(id).insert(2, "/"); }

uint64_t ObjectStore::add_reachable(const TreeEntry& entry, std::set<ObjectId>& reachable,
                                    const std::set<ObjectId>& known) const {
  struct stat info {};
  if (known.contains(entry.id) || !reachable.insert(entry.id).second || lstat(file_of(entry.id).c_str(), &info) != 0)
    return 0;
  auto bytes = static_cast<uint64_t>(info.st_blocks) * 512;
  for (const auto& [name, child] : read_tree(entry)) bytes += add_reachable(child, reachable, known);
  return bytes;
}

void ObjectStore::remove_all_but(const std::set<ObjectId>& reachable) const {
  for (const auto& group : list_names(directory_)) {
    const std::string path = join_path(directory_, group);
    // Whatever is no directory was left by a writer that was killed.
    if (unlink(path.c_str()) == 0) continue;
    for (const auto& name : list_names(path)) {
      if (!reachable.contains(object_id(group + name))) unlink(join_path(path, name).c_str());
    }
  }
}

}  // namespace cordon
