#include "workspace/undo/listing.hpp"

#include <boost/container_hash/hash.hpp>
#include <cstring>

#include "git/digest.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

int64_t modification_time_ns(const struct stat& info) {
  const timespec time = times_of(info)[1];
  return time.tv_sec * kSecondNs + time.tv_nsec;
}

}  // namespace

uint64_t scan_stamp(const struct stat& info, int64_t trusted_before) {
  const int64_t changed = change_time_ns(info);
  // Some file systems count time in steps of two seconds.
  if (changed + (changed % kSecondNs == 0 ? 2 * kSecondNs : 0) >= trusted_before) return 0;
  const std::array<int64_t, 5> parts{static_cast<int64_t>(info.st_ino), info.st_size, info.st_mode, changed,
                                     modification_time_ns(info)};
  return boost::hash_range(parts.begin(), parts.end());
}

uint64_t pack_stamp(const struct stat& info) {
  const std::array<int64_t, 4> parts{static_cast<int64_t>(info.st_ino), info.st_size, info.st_mode,
                                     modification_time_ns(info)};
  return boost::hash_range(parts.begin(), parts.end());
}

ObjectId identity_of(int directory, const std::string& name) {
  const struct stat info = examine(directory, name);
  std::string text = fmt::format("{} {}", info.st_ino, birth_time_ns(directory, name));
  if (!S_ISDIR(info.st_mode)) text += fmt::format(" {} {}", info.st_size, modification_time_ns(info));
  return object_id(Digest().add(text).finish());
}

ObjectId identity_of(const std::string& path) {
  return identity_of(open_directory(parent_of(path)).get(), name_of(path));
}

Listing Listing::read(Store& store, const std::string& path) {
  Listing listing;
  store.database.run("SELECT tree, stamps FROM directories WHERE path = ?", {path}, [&](const Database::Row& row) {
    listing.id = object_id(row.bytes(0));
    listing.stamps.resize(row.bytes(1).size() / sizeof(uint64_t));
    std::memcpy(listing.stamps.data(), row.bytes(1).data(), listing.stamps.size() * sizeof(uint64_t));
  });
  if (listing.stamps.empty()) return {};
  listing.own_stamp = listing.stamps.back();
  listing.tree = store.objects.read_tree({S_IFDIR, listing.id});
  listing.stamps.resize(listing.tree.size());
  return listing;
}

void Listing::write(Store& store, const std::string& path) const {
  std::vector<uint64_t> all = stamps;
  all.push_back(own_stamp);
  const std::string_view bytes(reinterpret_cast<const char*>(all.data()), all.size() * sizeof(uint64_t));
  store.database.run("INSERT OR REPLACE INTO directories VALUES (?, ?, ?)", {path, bytes_of(id), bytes});
}

Listing::Name Listing::find(const std::string& name, size_t hint) const {
  const auto found = hint < tree.size() && tree.nth(hint)->first == name ? tree.nth(hint) : tree.find(name);
  return found == tree.end() ? Name{} : Name{found->second, stamps[tree.index_of(found)]};
}

}  // namespace cordon
