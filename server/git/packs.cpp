#include "git/packs.hpp"

#include <git2/sys/odb_backend.h>

#include "git/bytes.hpp"
#include "git/digest.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

/// An index has a header, how many ids start with each byte or a lower one, and then the ids in order.
bool pack_index_has(int index, const std::string& id) {
  constexpr uint64_t kIdsAt = 8 + 256 * 4;
  const auto read_at = [index](uint64_t offset, size_t size) {
    std::string bytes(size, '\0');
    return pread(index, bytes.data(), size, static_cast<off_t>(offset)) > 0 ? bytes : std::string(size, '\0');
  };
  for (uint64_t low = 0, high = GitBytes(read_at(kIdsAt - 4, 4)).number(4); low < high;) {
    const uint64_t middle = (low + high) / 2;
    const int order = read_at(kIdsAt + middle * id.size(), id.size()).compare(id);
    if (order == 0) return true;
    order < 0 ? low = middle + 1 : high = middle;
  }
  return false;
}

}  // namespace

bool is_git_pack(std::string_view directory, std::string_view name) {
  constexpr std::string_view kStart = "pack-";
  if (!name.starts_with(kStart) || !directory.ends_with("/objects/pack")) return false;
  const size_t dot = std::min(name.find('.'), name.size());
  const size_t id_size = git_raw_id(name.substr(kStart.size(), dot - kStart.size())).size();
  return is_one_of(name.substr(dot), {".pack", ".idx"}) && (id_size == kSha1Size || id_size == kSha256Size);
}

bool pour_git_pack(const std::string& file, const Sink& sink) {
  const size_t id_size = name_of(file).size() > 2 * kSha256Size ? kSha256Size : kSha1Size;
  const Fd pack = open_regular(open_directory(parent_of(file)).get(), name_of(file));
  if (!pack) return false;
  Digest digest(id_size);
  std::string tail;
  pour(pack.get(), [&](std::string_view piece) {
    sink(piece);
    tail += piece;
    const size_t hashed = tail.size() - std::min(tail.size(), id_size);
    digest.add(std::string_view(tail).substr(0, hashed));
    tail.erase(0, hashed);
  });
  return digest.finish() == tail;
}

bool has_git_object(const std::string& objects, const std::string& raw_id) {
  if (examine(join_path(objects, git_hex_id(raw_id).insert(2, "/"))).st_mode != 0) return true;
  const Fd packs = open_directory(objects + "/pack");
  const auto entries = list_directory(packs.get());
  return std::any_of(entries.begin(), entries.end(), [&](const DirectoryEntry& entry) {
    return entry.name.ends_with(".idx") && pack_index_has(open_regular(packs.get(), entry.name).get(), raw_id);
  });
}

GitHandle<git_odb> open_git_packs(const Strings& indexes) {
  auto database = make_git(git_odb_free, "cannot open git's packs", git_odb_new);
  for (const auto& index : indexes) {
    git_odb_backend* pack = nullptr;
    if (git_odb_backend_one_pack(&pack, index.c_str()) == 0 && git_odb_add_backend(database.get(), pack, 2) < 0)
      pack->free(pack);
  }
  return database;
}

git_oid git_id_from(std::string_view raw) {
  git_oid id{};
  std::copy_n(raw.begin(), std::min(raw.size(), kSha1Size), id.id);
  return id;
}

}  // namespace cordon
