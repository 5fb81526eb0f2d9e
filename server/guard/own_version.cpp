#include "guard/own_version.hpp"

#include <fcntl.h>

#include <set>

#include "git/merge.hpp"
#include "guard/quarantine.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/rewrite.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

constexpr size_t kMostDifferences = 10'000;

/// Sockets, FIFOs and devices are neither copied nor compared.
struct stat examine_kept(const std::string& path) {
  const struct stat info = examine(path);
  return type_of_mode(info.st_mode) == FileType::Other ? decltype(examine(path)){} : info;
}

std::set<std::string> names_in_any(std::initializer_list<std::string> directories) {
  std::set<std::string> names;
  for (const auto& directory : directories) {
    for (auto& entry : list_directory(open_directory(directory).get())) names.insert(std::move(entry.name));
  }
  names.erase(kDraftName);
  return names;
}

std::optional<std::string> bytes_of(const std::string& path, mode_t mode) {
  if (S_ISLNK(mode)) return link_target(open_directory(parent_of(path)).get(), name_of(path));
  return read_untrusted(path, kMaxMoved);
}

/// The modes of directories do not count.
bool is_same_tree(const std::string& one, const std::string& other) {
  const struct stat first = examine_kept(one);
  const struct stat second = examine_kept(other);
  if (S_ISDIR(first.st_mode) && S_ISDIR(second.st_mode)) {
    const auto names = names_in_any({one, other});
    return std::all_of(names.begin(), names.end(),
                       [&](const auto& name) { return is_same_tree(join_path(one, name), join_path(other, name)); });
  }
  if (first.st_mode != second.st_mode || first.st_size != second.st_size) return false;
  if (first.st_mode == 0) return true;
  const auto bytes = bytes_of(one, first.st_mode);
  return bytes && bytes == bytes_of(other, second.st_mode);
}

/// A copy must show nothing that a command could not read in the real file.
PlaceWalk step_into(const PlaceWalk& above, const std::string& path, const struct stat& info) {
  PlaceWalk at = above.into(name_of(path), type_of_mode(info.st_mode));
  if (at.place().empty()) fail("another rule names {} in it", escape_controls(name_of(path)));
  if (info.st_uid != geteuid() && (info.st_mode & S_IROTH) == 0)
    fail("{} belongs to another user", escape_controls(name_of(path)));
  return at;
}

/// Without `above`, no rule is asked.
void mirror_tree(const std::string& from, const std::string& to, const PlaceWalk* above) {
  const struct stat info = examine_kept(from);
  if (info.st_mode == 0 || S_ISDIR(info.st_mode) != S_ISDIR(examine(to).st_mode)) remove_tree(to);
  if (info.st_mode == 0) return;
  const auto at = above == nullptr ? std::nullopt : std::optional(step_into(*above, from, info));
  if (S_ISDIR(info.st_mode)) {
    put_directory(to, info.st_mode | S_IRWXU);
    for (const auto& name : names_in_any({from, to}))
      mirror_tree(join_path(from, name), join_path(to, name), at ? &*at : nullptr);
    return;
  }
  const auto bytes = bytes_of(from, info.st_mode);
  if (!bytes) fail("cannot read {}", escape_controls(name_of(from)));
  put_file(to, info.st_mode, *bytes);
}

void stamp_tree(const PlaceWalk& above, const std::string& path, off_t& budget, std::string& stamp) {
  const struct stat info = examine_kept(path);
  if (info.st_mode == 0) return;
  const PlaceWalk at = step_into(above, path, info);
  if ((budget -= std::max<off_t>(info.st_size, 4096)) < 0) fail("it is larger than {} MiB", kMaxMoved >> 20);
  // Times have a coarse grain, so a file that changed just now could change again and look the same.
  const bool settled = now_ns() - change_time_ns(info) > 50'000'000;
  stamp +=
      fmt::format("{} {} {} {}/", name_of(path), info.st_ino, info.st_size, settled ? change_time_ns(info) : now_ns());
  if (!S_ISDIR(info.st_mode)) return;
  for (const auto& name : names_in_any({path})) stamp_tree(at, join_path(path, name), budget, stamp);
}

