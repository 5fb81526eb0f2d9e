#include "workspace/review/layer.hpp"

#include <fcntl.h>

#include "formats/redact.hpp"
#include "git/digest.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/overlay.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/rewrite.hpp"
#include "session/stored.hpp"
#include "workspace/review/caches.hpp"

namespace cordon {
namespace {

constexpr const char* kFix = "move its directory away to drop that layer";

void forget_below(Bases& bases, const std::string& path) {
  bases.erase(path);
  erase_below(bases, path);
}

/// The fraction of a second in a provided copy's time. Any write changes it, and it fits no other name.
long untouched_mark(const std::string& path) { return static_cast<long>(name_hash(path) % 1'000'000'000); }

/// Removes a tree if it has nothing but directories.
bool remove_empty_tree(const std::string& path) {
  for (const auto& entry : list_directory(open_directory(path).get())) {
    if (entry.type != FileType::Directory || !remove_empty_tree(join_path(path, entry.name))) return false;
  }
  return remove_file(path);
}

}  // namespace

Layer::Layer(std::string root, LayerPlace place, int64_t created)
    : root_(std::move(root)), place_(std::move(place)), created_(created) {}

Layer Layer::prepare(const SessionDir& session, const std::string& root) {
  const LayerPlace place{session.file("layers/" + project_key(root))};
  const mode_t mode = examine(root).st_mode;
  if (!S_ISDIR(mode)) fail("{} is not a directory", escape_controls(root));
  // The kernel refuses a work directory that an earlier mount has used.
  remove_tree(place.work());
  for (const auto& path : {place.upper(), place.work(), place.view()}) make_directories(path);
  put_directory(place.upper(), mode);
  const Fd work = open_directory(place.work());
  if (!make_opaque(work.get()) || !make_transparent(work.get()))
    fail_errno("the file system of Cordon's state cannot hold an overlay");
  const std::string file = place.directory + "/layer.json";
  if (!exists(file)) write_stored(file, {{"root", root}, {"created", now_ns()}});
  return {root, place, read_stored(file, kFix).value("created", int64_t{0})};
}

Layer Layer::without_overlay(const SessionDir& session, const std::string& root) {
  const LayerPlace place{session.file("layers/" + project_key(root))};
  make_directories(place.upper());
  const Json stored = read_stored(place.directory + "/layer.json", kFix);
  Layer layer{root, place, stored.is_null() ? now_ns() : stored.value("created", int64_t{0})};
  layer.has_overlay_ = false;
  return layer;
}

Layer Layer::with_upper(const std::string& lent) const {
  Layer other = *this;
  other.place_.lent = lent;
  return other;
}

void Layer::store() const {
  write_stored(place_.directory + "/layer.json",
               {{"root", root_}, {"created", created_}, {"overlay", has_overlay_}, {"lent", place_.lent}});
}

bool Layer::is_provided(const std::string& path) const {
  if (place_.lent.empty()) return false;
  const Fd parent = open_directory(parent_of(upper_of(path)));
  const struct stat own = examine(parent.get(), name_of(path));
  if (S_ISREG(own.st_mode)) return times_of(own)[1].tv_nsec == untouched_mark(path);
  const std::string target = link_target(parent.get(), name_of(path));
  return target == path || (!target.empty() && name_of(target) == redacted_name(path));
}

void Layer::provide_copy(const std::string& path, unsigned mode, std::string_view text) const {
  const std::string own = upper_of(path);
  put_file(
      own, mode, [&](const Sink& sink) { sink(text); },
      [&] {
        auto times = times_of(examine(path));
        times[1].tv_nsec = untouched_mark(path);
        check(utimensat(open_directory(parent_of(own)).get(), kDraftName, times.data(), AT_SYMLINK_NOFOLLOW),
              "cannot write {}", escape_controls(own));
        if (examine(own).st_mode != 0 && !is_provided(path)) fail("a job has written it just now");
      });
}

bool Layer::has_own_files(const std::string& path, const std::string& home) const {
  const auto entries = list_directory(open_directory(upper_of(path)).get());
  return std::any_of(entries.begin(), entries.end(), [&](const DirectoryEntry& entry) {
    const std::string below = join_path(path, entry.name);
    if (root_ == home && is_cache(below, home)) return false;
    return entry.type == FileType::Directory ? has_own_files(below, home) : !is_provided(below);
  });
}

std::vector<Layer> Layer::all(const SessionDir& session) {
  std::vector<Layer> layers;
  for (const auto& name : list_names(session.file("layers"))) {
    const LayerPlace place{session.file("layers/" + name)};
    const Json stored = read_stored(place.directory + "/layer.json", kFix);
    if (stored.is_null()) continue;
    Layer layer{
        text_of(stored, "root"), {place.directory, text_of(stored, "lent")}, stored.value("created", int64_t{0})};
    layer.has_overlay_ = member(stored, "overlay") != false;
    layers.push_back(std::move(layer));
  }
  return layers;
}

bool Layer::differs_at(const std::string& path) const {
  Fd at = open_directory(place_.upper());
  for (const auto& name : components(path.substr(root_.size()))) {
    const mode_t mode = examine(at.get(), name).st_mode;
    if (mode == 0) return errno != ENOENT;
    at = Fd(openat(at.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!at || is_opaque(at.get())) return true;
  }
  for (const auto& entry : list_directory(at.get())) {
    if (entry.type != FileType::Directory || !exists(join_path(path, entry.name)) ||
        differs_at(join_path(path, entry.name)))
      return true;
  }
  return false;
}

Base Layer::observe(const std::string& path, int64_t since) const {
  const std::string stamp = version_stamp(path);
  const struct stat info = examine(path);
  if (!S_ISDIR(info.st_mode) && change_time_ns(info) > since) return {since, kChangedMeanwhile};
  if (S_ISREG(info.st_mode) && static_cast<size_t>(info.st_size) <= kLargestBase && !is_in_git(path))
    keep_base_text(path, stamp, info.st_mode);
  return {since, stamp};
}

std::string Layer::base_text_file(const std::string& path, const std::string& stamp) const {
  return place_.directory + "/texts/" + git_hex_id(git_blob_id(path + '\0' + stamp));
}

void Layer::keep_base_text(const std::string& path, const std::string& stamp, unsigned mode) const {
  // An empty file may be where a mount covers a secret, which must not be copied.
  const struct stat own = examine(upper_of(path));
  if (S_ISREG(own.st_mode) && own.st_size == 0) return;
  try {
    const auto text = read_untrusted(path, kLargestBase);
    if (!text || text->find('\0') != kNone || version_stamp(path) != stamp) return;
    put_file(base_text_file(path, stamp), mode, *text);
  } catch (const Error&) {
    // Without the text, the file is a conflict if the user changes it too.
  }
}

// Records of three fields, each ended by a NUL: the path, the time and the stamp. "-" for both forgets the path.
Bases Layer::load_bases() const {
  Bases bases;
  const Strings fields = split(read_file(place_.directory + "/bases", SIZE_MAX - 1).value_or(""), '\0');
  for (size_t i = 0; i + 2 < fields.size(); i += 3) {
    if (const auto since = parse_number(fields[i + 1])) {
      bases.try_emplace(fields[i], Base{*since, fields[i + 2]});
    } else {
      forget_below(bases, fields[i]);
    }
  }
  return bases;
}

void Layer::save_bases(const Bases& added, const Strings& forgotten) const {
  std::string records;
  for (const auto& path : forgotten) records += fmt::format("{1}{0}-{0}-{0}", '\0', path);
  for (const auto& [path, base] : added)
    records += fmt::format("{1}{0}{2}{0}{3}{0}", '\0', path, base.since, base.stamp);
  if (!records.empty()) append_file(place_.directory + "/bases", records);
}

int64_t covered_since(const Layer& layer, const Bases& bases, std::string path) {
  for (; path.size() > layer.root().size(); path = parent_of(path)) {
    if (const auto found = bases.find(path); found != bases.end()) return found->second.since;
  }
  return layer.created();
}

/// Makes an opaque directory an ordinary one that looks the same, so that single names in it can be dropped.
void Layer::spell_out_deletions(int directory, const std::string& path, int64_t since) const {
  Bases added;
  Strings missing;
  for (const auto& entry : list_directory(open_directory(path).get())) {
    const std::string real = join_path(path, entry.name);
    const mode_t mode = examine(directory, entry.name).st_mode;
    if (mode == 0) missing.push_back(entry.name);
    if (S_ISDIR(mode) && !make_opaque(OpenDirectory(upper_of(real)).get()))
      fail_errno("cannot change the layer at {}", escape_controls(real));
    added[real] = observe(real, since);
  }
  Strings replaced;
  for (const auto& [real, base] : added) replaced.push_back(real);
  save_bases(added, replaced);
  for (const auto& name : missing) {
    if (!make_whiteout(directory, name)) fail_errno("cannot change the layer at {}", escape_controls(path));
  }
  if (!make_transparent(directory)) fail_errno("cannot change the layer at {}", escape_controls(path));
}

void Layer::drop(const std::string& path, const Bases& bases) const {
  const mode_t real = examine(path).st_mode;
  std::string at = root_;
  for (const auto& name : components(path.substr(root_.size()))) {
    const OpenDirectory parent(upper_of(at));
    at = join_path(at, name);
    const struct stat own = examine(parent.get(), name);
    if (at == path && !S_ISDIR(own.st_mode)) {
      if (unlinkat(parent.get(), name.c_str(), 0) != 0 && errno != ENOENT)
        fail_errno("cannot change the layer at {}", escape_controls(path));
      if (const auto base = bases.find(path); base != bases.end())
        unlink(base_text_file(path, base->second.stamp).c_str());
      return;
    }
    if (is_whiteout(own) && real != 0) {
      if (!put_opaque_directory(parent.get(), name, examine(at).st_mode & 0777))
        fail_errno("cannot change the layer at {}", escape_controls(at));
    } else if (!S_ISDIR(own.st_mode)) {
      return;
    }
    const OpenDirectory directory(upper_of(at));
    if (real != 0 && is_opaque(directory.get()))
      spell_out_deletions(directory.get(), at, covered_since(*this, bases, at));
  }
  // Calls may have mounts in a directory that was there before, and the kernel would go on using a removed one.
  const auto base = bases.find(path);
  const bool was_there = S_ISDIR(real) && (base == bases.end() || base->second.stamp.starts_with("directory"));
  if (was_there || !remove_file(upper_of(path))) {
    if (S_ISDIR(real)) put_directory(upper_of(path), real);
  }
}

bool Layer::make_way_to(const std::string& path) const {
  const std::string above = parent_of(path);
  if (const mode_t own = examine(upper_of(above)).st_mode; own != 0 || above == root_) return S_ISDIR(own);
  const mode_t real = examine(above).st_mode;
  if ((real != 0 && !S_ISDIR(real)) || !make_way_to(above)) return false;
  put_directory(upper_of(above), real == 0 ? 0755 : real);
  return true;
}

bool Layer::hold(const DiscardedItem& item) const {
  const std::string own = upper_of(item.path);
  if (!make_way_to(item.path)) return false;
  const struct stat there = examine(own);
  if (S_ISDIR(there.st_mode) && S_ISDIR(item.mode)) {
    put_directory(own, item.mode);
    return true;
  }
  if (S_ISDIR(there.st_mode) ? !remove_empty_tree(own) : there.st_mode != 0 && !remove_file(own)) return false;
  // The base comes first, or the supervisor would take the real file as it is now for it.
  const Base base = item.stamp.empty() ? observe(item.path, now_ns()) : Base{now_ns(), item.stamp};
  if (!item.base.empty()) copy_version(item.base, base_text_file(item.path, base.stamp));
  save_bases({{item.path, base}}, {item.path});
  if (S_ISDIR(item.mode)) {
    put_directory(own, item.mode);
  } else if (item.mode != 0) {
    copy_version(item.source, own, [&] {
      if (examine(own).st_mode != 0) fail("a job has written it just now");
    });
  } else if (!make_whiteout(OpenDirectory(parent_of(own)).get(), name_of(own))) {
    fail_errno("cannot change the layer at {}", escape_controls(item.path));
  }
  return true;
}

}  // namespace cordon
