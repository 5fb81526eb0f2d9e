#include "workspace/store/objects.hpp"

#include <fcntl.h>
#include <git2/sys/odb_backend.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include <charconv>
#include <future>

#include "git/digest.hpp"
#include "git/packs.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

constexpr size_t kLargestRow = size_t{256} << 10;
constexpr size_t kPiece = size_t{4} << 20;
constexpr size_t kIdSize = ObjectId().size();
constexpr std::string_view kPieceList = "pieces";

ObjectId hash_object(std::string_view type, std::string_view content) {
  return object_id(Digest::of_object(type, content.size()).add(content).finish());
}

/// It is shorter only at the end of the file.
std::string_view read_part(int file, uint64_t offset, char* buffer, size_t size) {
  size_t done = 0;
  while (done < size) {
    const auto at = static_cast<off_t>(offset + done);
    const ssize_t count =
        check(retry([&] { return pread(file, buffer + done, size - done, at); }), "cannot read a file");
    if (count == 0) break;
    done += count;
  }
  return {buffer, done};
}

/// Whether `file` has, from `offset` on, all the `size` bytes of the file at `path`.
bool has_bytes_of(int file, uint64_t offset, uint64_t size, const std::string& path) {
  const Fd kept(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info {};
  if (!kept || fstat(kept.get(), &info) != 0 || static_cast<uint64_t>(info.st_size) != size) return false;
  // Nothing changes a file of the store, so that one can be mapped.
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_SHARED, kept.get(), 0);
  if (mapped == MAP_FAILED) return false;
  const std::shared_ptr<void> until_return(mapped, [size](void* at) { munmap(at, size); });
  std::array<char, 65536> theirs;
  for (uint64_t done = 0; done < size; done += theirs.size()) {
    const std::string_view part(static_cast<const char*>(mapped) + done,
                                std::min<uint64_t>(size - done, theirs.size()));
    if (read_part(file, offset + done, theirs.data(), part.size()) != part) return false;
  }
  return true;
}

Error damaged_tree() {
  return Error("the checkpoint is damaged: a list of its files is missing", kExitNotConfined, EBADMSG);
}

Tree parse_tree(std::string_view content) {
  Tree::sequence_type entries;
  entries.reserve(content.size() / 32);
  for (std::string_view rest = content; !rest.empty();) {
    const size_t space = rest.find(' ');
    const size_t end = rest.find('\0');
    if (end == kNone || space > end || rest.size() - end <= kIdSize) throw damaged_tree();
    TreeEntry child{0, object_id(rest.substr(end + 1))};
    std::from_chars(rest.data(), rest.data() + space, child.mode, 8);
    const std::string_view name = rest.substr(space + 1, end - space - 1);
    if (!entries.empty() && name <= entries.back().first) throw damaged_tree();
    entries.emplace_back(name, child);
    rest.remove_prefix(end + 1 + kIdSize);
  }
  Tree tree;
  tree.adopt_sequence(boost::container::ordered_unique_range, std::move(entries));
  return tree;
}

}  // namespace

bool ObjectStore::has_room_for(uint64_t bytes) const {
  constexpr uint64_t kMostSpared = uint64_t{256} << 20;
  struct statvfs disk {};
  if (statvfs(directory_.c_str(), &disk) != 0 || disk.f_blocks == 0) return true;
  const uint64_t block = disk.f_frsize;
  return disk.f_bavail * block >= bytes + std::min(kMostSpared, disk.f_blocks * block / 32);
}

bool ObjectStore::add_file(const ObjectId& id, const std::string& name, uint64_t size) {
  if (database_.run("INSERT OR IGNORE INTO files (id, name, size) VALUES (?, ?, ?)",
                    {bytes_of(id), name, static_cast<int64_t>(size)}) == 0)
    return false;
  bytes_written_ += size;
  const std::lock_guard lock(mutex_);
  new_files_.push_back(join_path(directory_, name));
  return true;
}