std::optional<std::string> merge_files(const std::string& base, const std::string& own, const std::string& real) {
  const auto old = read_untrusted(base, kMaxDocument);
  const auto ours = read_untrusted(own, kMaxDocument);
  const auto theirs = read_untrusted(real, kMaxDocument);
  return old && ours && theirs ? merge_text(*old, *ours, *theirs) : std::nullopt;
}

}  // namespace

OwnVersion OwnVersion::make(const SessionDir& session, const Policy& policy, const std::string& place) {
  OwnVersion version(place, session.file("own/" + random_hex(8)));
  version.real_stamp(policy);
  try {
    make_directories(version.directory_);
    const PlaceWalk above = PlaceWalk::to(policy, parent_of(place), FileType::Directory);
    mirror_tree(place, version.base_of(place), &above);
    mirror_tree(version.base_of(place), version.own_of(place), nullptr);
    // It comes last, so that a version that was cut short is none.
    write_stored(version.directory_ + "/place.json",
                 {{"bytes", std::vector<unsigned char>(place.begin(), place.end())}});
  } catch (const Error&) {
    remove_tree(version.directory_);
    throw;
  }
  return version;
}

std::vector<OwnVersion> OwnVersion::all(const SessionDir& session) {
  std::vector<OwnVersion> versions;
  for (const auto& name : list_names(session.file("own"))) {
    const std::string directory = session.file("own/" + name);
    const Json stored = read_stored(directory + "/place.json", "move its directory away to drop that held change");
    if (!member(stored, "bytes").is_array()) continue;
    const auto bytes = stored["bytes"].get<std::vector<unsigned char>>();
    versions.push_back({{bytes.begin(), bytes.end()}, directory});
  }
  return versions;
}

struct stat OwnVersion::examine_real(const std::string& path) const {
  const struct stat info = examine_kept(path);
  const bool lent = path == place_ && S_ISDIR(info.st_mode) && exists(placeholder_note()) && !exists(base_of(path)) &&
                    names_in_any({path}).empty();
  return lent ? decltype(examine(path)){} : info;
}

bool OwnVersion::lend_placeholder() const {
  const mode_t own = examine(own_of(place_)).st_mode;
  const mode_t there = examine(place_).st_mode;
  if (own == 0) return withdraw_placeholder();
  if (examine_real(place_).st_mode != 0 || (S_ISDIR(own) ? S_ISDIR(there) : S_ISSOCK(there))) return false;
  withdraw_placeholder();
  replace_file(placeholder_note(), "");
  const OpenDirectory parent(parent_of(place_));
  const std::string name = name_of(place_);
  const int made = S_ISDIR(own) ? mkdirat(parent.get(), name.c_str(), 0755) : make_dead_socket(parent.get(), name);
  check(made, "cannot make room for {}", escape_controls(place_));
  return true;
}

bool OwnVersion::withdraw_placeholder() const {
  if (!exists(placeholder_note())) return false;
  const mode_t there = examine(place_).st_mode;
  const bool lent = S_ISSOCK(there) || (S_ISDIR(there) && examine_real(place_).st_mode == 0);
  const bool removed = lent && remove_file(place_);
  remove_file(placeholder_note());
  return removed;
}

std::string OwnVersion::real_stamp(const Policy& policy) const {
  std::string stamp;
  off_t budget = kMaxMoved;
  stamp_tree(PlaceWalk::to(policy, parent_of(place_), FileType::Directory), place_, budget, stamp);
  return stamp;
}

bool OwnVersion::is_like_real(const std::string& copy, const std::string& path) const {
  return examine_real(path).st_mode == 0 ? examine_kept(copy).st_mode == 0 : is_same_tree(copy, path);
}

