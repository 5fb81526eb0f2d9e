#include "guard/quarantine.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdio>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/rewrite.hpp"
#include "session/state.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

/// Ids sort by age, also within a millisecond.
std::string new_id() {
  static std::atomic<unsigned> count;
  return fmt::format("{}-{:06x}{}", now_ms(), count++, random_hex(3));
}

void describe(const std::string& place, const std::string& path, Json description = Json::object()) {
  description["path"] = escape_controls(path);
  description["time"] = now_ms();
  if (escape_controls(path) != path) description["bytes"] = std::vector<unsigned char>(path.begin(), path.end());
  write_stored(place + "/change.json", description);
}

}  // namespace

void LateWrites::follow(Fd original, std::string copy) {
  constexpr size_t kMostFiles = 64;
  if (original && files_.size() < kMostFiles) files_.push_back({std::move(original), std::move(copy), now_ms()});
}

void LateWrites::collect() {
  const int64_t now = now_ms();
  for (File& file : std::exchange(files_, {})) {
    struct stat info {};
    const struct stat kept = examine(file.copy);
    if (!S_ISREG(kept.st_mode) || fstat(file.original.get(), &info) != 0) continue;
    if (info.st_size > kept.st_size && info.st_size <= kMaxMoved && lseek(file.original.get(), 0, SEEK_SET) == 0) {
      try {
        replace_file(file.copy, read_all(file.original.get(), kMaxMoved), kept.st_mode & 0777);
      } catch (const Error&) {
        // The earlier copy stays, and a full disk must not stop the sweep.
      }
    }
    if (now - file.since < 1000) files_.push_back(std::move(file));
  }
}

std::string quarantine_file(const std::string& store, const std::string& path, LateWrites& late) {
  const std::string directory = parent_of(path);
  const Fd parent = open_directory(directory);
  if (!parent && (errno == ENOENT || errno == ELOOP || errno == ENOTDIR)) return "";
  if (!parent) fail_errno("cannot open {}", escape_controls(directory));
  // The rename is what makes it harmless, so it comes first and needs no space. git runs no hook with this ending.
  const std::string id = new_id();
  const std::string aside = fmt::format("cordon-held-{}.sample", id);
  const auto rename_aside = [&] {
    return renameat(parent.get(), name_of(path).c_str(), parent.get(), aside.c_str()) == 0;
  };
  if (!rename_aside()) {
    if (errno == ENOENT) return "";
    struct stat info {};
    clear_locking_flags(parent.get(), ".");
    if (fstat(parent.get(), &info) == 0) fchmod(parent.get(), static_cast<mode_t>((info.st_mode & 07777) | S_IRWXU));
    if (!despite_locks(parent.get(), name_of(path), rename_aside)) fail_errno("cannot move {}", escape_controls(path));
  }
  try {
    const std::string place = join_path(store, id);
    describe(place, path);
    Fd original = open_regular(parent.get(), aside);
    move_tree(parent.get(), aside, open_directory(place).get(), "content");
    late.follow(std::move(original), place + "/content");
    return place + "/content";
  } catch (const Error&) {
    return join_path(directory, aside);
  }
}

void quarantine_version(const std::string& store, const std::string& path, const std::string& source,
                        Conflict conflict) {
  const std::string place = join_path(store, new_id());
  describe(place, path, {{"conflict", conflict == Conflict::Yes}});
  move_tree(open_directory(parent_of(source)).get(), name_of(source), open_directory(place).get(), "content");
}

void quarantine_again(const std::string& store, const DiscardedItem& item) {
  const std::string place = join_path(store, new_id());
  describe(place, item.path, {{"restored", true}, {"ordinary", item.ordinary}, {"stamp", item.stamp}});
  if (!item.base.empty()) copy_version(item.base, place + "/base");
  S_ISDIR(item.mode) ? put_directory(place + "/content", item.mode) : copy_version(item.source, place + "/content");
}

void renew_quarantined(const std::string& kept_at) {
  if (name_of(kept_at) == "content") utimensat(AT_FDCWD, (parent_of(kept_at) + "/change.json").c_str(), nullptr, 0);
}

std::vector<QuarantineEntry> quarantine_entries(const std::string& store) {
  std::vector<QuarantineEntry> names;
  for (const auto& id : list_names(store)) {
    const std::string file = fmt::format("{}/{}/change.json", store, id);
    const Json description = parse_json(read_file(file).value_or(""));
    QuarantineEntry held{text_of(description, "path"), parent_of(file), change_time_ns(examine(file))};
    if (member(description, "conflict") == true) held.since = 0;
    held.stamp = text_of(description, "stamp");
    held.restored = member(description, "restored") == true;
    held.ordinary = member(description, "ordinary") == true;
    if (member(description, "bytes").is_array()) {
      const auto bytes = description["bytes"].get<std::vector<unsigned char>>();
      held.path.assign(bytes.begin(), bytes.end());
    }
    if (held.path.starts_with('/') && exists(held.content())) names.push_back(std::move(held));
  }
  return names;
}

}  // namespace cordon
