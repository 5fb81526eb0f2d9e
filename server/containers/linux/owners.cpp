#include "containers/linux/owners.hpp"

#include <fts.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>

#include "os/error.hpp"

namespace cordon {
namespace {

constexpr const char* kOwnerAttribute = "user.cordon.owner";
constexpr auto kUnchanged = static_cast<uint32_t>(-1);

bool has(const IdRange& range, int64_t id) { return id >= range.first && id - range.first < range.count; }

/// The functions for a name in a directory, or for a descriptor's entry in /proc, which is a link to the file.
struct Calls {
  int (*change_owner)(const char*, uid_t, gid_t);
  decltype(&getxattr) get;
  decltype(&setxattr) set;
  decltype(&removexattr) remove;
};
constexpr Calls kForName{lchown, lgetxattr, lsetxattr, lremovexattr};
constexpr Calls kForDescriptor{chown, getxattr, setxattr, removexattr};

void give_to_user(const Calls& calls, const char* name, const struct stat& info, const EngineSetup& setup) {
  const bool other_user = has(setup.users, info.st_uid);
  const bool other_group = has(setup.groups, info.st_gid);
  if (!other_user && !other_group) return;
  if (calls.change_owner(name, 0, other_group ? 0 : kUnchanged) != 0 && errno == EPERM) {
    // No capability counts for a file of a group that is not mapped, but its owner may change the group.
    setfsuid(info.st_uid);
    calls.change_owner(name, kUnchanged, 0);
    setfsuid(0);
    calls.change_owner(name, 0, 0);
  }
  const std::string owner = fmt::format("{}:{}", other_user ? info.st_uid : 0, other_group ? info.st_gid : 0);
  calls.set(name, kOwnerAttribute, owner.data(), owner.size(), 0);
}

void give_to_container(const Calls& calls, const char* name, const EngineSetup& setup) {
  std::array<char, 32> text{};
  if (calls.get(name, kOwnerAttribute, text.data(), text.size() - 1) <= 0) return;
  const Strings ids = split(text.data(), ':');
  const auto id_in = [&](size_t field, const IdRange& range) {
    const int64_t id = field < ids.size() ? parse_number(ids[field]).value_or(0) : 0;
    return has(range, id) ? static_cast<uint32_t>(id) : kUnchanged;
  };
  calls.remove(name, kOwnerAttribute);
  calls.change_owner(name, id_in(0, setup.users), id_in(1, setup.groups));
}

}  // namespace

bool tend_owners(const Fd& piece, TendOwners::Job job, const EngineSetup& setup) {
  bool clear = true;
  const auto tend = [&](const Calls& calls, const char* name, const struct stat& info) {
    clear = clear && !has(setup.users, info.st_uid) && !has(setup.groups, info.st_gid);
    if (job == TendOwners::Job::GiveToUser) give_to_user(calls, name, info, setup);
    if (job == TendOwners::Job::GiveBack) give_to_container(calls, name, setup);
  };
  // What has gone or is closed to the keeper is out of the engine's reach too.
  const auto hides_nothing = [](int error) { return error == 0 || error == ENOENT || error == EACCES; };
  struct stat top {};
  if (fstat(piece.get(), &top) != 0) return false;
  tend(kForDescriptor, fmt::format("/proc/self/fd/{}", piece.get()).c_str(), top);
  if (!S_ISDIR(top.st_mode)) return clear;
  std::string here = ".";
  const std::array<char*, 2> roots{here.data(), nullptr};
  FTS* walk = fchdir(piece.get()) == 0 ? fts_open(roots.data(), FTS_PHYSICAL, nullptr) : nullptr;
  if (walk == nullptr) return clear && hides_nothing(errno);
  while (const FTSENT* entry = fts_read(walk)) {
    const bool is_unknown = entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR;
    if (is_unknown || entry->fts_info == FTS_DNR) clear = clear && hides_nothing(entry->fts_errno);
    if (entry->fts_level > 0 && entry->fts_info != FTS_DP && !is_unknown)
      tend(kForName, entry->fts_accpath, *entry->fts_statp);
  }
  clear = clear && errno == 0;  // fts_read() sets it to zero at the end.
  fts_close(walk);
  return clear;
}

}  // namespace cordon
