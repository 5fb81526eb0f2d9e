#include "git/index.hpp"

#include "git/libgit.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxIndex = size_t{256} << 20;

std::string bytes_of(const git_oid& id) { return {reinterpret_cast<const char*>(id.id), GIT_OID_RAWSZ}; }

}  // namespace

std::optional<std::vector<IndexEntry>> read_git_index(const std::string& file, const std::string& scratch) {
  const auto content = read_untrusted(file, kMaxIndex);
  if (!content) return std::nullopt;
  const std::string copy = fmt::format("{}/index-{}", scratch, getpid());
  std::optional<std::vector<IndexEntry>> entries;
  try {
    replace_file(copy, *content);
    const auto index = make_git(git_index_free, "", [&](git_index** out) { return git_index_open(out, copy.c_str()); });
    entries.emplace();
    for (size_t i = 0; i < git_index_entrycount(index.get()); ++i) {
      const git_index_entry& entry = *git_index_get_byindex(index.get(), i);
      entries->push_back({entry.path, bytes_of(entry.id), entry.mode, entry.file_size});
    }
  } catch (const Error&) {
    // Split and sparse indexes, for two.
  }
  unlink(copy.c_str());
  return entries;
}

std::string git_blob_id(std::string_view content) {
  start_libgit();
  git_oid id{};
  check_git(git_odb_hash(&id, content.data(), content.size(), GIT_OBJECT_BLOB), "cannot hash a file");
  return bytes_of(id);
}

}  // namespace cordon
