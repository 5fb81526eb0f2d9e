#include "workspace/review/project_clone.hpp"

#include <fcntl.h>

#include "git/names.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/overlay.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"
#include "policy/folding.hpp"
#include "workspace/review/pending.hpp"

namespace cordon {
namespace {

constexpr const char* kManifest = "clone.manifest";
constexpr size_t kMostCloned = 500'000;
constexpr size_t kDeepestCloned = 128;
constexpr size_t kMostProblems = 5;

struct TreeSize {
  size_t names = 0;
  off_t bytes = 0;
  std::string a_file;

  void add(const Fd& directory, const std::string& path, size_t depth) {
    for (const auto& [name, type] : list_directory(directory.get())) {
      if (++names > kMostCloned) fail("the project has more than {} files, which is too many to clone", kMostCloned);
      if (type == FileType::Directory && depth < kDeepestCloned)
        add(open_directory(join_path(path, name)), join_path(path, name), depth + 1);
      if (type != FileType::File) continue;
      const struct stat info = examine(directory.get(), name);
      bytes += info.st_size;
      if (a_file.empty() && info.st_size > 0 && (info.st_mode & S_IROTH) != 0) a_file = join_path(path, name);
    }
  }
};

/// A name that cannot be looked at must not pass for a deleted one.
struct stat look_at(int directory, const std::string& name) {
  const struct stat info = directory < 0 ? decltype(info){} : examine(directory, name);
  if (info.st_mode == 0 && directory >= 0 && errno != ENOENT) fail_errno("it cannot be examined");
  return info;
}

}  // namespace

/// The names in a directory of which events have spoken.
struct ProjectClone::Touched {
  bool wholly = false;
  std::map<std::string, Touched> below = {};

  void add(const std::string& relative, bool with_all_below) {
    Touched* at = this;
    for (const auto& name : components(relative)) at = &at->below[name];
    at->wholly = at->wholly || with_all_below;
  }
};

/// One directory in all three trees.
struct ProjectClone::Directory {
  Walk walk;
  Name* self;  ///< It is null for the top.
  size_t depth;
  OpenDirectory copy;
  std::optional<OpenDirectory> held = {};  ///< The layer need not have it.
  Fd real = {};                            ///< It is invalid where the layer covers it.

  int held_fd() const { return held ? held->get() : -1; }
};

/// One name in all three trees.
struct ProjectClone::Name {
  Directory& parent;
  const std::string& name;
  std::string path;
  std::string relative;  ///< It starts with a slash.
  std::string key;       ///< The same, as the manifest has it.
  struct stat copy = look_at(parent.copy.get(), name);
  struct stat held = look_at(parent.held_fd(), name);
  struct stat real = examine(parent.real.get(), name);

  /// What the clone is to show. It is all zero for nothing.
  struct stat source() const {
    const struct stat& info = held.st_mode != 0 ? held : real;
    if (version_of(info) == kNoVersion) return {};
    const Walk walk = parent.walk.into(name, type_of_mode(info.st_mode));
    const bool is_shown = walk.view() != View::Hidden || (S_ISDIR(info.st_mode) && !walk.literals_below().empty());
    return is_shown ? info : decltype(held){};
  }

