#include "workspace/undo/clean_files.hpp"

#include "git/checkout.hpp"
#include "git/digest.hpp"
#include "git/packs.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

/// Below this, reading the files takes no longer than a call does.
constexpr off_t kSmallestIndex = off_t{128} << 10;

/// Line endings, `ident` and Git LFS all change the size, which is compared.
bool names_a_filter(const std::string& attributes) {
  std::string text = read_untrusted(attributes, kMaxDocument).value_or("");
  replace_all(text, "filter=lfs", "");
  return contains(text, "filter=") || contains(text, "working-tree-encoding");
}

}  // namespace

std::optional<CleanFiles> CleanFiles::of(Store& store, const std::string& checkout) {
  const std::string own = own_git_directory(checkout);
  const std::string common = common_git_directory(own);
  const struct stat info = examine(own + "/index");
  if (info.st_size < kSmallestIndex || names_a_filter(common + "/info/attributes")) return std::nullopt;
  CleanFiles clean;
  clean.prefix_ = join_path(checkout, "");
  clean.written_ns_ = change_time_ns(info);
  clean.index_ = read_git_index(own + "/index").value_or(GitIndex{});
  if (clean.index_.empty() || clean.index_[0].blob.size() != kSha1Size || names_a_filter(checkout + "/.gitattributes"))
    return std::nullopt;
  for (const IndexEntry& entry : clean.index_) {
    if (entry.path.ends_with("/.gitattributes") && names_a_filter(clean.prefix_ + entry.path)) return std::nullopt;
  }
  const std::string path = common + "/objects/pack";
  const Fd directory = open_directory(path);
  Strings indexes;
  for (const auto& [name, type] : list_directory(directory.get())) {
    if (!name.ends_with(".idx") || !is_git_pack(path, name)) continue;
    const auto index = store.packs.keep(directory.get(), name);
    const auto pack = store.packs.keep(directory.get(), name.substr(0, name.rfind('.')) + ".pack");
    if (!index || !pack) continue;
    for (const ObjectId& id : {*index, *pack}) store.packs.use_as_source(id);
    indexes.push_back(join_path(path, name));
  }
  clean.packs_ = open_git_packs(indexes);
  return clean;
}

std::optional<ObjectId> CleanFiles::id_of(const std::string& path, const struct stat& info) const {
  // A file that is as young as the index may have changed after git looked at it.
  if (!path.starts_with(prefix_) || change_time_ns(info) >= written_ns_) return std::nullopt;
  const std::string_view name = std::string_view(path).substr(prefix_.size());
  const auto entry = std::partition_point(index_.begin(), index_.end(), [&](auto& each) { return each.path < name; });
  if (entry == index_.end() || entry->path != name || entry->stage != 0 || entry->flags != 0 || !entry->describes(info))
    return std::nullopt;
  const git_oid id = git_id_from(entry->blob);
  size_t size = 0;
  git_object_t type = GIT_OBJECT_INVALID;
  const bool packed = git_odb_read_header(&size, &type, packs_.get(), &id) == 0 && type == GIT_OBJECT_BLOB;
  return packed && size == static_cast<size_t>(info.st_size) ? std::optional(object_id(entry->blob)) : std::nullopt;
}

}  // namespace cordon
