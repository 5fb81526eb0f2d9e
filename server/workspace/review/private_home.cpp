#include "workspace/review/private_home.hpp"

#include <fcntl.h>

#include "formats/settings_file.hpp"
#include "git/conditions.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/rewrite.hpp"
#include "policy/toolchain.hpp"
#include "workspace/review/installs.hpp"

namespace cordon {
namespace {

constexpr off_t kLargestCopy = 64 << 10;
/// A tool's own directory with more names than this is a symlink, and so read-only.
constexpr size_t kMostNames = 40;
constexpr size_t kDeepest = 64;

bool is_git_config(const std::string& path) { return format_of_settings(path) == SettingsFormat::Git; }

/// For a symlink, as into a repository of dotfiles.
bool has_conditions(const Policy& policy, const std::string& path) {
  if (!is_git_config(path)) return false;
  const std::string source = resolve(path).path;
  return Walk::to(policy, source, Via::Command, FileType::File).view() != View::Hidden &&
         contains(read_untrusted(source, kLargestCopy).value_or(""), "\"gitdir");
}

std::string directory_in(const std::string& caches) { return caches + "/home"; }

/// Moves the agent's files from one upper directory of a layer into another. Provided symlinks stay.
void move_changes(const Layer& from, const Layer& to, const std::string& path, size_t depth = 0) {
  const OpenDirectory source(from.upper_of(path));
  for (const DirectoryEntry& entry : list_directory(source.get())) {
    const std::string& name = entry.name;
    const std::string below = join_path(path, name);
    const bool is_directory = entry.type == FileType::Directory;
    const FileType real = file_type(below);
    if (is_cache(below, from.root()) || entry.type == FileType::Other) continue;
    if (from.is_provided(below)) {
      if (entry.type == FileType::File) unlinkat(source.get(), name.c_str(), 0);
    } else if (is_directory && depth < kDeepest &&
               (real == FileType::Directory || (real == FileType::Missing && leads_to_cache(below, from.root())))) {
      move_changes(from, to, below, depth + 1);
    } else {
      if (!to.make_way_to(below)) fail("cannot keep the session's version of {}", escape_controls(below));
      const OpenDirectory target(to.upper_of(path));
      // A directory has to be writable to get another parent.
      std::optional<OpenDirectory> moved;
      if (is_directory) {
        unlock_file(source.get(), name);
        moved.emplace(from.upper_of(below));
      }
      const auto move = [&] { return renameat(source.get(), name.c_str(), target.get(), name.c_str()) == 0; };
      if (!despite_locks(source.get(), name, move))
        fail_errno("cannot keep the session's version of {}", escape_controls(below));
    }
  }
}

void return_changes(const SessionDir& session, const std::string& directory) {
  for (const Layer& lent : Layer::all(session)) {
    if (lent.place().lent != directory) continue;
    move_changes(lent, lent.with_upper(""), lent.root());
    lent.with_upper("").store();
  }
}

/// Leaves only caches, and the directories above them.
void clear_home(const Layer& layer, const std::string& path) {
  for (const auto& [name, type] : list_directory(open_directory(layer.upper_of(path)).get())) {
    const std::string below = join_path(path, name);
    if (is_cache(below, layer.root())) continue;
    if (type == FileType::Directory && leads_to_cache(below, layer.root())) {
      clear_home(layer, below);
      remove_file(layer.upper_of(below));
    } else {
      remove_tree(layer.upper_of(below));
    }
  }
}

Layer lend(const SessionDir& session, const std::string& home, const std::string& caches) {
  const std::string directory = directory_in(caches);
  const std::string note = caches + ".session";
  // Its last supervisor may have been killed.
  if (const std::string last = read_file(note).value_or(""); is_session_id(last))
    return_changes({session.state(), last}, directory);
  for (const Layer& own : Layer::all(session)) {
    if (own.place().lent.empty() || own.root() != home) continue;
    return_changes(session, own.place().lent);
  }
  replace_file(note, session.id());
  if (file_type(directory) != FileType::Directory) remove_tree(directory);
  put_directory(directory, 0700);
  const Layer stored = Layer::without_overlay(session, home);
  Layer lent = stored.with_upper(directory);
  clear_home(lent, home);
  lent.store();
  move_changes(stored, lent, home);
  return lent;
}

}  // namespace

std::string private_home_of(const Policy& policy, const Capabilities& can) {
  const bool wanted = can.has_own_commands() && !policy.no_home_layer.empty() && !policy.caches.empty() &&
                      Walk::to(policy, policy.home).view() == View::ReadOnly;
  return wanted ? directory_in(policy.caches) : "";
}

PrivateHome::PrivateHome(const SessionDir& session, const std::string& home, const PrivateCaches& caches)
    : session_(session), layer_(lend(session, home, caches.directory)), refreshed_(now_ns()) {
  for (const auto& [path, base] : layer_.load_bases()) known_.insert(path);
}

void PrivateHome::give_back() { return_changes(session_, layer_.place().lent); }

Strings PrivateHome::refresh(const PolicyPtr& policy, const Variables& redacted) {
  if (policy_ && policy_->clone != policy->clone) copied_.clear();
  if (std::exchange(policy_, policy) != policy || redacted_ != redacted) listings_.clear();
  redacted_ = redacted;
  const int64_t began = file_clock_ns();
  const std::string& directory = layer_.place().lent;
  if (file_type(directory) != FileType::Directory) {
    remove_tree(directory);
    put_directory(directory, 0700);
  }
  fill(Walk::to(*policy, layer_.root()));
  Strings forgotten;
  std::erase_if(known_, [&](const std::string& path) {
    const bool is_gone = !exists(layer_.upper_of(path)) || layer_.is_provided(path) || made_.contains(path);
    if (is_gone) forgotten.push_back(path);
    return is_gone;
  });
  layer_.save_bases({}, forgotten);
  refreshed_ = began;
  return std::exchange(news_, {});
}

void PrivateHome::fill(const Walk& directory) {
  const std::string& path = directory.path();
  const OpenDirectory own(layer_.upper_of(path));
  if (!own) return;
  const int64_t real_time = change_time_ns(examine(path));
  const int64_t own_time = change_time_ns(examine(own.get(), "."));
  const std::string stamp = fmt::format("{} {}", real_time, own_time);
  Listing& listing = listings_[path];
  Strings unsettled;
  for (const auto& name : listing.stamp == stamp ? Strings(listing.unsettled) : names_in(directory, own.get())) {
    try {
      if (provide(directory, own.get(), name)) unsettled.push_back(name);
    } catch (const Error&) {
      // A job is changing it.
      unsettled.push_back(name);
    }
  }
  // Times have a coarse grain, so a directory that changed just now could change again and look the same.
  listings_[path] = {std::max(real_time, own_time) < refreshed_ ? stamp : "", std::move(unsettled)};
}

Strings PrivateHome::names_in(const Walk& directory, int own) const {
  // Of a cache or a hidden directory, only what a rule names is provided.
  const bool in_cache = is_cache(directory.path(), layer_.root());
  const Strings real =
      in_cache || directory.view() == View::Hidden ? directory.literals_below() : list_names(directory.path());
  std::set<std::string> names(real.begin(), real.end());
  for (auto& entry : in_cache ? std::vector<DirectoryEntry>{} : list_directory(own))
    names.insert(std::move(entry.name));
  return {names.begin(), names.end()};
}

bool PrivateHome::provide(const Walk& directory, int own, const std::string& name) {
  const std::string path = join_path(directory.path(), name);
  const struct stat real = examine(path);
  const struct stat ours = examine(own, name);
  const Walk file = directory.into(name, type_of_mode(real.st_mode));
  const bool in_cache = is_cache(path, layer_.root());
  if (S_ISDIR(ours.st_mode) && (S_ISDIR(real.st_mode) || made_.contains(path) || leads_to_cache(path, layer_.root()))) {
    if (provide_directory(file, S_ISDIR(real.st_mode))) return true;
  } else if (ours.st_mode != 0 && !layer_.is_provided(path)) {
    if (!in_cache && type_of_mode(ours.st_mode) != FileType::Other) note_change(path);
    return false;
  }

  const auto copy = redacted_.find(path);
  const bool is_readable = file.view() == View::ReadOnly;
  const bool is_settings = path[layer_.root().size() + 1] == '.' && !in_cache && (real.st_mode & S_IXUSR) == 0;
  const bool is_copied = is_readable && is_settings && S_ISREG(real.st_mode) && real.st_size <= kLargestCopy;
  if (is_copied || (is_readable && S_ISLNK(real.st_mode) && has_conditions(*policy_, path))) {
    if (!S_ISREG(ours.st_mode) || copied_[path] != file_stamp(path)) provide_copy(path);
    return true;
  }
  // A cache starts empty, and a hidden name shows only where the real one does.
  const bool is_named = policy_->rules_at.contains(policy_->key(path));
  const bool opens_up = S_ISDIR(real.st_mode) && is_opened_up(file);
  const bool is_left_out =
      real.st_mode == 0 || (in_cache && !is_named && !opens_up) ||
      (directory.view() == View::Hidden && file.view() == View::Hidden && !opens_up && copy == redacted_.end());
  const std::string target = is_left_out || opens_up ? "" : copy == redacted_.end() ? path : copy->second;
  if (!target.empty() && link_target(own, name) == target) return false;
  unlinkat(own, name.c_str(), 0);
  if (!target.empty()) check(symlinkat(target.c_str(), own, name.c_str()), "cannot provide a file");
  if (!opens_up) return false;
  put_directory(layer_.upper_of(path), real.st_mode);
  made_.insert(path);
  fill(file);
  return true;
}

/// False if it has been removed, because it holds nothing of the agent's and is to be something else.
bool PrivateHome::provide_directory(const Walk& file, bool is_there) {
  const std::string& path = file.path();
  const bool in_cache = is_cache(path, layer_.root());
  if (components(path).size() > kDeepest) return true;
  if (in_cache && file.literals_below().empty()) return true;
  if (!in_cache && (is_there ? !is_opened_up(file) : made_.contains(path)) &&
      !layer_.has_own_files(path, layer_.root())) {
    clear_home(layer_, path);
    made_.erase(path);
    listings_.erase(path);
    if (remove_file(layer_.upper_of(path))) return false;
  }
  fill(file);
  return true;
}

bool PrivateHome::is_opened_up(const Walk& directory) const {
  const std::string& path = directory.path();
  const std::string& home = layer_.root();
  const Strings names = components(path.substr(home.size()));
  const auto is_below = [&](const auto& each) { return within(each.first, path); };
  if (directory.view() == View::Writable || (!names[0].starts_with('.') && names[0] != "Library")) return false;
  if (std::any_of(redacted_.begin(), redacted_.end(), is_below)) return true;
  if (directory.view() == View::Hidden) return path == home + "/Library/Application Support";
  if (is_cache(path, home)) return !directory.literals_below().empty();
  if (leads_to_cache(path, home) || leads_to_install(path, home) || path == home + "/.config") return true;
  return (names.size() == 1 || (names.size() == 2 && names[0] == ".config")) && !exists(path + "/.git") &&
         list_names(path).size() <= kMostNames;
}

void PrivateHome::provide_copy(const std::string& path) {
  const std::string stamp = file_stamp(path);
  const std::string source = resolve(path).path;
  // A symlink may have taken its place just now.
  const bool is_visible = Walk::to(*policy_, source, Via::Command, FileType::File).view() != View::Hidden;
  const auto text = is_visible ? read_untrusted(source, kLargestCopy) : std::nullopt;
  if (!text) fail("cannot read {}", escape_controls(path));
  layer_.provide_copy(path, examine(source).st_mode,
                      is_git_config(path) ? with_real_places_in_conditions(*text, *policy_) : *text);
  copied_[path] = stamp;
}

void PrivateHome::note_change(const std::string& path) {
  if (!known_.insert(path).second) return;
  layer_.save_bases({{path, layer_.observe(path, refreshed_)}}, {});
  const size_t before = news_.size();
  // A new directory may be there only for the sake of what is installed in it.
  for (const auto& each : toolchains().installs) {
    const std::string place = join_path(layer_.root(), each);
    if (within(place, path) && exists(layer_.upper_of(place))) news_.push_back(place);
  }
  if (news_.size() == before) news_.push_back(path);
}

}  // namespace cordon