Strings OwnVersion::follow_real(const Policy& policy, const std::string& quarantine) const {
  Strings lost;
  follow(PlaceWalk::to(policy, parent_of(place_), FileType::Directory), place_, quarantine, lost);
  return lost;
}

void OwnVersion::follow(const PlaceWalk& above, const std::string& path, const std::string& quarantine,
                        Strings& lost) const {
  const std::string own = own_of(path);
  const std::string base = base_of(path);
  if (is_like_real(base, path)) return;
  const struct stat real = examine_real(path);
  const mode_t ours = examine_kept(own).st_mode;
  const auto is_directory_or_none = [](mode_t mode) { return mode == 0 || S_ISDIR(mode); };
  if (is_directory_or_none(real.st_mode) && is_directory_or_none(ours) && is_directory_or_none(examine(base).st_mode)) {
    if (!exists(base)) {
      for (const auto& copy : {own, base}) put_directory(copy, real.st_mode | S_IRWXU);
    }
    const PlaceWalk at = above.into(name_of(path), FileType::Directory);
    for (const auto& name : names_in_any({path, base})) follow(at, join_path(path, name), quarantine, lost);
    if (real.st_mode != 0) return;
    for (const auto& copy : {own, base}) remove_file(copy);
    return;
  }
  // The real file is read once, so that both copies agree whatever the user does meanwhile.
  const std::string latest = directory_ + "/latest";
  mirror_tree(path, latest, &above);
  const bool agrees = is_same_tree(own, latest);
  const bool changed = !agrees && !is_same_tree(own, base);
  if (const auto merged = changed ? merge_files(base, own, latest) : std::nullopt) {
    put_file(own, ours == examine(base).st_mode ? real.st_mode : ours, *merged);
  } else if (!agrees) {
    if (changed) lost.push_back(path);
    if (changed && ours != 0) quarantine_version(quarantine, path, own, Conflict::Yes);
    mirror_tree(latest, own, nullptr);
  }
  mirror_tree(latest, base, nullptr);
  remove_tree(latest);
}

Strings OwnVersion::differences() const {
  Strings found;
  add_differences(place_, found);
  return found;
}

void OwnVersion::add_differences(const std::string& path, Strings& found) const {
  if (found.size() >= kMostDifferences) return;
  const std::string own = own_of(path);
  const std::array modes{examine_kept(own).st_mode, examine_real(path).st_mode};
  if (std::any_of(modes.begin(), modes.end(), [](mode_t mode) { return mode != 0 && !S_ISDIR(mode); })) {
    if (!is_like_real(own, path)) found.push_back(path);
    return;
  }
  for (const auto& name : names_in_any({own, path})) add_differences(join_path(path, name), found);
}

bool OwnVersion::is_redundant() const { return is_like_real(own_of(place_), place_); }

void OwnVersion::drop(const std::string& path) const {
  const mode_t real = examine_real(path).st_mode;
  for (const auto& copy : {own_of(path), base_of(path)}) {
    const mode_t mode = examine(copy).st_mode;
    if (real == 0 || (mode != 0 && S_ISDIR(mode) != S_ISDIR(real))) {
      if (mode != 0 && !remove_file(copy)) continue;
    }
    if (S_ISDIR(real)) put_directory(copy, real | S_IRWXU);
    if (real != 0 && !S_ISDIR(real) && !is_same_tree(copy, path)) mirror_tree(path, copy, nullptr);
  }
}

std::string OwnVersion::set_aside(const std::string& quarantine) const {
  std::string own = own_of(place_);
  try {
    if (exists(own) && !is_same_tree(own, base_of(place_)))
      quarantine_version(quarantine, place_, own, is_like_real(base_of(place_), place_) ? Conflict::No : Conflict::Yes);
  } catch (const Error&) {
    remove_file(directory_ + "/place.json");
    return own;
  }
  remove();
  return "";
}

void OwnVersion::remove() const {
  withdraw_placeholder();
  remove_file(directory_ + "/place.json");
  remove_tree(directory_);
}

}  // namespace cordon