  Version source_version() const {
    const struct stat info = source();
    // `git status` rewrites the index, and editors run that by themselves.
    const bool is_real_index = held.st_mode == 0 && S_ISREG(info.st_mode) && is_git_index(path);
    return is_real_index ? version_of(version_stamp(path)) : version_of(info);
  }
};

bool works_in_clone(const Policy& policy) {
  return !policy.clone.empty() && Walk::to(policy, policy.project).view() == View::Layered;
}

std::string clone_directory(const SessionDir& session, const std::string& project) {
  // Beside the state, in which commands can write nothing.
  return fmt::format("{}-caches/{}/clones/{}", session.state(), project_key(project), session.id());
}

std::string clone_path(const SessionDir& session, const std::string& project) {
  // Tools take a project's name from its directory's.
  return join_path(clone_directory(session, project), name_of(project));
}

bool has_clone(const SessionDir& session) { return exists(session.file(kManifest)); }

bool has_left_a_clone(const SessionDir& session) {
  return has_clone(session) && ProjectClone::claim(session, Lock::IfFree);
}

void close_left_clone(const SessionDir& session, const PolicyPtr& policy, Progress& progress) {
  if (!has_clone(session)) return;
  if (Fd claim = ProjectClone::claim(session, Lock::IfFree))
    ProjectClone(session, policy->project, std::move(claim)).close(policy, progress);
}

Fd ProjectClone::claim(const SessionDir& session, Lock kind) { return lock_file(session.file("clone.lock"), kind); }

ProjectClone::ProjectClone(const SessionDir& session, const std::string& project, Fd claim)
    : claim_(std::move(claim)),
      project_(project),
      directory_(clone_directory(session, project)),
      root_(clone_path(session, project)),
      manifest_file_(session.file(kManifest)),
      layer_(Layer::prepare(session, project)),
      to_clone_(join_path(directory_, kDraftName), project_, root_),
      to_layer_(layer_.place().directory + "/draft", root_, project_),
      manifest_(manifest_file_),
      watcher_(Watcher::Scope::Contents, session.file("clone-markers")),
      folds_case_(ignores_case(session.directory())) {
  if (!has_clone(session)) begin_afresh();
}

std::string ProjectClone::key(const std::string& name) const { return folds_case_ ? fold_name(name) : name; }

void ProjectClone::begin_afresh() {
  unlink(manifest_file_.c_str());
  manifest_ = CloneManifest(manifest_file_);
  remove_tree(root_);
  make_directories(directory_);
  if (folds_case_ && !ignores_case(project_))
    fail("the project's file system tells letter cases apart, and that of Cordon's state does not");
  TreeSize size;
  size.add(open_directory(project_), project_, 0);
  if (size.bytes > CloneCopier::kMostCopied && !to_clone_.shares_blocks(size.a_file))
    fail("the project has more than 4 GiB, and its file system cannot clone files");
  put_directory(root_, examine(project_).st_mode);
}

ProjectClone::Touched ProjectClone::drain_events() {
  watcher_.catch_up();
  const Watcher::Batch batch = watcher_.drain();
  Touched touched{batch.overflowed};
  const std::string upper = layer_.place().upper();
  for (const auto& event : batch.events) {
    for (const std::string& top : {project_, root_, upper}) {
      if (within(event.directory, top))
        touched.add(event.directory.substr(top.size()) + "/" + event.name, event.change != Watcher::Change::Modified);
    }
  }
  for (const auto& relative : std::exchange(troubled_, {})) touched.add(relative, true);
  return touched;
}

ProjectClone::Round ProjectClone::sync(const PolicyPtr& policy, Look look, Progress& progress) {
  // Whoever has emptied the caches has not asked to delete the project.
  if (!S_ISDIR(examine(root_).st_mode)) begin_afresh();
  const int64_t began = file_clock_ns();
  Touched touched = drain_events();
  const bool is_same_policy = std::exchange(policy_, policy) == policy;
  const bool trusts_events = std::exchange(trusts_events_, false);
  touched.wholly = touched.wholly || look == Look::AtEverything || !is_same_policy || !trusts_events;
  progress_ = &progress;
  lacks_changes_ = false;
  bases_.reset();
  for (CloneCopier* copier : {&to_clone_, &to_layer_}) copier->renew_budget();
  Directory top{Walk::to(*policy, project_), nullptr, 0, OpenDirectory(root_)};
  top.held.emplace(layer_.place().upper());
  top.real = open_directory(project_);
  if (!top.copy || !*top.held || !top.real) fail_errno("cannot bring the clone of the project up to date");
  visit(top, touched);
  manifest_.save(began);
  trusts_events_ = has_room_to_watch_;
  return std::exchange(round_, {});
}

ProjectClone::Round ProjectClone::close(const PolicyPtr& policy, Progress& progress) {
  Round round = sync(policy, Look::AtEverything, progress);
  if (lacks_changes_) return round;
  check(unlink(manifest_file_.c_str()), "cannot remove the clone of the project");
  remove_tree(directory_);
  return round;
}

void ProjectClone::visit(Directory& directory, const Touched& touched) {
  const std::string& path = directory.walk.path();
  const std::string relative = path.substr(project_.size());
  const std::array<std::pair<int, std::string>, 3> trees{{{directory.copy.get(), root_ + relative},
                                                          {directory.held_fd(), layer_.upper_of(path)},
                                                          {directory.real.get(), path}}};
  bool wholly = touched.wholly;
  for (const auto& [fd, place] : trees) {
    if (fd < 0 || !has_room_to_watch_) continue;
    const auto added = watcher_.add(fd, place, relative.empty() ? Watcher::Extent::Tree : Watcher::Extent::Alone);
    has_room_to_watch_ = added != Watcher::Added::NoRoom;
    // The guard needs its watches more.
    if (!has_room_to_watch_) watcher_.clear();
    wholly = wholly || added != Watcher::Added::Known;
  }
  if (!wholly) {
    for (const auto& [name, below] : touched.below) settle(directory, name, below);
    return;
  }
  Variables names;
  for (const auto& [fd, place] : trees) {
    for (auto& entry : fd < 0 ? std::vector<DirectoryEntry>{} : list_directory(fd))
      names.try_emplace(key(entry.name), entry.name);
  }
  for (const auto& name : manifest_.names_in(key(relative))) names.try_emplace(name, name);
  for (const auto& [folded, name] : names) settle(directory, name, {true});
}

void ProjectClone::settle(Directory& parent, const std::string& name, const Touched& touched) {
  const std::string path = join_path(parent.walk.path(), name);
  const std::string relative = path.substr(project_.size());
  // A copy of a lock would outlast the git that holds it.
  if (name == kDraftName || is_git_lock(path)) return;
  progress_->count();
  bool is_the_agents = true;
  try {
    Name at{parent, name, path, relative, key(relative)};
    const CloneManifest::Entry known = manifest_.at(at.key);
    if (version_of(at.copy) != known.copy) take(at);
    const bool stays_directory = S_ISDIR(at.copy.st_mode) && S_ISDIR(at.source().st_mode);
    const bool is_as_known = is_directory_version(known.copy) && stays_directory;
    if (S_ISDIR(at.copy.st_mode)) descend(at, is_as_known ? touched : Touched{true});
    is_the_agents = false;
    if (at.source_version() != manifest_.at(at.key).source) provide(at);
  } catch (const Error& error) {
    troubled_.insert(relative);
    lacks_changes_ = lacks_changes_ || is_the_agents;
    if (error.code == ENOENT || error.code == EBUSY) return;
    if (round_.problems.size() < kMostProblems && told_of_.insert(relative).second)
      round_.problems.push_back(
          fmt::format("{} {}: {}", escape_controls(relative.substr(1)),
                      is_the_agents ? "has changed in the clone of the project, and cannot be held for review"
                                    : "is left out of the clone of the project",
                      error.what()));
  }
}

void ProjectClone::descend(Name& at, const Touched& touched) {
  if (!touched.wholly && touched.below.empty()) return;
  if (at.parent.depth == kDeepestCloned) fail("it is nested too deeply");
  Directory directory{at.parent.walk.into(at.name, FileType::Directory), &at, at.parent.depth + 1,
                      OpenDirectory(root_ + at.relative)};
  if (!directory.copy) fail_errno("it cannot be opened");
  if (S_ISDIR(at.held.st_mode) && !directory.held.emplace(layer_.upper_of(at.path))) fail_errno("it cannot be opened");
  if (S_ISDIR(at.real.st_mode) && (directory.held ? !is_opaque(directory.held_fd()) : at.held.st_mode == 0)) {
    directory.real = Fd(openat(at.parent.real.get(), at.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!directory.real && errno != EACCES) fail_errno("it cannot be opened");
  }
  visit(directory, touched);
}

int64_t ProjectClone::held_since(const std::string& path) {
  if (!bases_) bases_ = layer_.load_bases();
  return covered_since(layer_, *bases_, path);
}

/// `apply` deletes no file that has changed since the time that this returns.
int64_t ProjectClone::seen_until(const std::string& directory) {
  int64_t until = manifest_.complete_as_of();
  for (const auto& entry : list_directory(open_directory(directory).get())) {
    const std::string path = join_path(directory, entry.name);
    const struct stat real = examine(path);
    const struct stat held = examine(layer_.upper_of(path));
    const bool is_covered =
        held.st_mode != 0 && (!S_ISDIR(held.st_mode) || is_opaque(OpenDirectory(layer_.upper_of(path), 0500).get()));
    if (is_covered && S_ISDIR(real.st_mode)) {
      until = std::min(until, held_since(path));
    } else if (S_ISDIR(real.st_mode)) {
      until = components(path).size() < 2 * kDeepestCloned ? std::min(until, seen_until(path)) : 0;
    } else if (!is_covered && !is_git_index(path) &&
               manifest_.at(key(path.substr(project_.size()))).source != version_of(real) &&
               Walk::to(*policy_, path, Via::Command, entry.type).view() != View::Hidden) {
      until = std::min(until, change_time_ns(real) - 1);
    }
  }
  return until;
}

void ProjectClone::note_base(const Name& at) {
  const bool removes_directory =
      S_ISDIR(at.real.st_mode) && !S_ISDIR(at.copy.st_mode) && (at.held.st_mode == 0 || S_ISDIR(at.held.st_mode));
  if (at.held.st_mode != 0 && !removes_directory) return;
  int64_t since = removes_directory ? seen_until(at.path) : manifest_.complete_as_of();
  if (at.held.st_mode != 0) since = std::min(since, held_since(at.path));
  const auto is_as_seen = [&] {
    const Name now{at.parent, at.name, at.path, at.relative, at.key};
    return now.source_version() == manifest_.at(at.key).source &&
           (now.source().st_mode == 0) == (now.real.st_mode == 0);
  };
  const std::string stamp = is_as_seen() ? layer_.observe(at.path, INT64_MAX).stamp : kChangedMeanwhile;
  layer_.save_bases({{at.path, {since, is_as_seen() ? stamp : kChangedMeanwhile}}}, {at.path});
}

void ProjectClone::take(Name& at) {
  Directory& parent = at.parent;
  if (!parent.held) {
    take(*parent.self);
    if (!parent.held.emplace(layer_.upper_of(parent.walk.path()))) fail_errno("it cannot be copied");
  }
  const int held = parent.held_fd();
  note_base(at);
  if (S_ISDIR(at.copy.st_mode)) {
    const bool replaces = at.held.st_mode != 0 && !S_ISDIR(at.held.st_mode);
    if (replaces && !put_opaque_directory(held, at.name, 0700)) fail_errno("it cannot be copied");
    put_directory(layer_.upper_of(at.path), at.copy.st_mode);
  } else if (version_of(at.copy) == kNoVersion) {
    remove_tree(held, at.name);
    if (at.real.st_mode != 0 && !make_whiteout(held, at.name)) fail_errno("its deletion cannot be noted");
  } else {
    to_layer_.copy({parent.copy.get(), at.name}, at.copy, {held, at.name}, [&] {
      if (S_ISDIR(at.held.st_mode)) remove_tree(held, at.name);
    });
  }
  at.held = examine(held, at.name);
  manifest_.set(at.key, {version_of(at.copy), version_of(at.held)});
  round_.took_changes = true;
}

void ProjectClone::provide(Name& at) {
  const int directory = at.parent.copy.get();
  const std::string copy = root_ + at.relative;
  const Version version = at.source_version();
  const struct stat source = at.source();
  const auto require_untouched = [&] {
    if (version_of(examine(directory, at.name)) != version_of(at.copy))
      throw Error("a job has changed it", kExitNotConfined, EBUSY);
  };
  const bool was_directory = S_ISDIR(at.copy.st_mode);
  if (at.copy.st_mode != 0 && (source.st_mode == 0 || was_directory != S_ISDIR(source.st_mode))) {
    require_untouched();
    if (!remove_file(copy)) throw Error("a job has files in it", kExitNotConfined, EBUSY);
    at.copy = {};
    manifest_.set(at.key, {});
  }
  if (S_ISDIR(source.st_mode)) {
    put_directory(copy, source.st_mode);
    at.copy = source;
    manifest_.set(at.key, {version, version});
    if (!was_directory) descend(at, {true});
  } else if (source.st_mode != 0) {
    const bool is_held = at.held.st_mode != 0;
    const FileIn from{is_held ? at.parent.held_fd() : at.parent.real.get(), at.name, !is_held};
    // After an `apply`, a job may still have the file open.
    const bool is_same = at.copy.st_mode == source.st_mode && at.copy.st_size == source.st_size &&
                         S_ISREG(source.st_mode) && same_content(copy, is_held ? layer_.upper_of(at.path) : at.path);
    const struct stat made =
        is_same ? CloneCopier::copy_times(source, {directory, at.name}, require_untouched)
                : to_clone_.copy(from, is_held ? at.held : at.real, {directory, at.name}, require_untouched);
    manifest_.set(at.key,
                  {made.st_mode == 0 ? kUnknownVersion : version_of(made), is_held ? version_of(at.held) : version});
  } else {
    manifest_.set(at.key, {});
  }
}

}  // namespace cordon
