#include "supervisor/own_places.hpp"

#include "git/vetting.hpp"
#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "policy/judge.hpp"
#include "session/journal.hpp"

namespace cordon {
namespace {

// Each costs a mount.
constexpr size_t kMostShared = 500;

void add_regular_files(const std::string& directory, Strings& found) {
  for (const auto& entry : list_directory(open_directory(directory).get())) {
    const std::string path = join_path(directory, entry.name);
    if (entry.type == FileType::Directory) add_regular_files(path, found);
    if (entry.type == FileType::File && found.size() < kMostShared) found.push_back(path);
  }
}

}  // namespace

bool is_place_under(const Policy& policy, const std::string& path) {
  return policy.needs_guards.empty() && PlaceWalk::to(policy, path, FileType::File).place() == path;
}

OwnPlaces::OwnPlaces(PolicyCache& cache, CallTable& calls, Backend& backend, Notifier& notifier, PathGuard& guard)
    : cache_(cache), calls_(calls), backend_(backend), notifier_(notifier), guard_(guard) {
  for (const OwnVersion& version : OwnVersion::all(cache.session())) {
    version.withdraw_placeholder();
    places_.emplace(version.place(), Place{version, "unknown"});
  }
}

const OwnVersion* OwnPlaces::find(const std::string& place) const {
  const auto found = places_.find(place);
  return found == places_.end() ? nullptr : &found->second.version;
}

std::vector<OwnVersion> OwnPlaces::all() const {
  std::vector<OwnVersion> versions;
  for (const auto& [path, place] : places_) versions.push_back(place.version);
  return versions;
}

std::vector<OwnVersion> OwnPlaces::written_by(CallId id) const {
  std::vector<OwnVersion> versions;
  for (const auto& [path, place] : places_) {
    if (place.untold && place.writers.contains(id)) versions.push_back(place.version);
  }
  return versions;
}

bool OwnPlaces::covers(const std::string& path) const {
  return std::any_of(places_.begin(), places_.end(), [&](const auto& each) { return within(path, each.first); });
}

const OwnVersion& OwnPlaces::open(const std::string& place, CallId writer, bool for_git) {
  auto found = places_.find(place);
  if (found == places_.end()) {
    found = places_.emplace(place, Place{OwnVersion::make(cache_.session(), *cache_.loaded().policy, place)}).first;
    if (for_git) found->second.shared_with = writer;
    show();
  } else if (examine(found->second.version.own_of(place)).st_mode == 0 ||
             takes_harmless_changes(*cache_.loaded().policy, place)) {
    follow(found->second, ConfigLock::Free);
  }
  found->second.writers.insert(writer);
  return found->second.version;
}

void OwnPlaces::take_over(const std::string& place, const Strings& files) {
  const OwnVersion& version = open(place, 0, false);
  for (const auto& file : files) {
    for (std::string at = file; within(at, place) && remove_file(at); at = parent_of(at)) {
      remove_file(version.base_of(at));
      guard_.release(at);
    }
  }
  wrote(place, ConfigLock::Free);
}

void OwnPlaces::unshare(const std::string& place, const std::string& path) {
  Place& own = places_.at(place);
  const std::string file = own.version.own_of(path);
  const struct stat info = examine(file);
  // A file that is replaced loses the mounts on it.
  const auto text = own.shared.erase(info.st_ino) > 0 ? read_untrusted(file, kMaxMoved) : std::nullopt;
  if (text) put_file(file, info.st_mode, *text);
}

void OwnPlaces::wrote(const std::string& place, ConfigLock lock) {
  Place& own = places_.at(place);
  own.untold = true;
  if (lock == ConfigLock::Held) follow(own, lock);
  lend(own);
  show();
}

void OwnPlaces::remove(const std::string& place) {
  places_.extract(place).mapped().version.remove();
  show();
}

void OwnPlaces::follow(Place& place, ConfigLock lock) {
  const Policy& policy = *cache_.loaded().policy;
  const OwnVersion& version = place.version;
  const bool is_config = takes_harmless_changes(policy, version.place());
  const std::string stamp = version.real_stamp(policy) + (is_config ? file_stamp(version.own_of(version.place())) : "");
  if (stamp == place.stamp) return;
  if (is_config && !sync_git_config(policy, version, lock)) return;
  const Strings lost = version.follow_real(policy, cache_.session().file("held"));
  place.stamp = stamp;
  if (lost.empty()) return;
  notifier_.tell_both(fmt::format(
      "the user and the agent have both changed {}. The sandbox now sees the user's version; /cordon:diff shows what "
      "the agent had written",
      display_paths(policy, lost)));
}

void OwnPlaces::follow_real() {
  const Policy& policy = *cache_.loaded().policy;
  for (auto each = places_.begin(); each != places_.end();) {
    const OwnVersion version = each->second.version;
    try {
      if (!is_place_under(policy, version.place())) fail("the rules for it have changed");
      if (file_type(parent_of(version.place())) != FileType::Directory) fail("its directory is gone");
      follow(each->second, ConfigLock::Free);
      ++each;
    } catch (const Error& error) {
      const bool held_something = !version.differences().empty();
      withdraw(version);
      each = places_.erase(each);
      const std::string left = version.set_aside(cache_.session().file("held"));
      if (!held_something) continue;
      notifier_.tell_both(fmt::format("the sandbox sees the real {} again, because {}; {}",
                                      display_path(policy, version.place()), error.what(),
                                      left.empty() ? "/cordon:diff shows what is held"
                                                   : "the agent's version is at " + display_path(policy, left)));
    }
  }
  show();
}

void OwnPlaces::lend(const Place& place) {
  const std::string& path = place.version.place();
  if (!place.version.lend_placeholder()) return;
  guard_.note_placeholder(path);
  show_again(path);
}

void OwnPlaces::withdraw(const OwnVersion& version) {
  if (!version.withdraw_placeholder()) return;
  guard_.release(version.place());
  show_again(version.place());
}

void OwnPlaces::show_again(const std::string& path) {
  for (auto& [id, call] : calls_.all()) call.shown.erase(path);
}

void OwnPlaces::show() {
  if (!backend_.capabilities().has_own_versions()) return;
  const bool any_open = std::any_of(calls_.all().begin(), calls_.all().end(),
                                    [](const auto& each) { return each.second.open && each.second.listening; });
  for (const auto& [path, place] : places_) {
    if (any_open) logging_failure([&, &own = place] { lend(own); });
  }
  for (auto& [id, call] : calls_.all()) {
    if (call.listening) show_to(id, call);
  }
}

void OwnPlaces::show_to(CallId id, Call& call) {
  std::vector<OwnMount> mounts;
  std::erase_if(call.shown, [&](const auto& each) {
    if (!places_.contains(each.first)) mounts.push_back({each.first});
    return !places_.contains(each.first);
  });
  OwnTypes types;
  for (auto& [path, place] : places_) {
    if (!exists(path) || !is_place_under(*call.policy, path)) continue;
    const struct stat own = examine(place.version.own_of(path));
    types[path] = own.st_mode == 0 ? FileType::Missing : type_of_mode(own.st_mode);
    const auto [shown, is_new] = call.shown.try_emplace(path);
    if (std::exchange(shown->second, own.st_ino) != own.st_ino || is_new) mounts.push_back(mount_for(place, id));
  }
  call.listening->own.set(std::move(types));
  if (mounts.empty()) return;
  try {
    backend_.show(id, mounts);
  } catch (const Error& error) {
    notifier_.tell_model(fmt::format("a command may see real files instead of the session's own: {}", error.what()));
  }
}

OwnMount OwnPlaces::mount_for(Place& place, CallId id) {
  const std::string& path = place.version.place();
  if (!exists(place.version.own_of(path))) return {path, OwnMount::Shows::Nothing};
  OwnMount mount{path, OwnMount::Shows::Own, place.version.own_of(path)};
  if (place.shared_with != id) return mount;
  // git looks at its files once, and would take a copy's new inode for a local change in the next step of a rebase.
  place.shared_with = 0;
  add_regular_files(path, mount.unchanged);
  for (const auto& file : mount.unchanged) place.shared.insert(examine(place.version.own_of(file)).st_ino);
  return mount;
}

void OwnPlaces::tidy() {
  announce();
  const auto& calls = calls_.all();
  for (auto each = places_.begin(); each != places_.end();) {
    Place& place = each->second;
    std::erase_if(place.writers, [&](CallId id) { return !calls.contains(id); });
    if (!calls_.any_open() && place.writers.empty()) withdraw(place.version);
    // A job may have one of its files open.
    if (calls.empty() && place.version.is_redundant()) {
      place.version.remove();
      each = places_.erase(each);
    } else {
      ++each;
    }
  }
}

void OwnPlaces::announce() {
  const Policy& policy = *cache_.loaded().policy;
  const auto is_open = [&](CallId id) { return calls_.all().contains(id) && calls_.all().at(id).open; };
  Strings files;
  Strings places;
  Strings keys;
  for (auto& [path, place] : places_) {
    if (!place.untold || std::any_of(place.writers.begin(), place.writers.end(), is_open)) continue;
    place.untold = false;
    const Strings differences = place.version.differences();
    if (differences.empty()) continue;
    files.insert(files.end(), differences.begin(), differences.end());
    places.push_back(typed_path(policy, path));
    const std::string own = place.version.own_of(path);
    if (takes_harmless_changes(policy, path) && exists(own)) {
      keys = refused_git_settings(policy, read_untrusted(path, kMaxDocument).value_or(""),
                                  read_untrusted(own, kMaxDocument).value_or(""), path);
    }
    const std::string rule = Walk::to(policy, path, Via::Command, FileType::File).rights().write->origin.text;
    journal_if_possible(cache_.session(), HeldEvent{path, rule, own});
  }
  if (files.empty()) return;
  constexpr size_t kMostInCommand = 6;
  places.resize(std::min(places.size(), kMostInCommand));
  notifier_.tell_both(fmt::format(
      "changes to the protected {} are held{}: the sandbox sees them, and the real files are unchanged. /cordon:diff "
      "shows them. To land them, the user can type: /cordon:apply {}",
      display_paths(policy, files), keys.empty() ? "" : " (" + join(keys, ", ") + ")", join(places, " ")));
}

}  // namespace cordon