ObjectId ObjectStore::write(std::string_view type, std::string_view content) {
  const ObjectId id = hash_object(type, content);
  if (type != "blob" || content.size() <= kLargestRow) {
    if (database_.run("INSERT OR IGNORE INTO objects (id, is_list, data) VALUES (?, ?, ?)",
                      {bytes_of(id), int64_t{type == kPieceList}, content}) > 0)
      bytes_written_ += content.size() + 2 * kIdSize;
  } else if (const std::string name = "large/" + git_hex_id(bytes_of(id)); add_file(id, name, content.size())) {
    replace_file(join_path(directory_, name), content);
  }
  return id;
}

ObjectId ObjectStore::write_file(int file, uint64_t size, const ObjectId& earlier, Progress& progress) {
  if (size <= kPiece) return write_blob(read_part(file, 0, std::make_unique_for_overwrite<char[]>(size).get(), size));
  const std::string known = pieces_of(earlier);
  const uint64_t count = (size + kPiece - 1) / kPiece;
  std::string pieces(count * kIdSize, '\0');
  std::atomic<uint64_t> taken = 0;
  const auto work = [&] {
    const auto buffer = std::make_unique_for_overwrite<char[]>(kPiece);
    for (uint64_t turn = ++taken; turn <= count; turn = ++taken) {
      // The end is the likeliest to be new, and so to take longest.
      const uint64_t index = count - turn;
      progress.pulse();
      const size_t length = std::min<uint64_t>(size - index * kPiece, kPiece);
      ObjectId id = object_id(std::string_view(known).substr(std::min<uint64_t>(known.size(), index * kIdSize)));
      if (!has_bytes_of(file, index * kPiece, length, file_of(id)))
        id = write_blob(read_part(file, index * kPiece, buffer.get(), length));
      std::copy(id.begin(), id.end(), &pieces[index * kIdSize]);
    }
  };
  auto helper = std::async(std::launch::async, work);
  work();
  helper.get();
  return write(kPieceList, pieces);
}

// This is git's form of a tree. libgit2's own functions for it refuse ".git", and round off modes.
ObjectId ObjectStore::write_tree(const Tree& tree) {
  std::string content;
  for (const auto& [name, entry] : tree) {
    fmt::format_to(std::back_inserter(content), "{:o} {}", entry.mode, name);
    content.append(1, '\0').append(bytes_of(entry.id));
  }
  return write("tree", content);
}

std::string ObjectStore::pieces_of(const ObjectId& id) const {
  return database_.text("SELECT data FROM objects WHERE id = ? AND is_list", {bytes_of(id)});
}

std::string ObjectStore::file_of(const ObjectId& id) const {
  const std::string name = database_.text("SELECT name FROM files WHERE id = ?", {bytes_of(id)});
  return name.empty() ? "" : join_path(directory_, name);
}

void ObjectStore::fail_as_damaged() const {
  met_damage_ = true;
  throw Error("its copy in the checkpoint is damaged", kExitNotConfined, ENODATA);
}

std::optional<std::string> ObjectStore::read_from_git(const ObjectId& id) const {
  const std::lock_guard lock(mutex_);
  if (!git_) {
    Strings indexes;
    database_.run("SELECT name FROM files WHERE is_source", {}, [&](const Database::Row& row) {
      if (row.bytes(0).ends_with(".idx")) indexes.push_back(join_path(directory_, row.bytes(0)));
    });
    git_ = open_git_packs(indexes);
    git_odb_backend* loose = nullptr;
    check_git(git_odb_backend_loose(&loose, directory_.c_str(), -1, 0, 0, 0), "cannot read a checkpoint");
    check_git(git_odb_add_backend(git_.get(), loose, 1), "cannot read a checkpoint");
  }
  const git_oid wanted = git_id_from(bytes_of(id));
  git_odb_object* object = nullptr;
  const int result = git_odb_read(&object, git_.get(), &wanted);
  if (result == GIT_ENOTFOUND) return std::nullopt;
  if (result < 0) fail_as_damaged();
  const GitHandle<git_odb_object> held(object, git_odb_object_free);
  return std::string(static_cast<const char*>(git_odb_object_data(object)), git_odb_object_size(object));
}

