#include "workspace/review/layer.hpp"

#include <fcntl.h>

#include "git/index.hpp"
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

namespace cordon {
namespace {

constexpr const char* kFix = "move its directory away to drop that layer";

void forget_below(Bases& bases, const std::string& path) {
  bases.erase(path);
  // "0" is the character after "/".
  bases.erase(bases.lower_bound(path + "/"), bases.lower_bound(path + "0"));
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

std::vector<Layer> Layer::all(const SessionDir& session) {
  std::vector<Layer> layers;
  for (const auto& name : list_names(session.file("layers"))) {
    const LayerPlace place{session.file("layers/" + name)};
    const Json stored = read_stored(place.directory + "/layer.json", kFix);
    if (!stored.is_null()) layers.push_back({text_of(stored, "root"), place, stored.value("created", int64_t{0})});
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

std::string Layer::stamp_of(const std::string& file) const {
  const struct stat info = examine(file);
  if (info.st_mode == 0) return "missing";
  if (S_ISDIR(info.st_mode)) return fmt::format("directory {:o}", info.st_mode & 0777);
  // `git status` rewrites the index, and the host runs that by itself.
  if (const auto entries = is_git_index(file) ? read_git_index(file, place_.directory) : std::nullopt) {
    std::string all;
    for (const IndexEntry& entry : *entries)
      all += fmt::format("{:o} {}{}{}", entry.mode, entry.blob, entry.path, '\0');
    return fmt::format("index {:016x}", name_hash(git_blob_id(all)));
  }
  return fmt::format("{}:{}:{}", info.st_ino, info.st_size, change_time_ns(info));
}

Base Layer::observe(const std::string& path, int64_t since) const {
  const std::string stamp = stamp_of(path);
  const struct stat info = examine(path);
  return {since, !S_ISDIR(info.st_mode) && change_time_ns(info) > since ? "changed meanwhile" : stamp};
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
      return;
    }
    if (is_whiteout(own) && real != 0) {
      if (!open_up_whiteout(parent.get(), name, examine(at).st_mode & 0777))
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

}  // namespace cordon