std::string ObjectStore::read_whole(const ObjectId& id, std::string_view type) const {
  std::optional<std::string> content;
  database_.run("SELECT data FROM objects WHERE id = ?", {bytes_of(id)},
                [&](const Database::Row& row) { content = row.bytes(0); });
  if (const std::string file = content ? "" : file_of(id); !file.empty())
    content = read_file(file, SIZE_MAX - 1).value_or("");
  if (!content) content = read_from_git(id);
  if (!content) throw Error("its copy in the checkpoint has been pruned or lost", kExitNotConfined, ENODATA);
  if (hash_object(type, *content) != id) fail_as_damaged();
  return std::move(*content);
}

void ObjectStore::read(const ObjectId& id, const Sink& sink) const {
  const std::string pieces = pieces_of(id);
  if (!pieces.empty() && hash_object(kPieceList, pieces) != id) fail_as_damaged();
  for (size_t at = 0; at < pieces.size(); at += kIdSize)
    sink(read_whole(object_id(std::string_view(pieces).substr(at)), "blob"));
  if (!pieces.empty()) return;
  const std::string file = file_of(id);
  if (name_of(parent_of(file)) != "pack") return sink(read_whole(id, "blob"));
  if (!pour_git_pack(file, sink)) fail_as_damaged();
}

bool ObjectStore::try_read(const ObjectId& id, const Sink& sink) const {
  try {
    read(id, sink);
    return true;
  } catch (const Error& error) {
    if (error.code != ENODATA) throw;
    return false;
  }
}

std::optional<std::string> ObjectStore::read_text(const ObjectId& id, size_t limit) const {
  if (pieces_of(id).size() / kIdSize > limit / kPiece + 1) return std::nullopt;
  std::string text;
  const bool whole = try_read(id, [&](std::string_view piece) {
    if (text.size() <= limit) text += piece;
  });
  return whole && text.size() <= limit ? std::optional(std::move(text)) : std::nullopt;
}

Tree ObjectStore::read_tree(const TreeEntry& entry) const {
  if (!entry.is_directory()) return {};
  std::string content;
  try {
    content = read_whole(entry.id, "tree");
  } catch (const Error& error) {
    if (error.code != ENODATA) throw;
    throw damaged_tree();
  }
  return parse_tree(content);
}

bool ObjectStore::is_content_of(const ObjectId& id, int file) const {
  const auto size = static_cast<uint64_t>(lseek(file, 0, SEEK_END));
  if (const std::string kept = file_of(id); !kept.empty()) return has_bytes_of(file, 0, size, kept);
  const std::string pieces = pieces_of(id);
  std::string buffer(std::min<uint64_t>(size, kPiece), '\0');
  Digest whole = Digest::of_object("blob", size);
  std::string found;
  for (uint64_t offset = 0; offset < size; offset += kPiece) {
    const std::string_view piece = read_part(file, offset, buffer.data(), buffer.size());
    pieces.empty() ? void(whole.add(piece)) : void(found += git_blob_id(piece));
  }
  return pieces.empty() ? object_id(whole.finish()) == id : found == pieces;
}

bool ObjectStore::same_content(const ObjectId& a, const ObjectId& b) const {
  const bool a_is_list = a != b && !pieces_of(a).empty();
  if (a == b || a_is_list == !pieces_of(b).empty()) return a == b;
  const ObjectId& list = a_is_list ? a : b;
  uint64_t size = 0;
  if (!try_read(list, [&](std::string_view piece) { size += piece.size(); })) return false;
  Digest whole = Digest::of_object("blob", size);
  return try_read(list, [&](std::string_view piece) { whole.add(piece); }) &&
         object_id(whole.finish()) == (a_is_list ? b : a);
}

}  // namespace cordon
