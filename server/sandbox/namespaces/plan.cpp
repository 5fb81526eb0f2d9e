#include "sandbox/namespaces/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/path.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

using Kind = MountStep::Kind;

/// A repository in the project takes about five.
constexpr size_t kMostMounts = 10'000;

class MountPlanner {
 public:
  MountPlanner(const Policy& policy, const Survey& survey, const Layout& layout)
      : policy_(policy), survey_(survey), layout_(layout) {}

  std::vector<MountStep> plan() {
    for (const auto& [path, type] : survey_.files) {
      if (type == FileType::Symlink) {
        add_symlink(path);
      } else {
        add_file(path, type);
      }
    }
    for (const auto& path : survey_.stale_files) {
      const Region around = region_around(path);
      if (around.in_layer && !regions_.contains(path))
        add({.kind = Kind::ReadOnly, .path = path, .source = path, .directory = false}, around);
    }
    add_sockets();
    for (const auto& [path, name] : survey_.replaced_files) {
      // resolv.conf is often a link into /run, which is hidden.
      const Region around = region_around(path);
      if (regions_.contains(path) || (around.view == View::Hidden && !within(path, "/run") && !within(path, "/mnt")))
        continue;
      add({.kind = Kind::ReadOnly, .path = path, .source = join_path(layout_.temp, name), .directory = false}, around);
    }
    std::vector<MountStep> all;
    for (auto pin = pins_.rbegin(); pin != pins_.rend(); ++pin) all.push_back({Kind::Pin, pin->first, "", pin->second});
    all.insert(all.end(), steps_.begin(), steps_.end());
    require_affordable(all.size(), kMostMounts, survey_, policy_);
    return all;
  }

 private:
  struct Region {
    View view = View::ReadOnly;
    size_t step = SIZE_MAX;  ///< The root has no step, and neither have /dev and /proc, which the session provides.
    bool in_layer = false;
  };

  Region region_around(std::string path) const {
    while (path != "/") {
      path = parent_of(path);
      if (const auto found = regions_.find(path); found != regions_.end()) return found->second;
    }
    return {};
  }

  static bool is_provided(const Region& region) { return region.view == View::Private && region.step == SIZE_MAX; }

  void add(MountStep step, const Region& around) {
    // In a layer the name may have been deleted, and could come back uncovered.
    step.create = around.view == View::Hidden || around.view == View::Private || around.view == View::Layered;
    if (around.view == View::Hidden) steps_[around.step].kind = Kind::Skeleton;
    steps_.push_back(std::move(step));
  }

  // A read-only bind does not stop its parent from being renamed; a mount point does.
  void pin_ancestors(const std::string& path) {
    for (const auto& ancestor : movable_ancestors(policy_, path)) pins_[ancestor] = true;
  }

  void add_symlink(const std::string& path) {
    const Region around = region_around(path);
    const auto link =
        std::find_if(policy_.links.begin(), policy_.links.end(), [&](const Link& each) { return each.path == path; });
    if (around.view == View::Writable) {
      pins_[path] = false;
      pin_ancestors(path);
    } else if (around.view != View::ReadOnly && !around.in_layer && !is_provided(around) &&
               link != policy_.links.end()) {
      // So that a project or a toolchain still opens under the name that the user knows it by.
      add({.kind = Kind::Symlink, .path = path, .source = link->target, .directory = false}, around);
    }
  }

  void add_file(const std::string& path, FileType type) {
    const bool directory = type == FileType::Directory;
    const Region around = region_around(path);
    const Walk walk = Walk::to(policy_, path, Via::Command, type);
    const View view = walk.view();
    const FileRule* layer = directory || view == View::Layered ? walk.layer() : nullptr;
    const bool starts_layer = layer != nullptr && layer->path == path;
    const bool overlay =
        layout_.overlay_home && path == policy_.home && path != "/" && view == View::ReadOnly && !starts_layer;
    if (view == around.view && !overlay && !starts_layer && !survey_.redacted_files.contains(path)) return;
    if (view == View::Private && walk.rights().read->locked) {
      regions_[path] = {view};
      return;
    }
    MountStep step{Kind::Writable, path, path, directory};
    if (view == View::Hidden) {
      step = {Kind::Hide, path, "", directory};
    } else if (view == View::ReadOnly) {
      step.kind = overlay ? Kind::Overlay : Kind::ReadOnly;
      // `git clean -d` and `git stash -u` would try to remove an empty directory, and fail.
      if (survey_.empty_placeholders.contains(path)) step.source = kIgnoredDirectory;
    } else if (view == View::Private) {
      step.source = join_path(layout_.temp, path.ends_with("/var/tmp") ? "var-tmp" : "tmp");
    }
    if (layer != nullptr) step.source = layout_.layers.at(layer->path) + path.substr(layer->path.size());
    if (const auto copy = survey_.redacted_files.find(path); copy != survey_.redacted_files.end())
      step = {.kind = Kind::ReadOnly, .path = path, .source = copy->second, .directory = false};
    if (around.view == View::Writable) pin_ancestors(path);
    add(std::move(step), around);
    regions_[path] = {view, steps_.size() - 1, layer != nullptr};
  }

  // A read-only mount does not stop connect().
  void add_sockets() {
    const Strings allowed = reachable_sockets(policy_, survey_);
    for (const auto& path : survey_.host_sockets) {
      const Region around = region_around(path);
      // Through an overlay no socket can be connected to.
      const bool visible = (around.view == View::ReadOnly || around.view == View::Writable) && !around.in_layer;
      if (!visible || std::count(allowed.begin(), allowed.end(), path) > 0) continue;
      if (around.view == View::Writable) pin_ancestors(path);
      add({.kind = Kind::Hide, .path = path, .source = "", .directory = false}, around);
    }
    for (const auto& path : allowed) {
      if (!is_provided(region_around(path)))
        add({.kind = Kind::Writable, .path = path, .source = path, .directory = false}, region_around(path));
    }
  }

  const Policy& policy_;
  const Survey& survey_;
  const Layout& layout_;
  std::map<std::string, Region> regions_;
  std::map<std::string, bool> pins_;  ///< For each path, whether it is a directory.
  std::vector<MountStep> steps_;
};

}  // namespace

NamespacePlan plan_namespaces(const Policy& policy, const Survey& survey, const Layout& layout) {
  NamespacePlan plan;
  for (const auto& [root, view] : layout.layers) plan.layer_views.push_back(view);
  plan.mounts = MountPlanner(policy, survey, layout).plan();
  // A mount costs every call time, and /etc/shadow needs none unless the user is root.
  std::erase_if(plan.mounts, [&](const MountStep& step) {
    return step.kind == Kind::Hide && !step.create && survey.forbidden_files.contains(step.path) &&
           Walk::to(policy, parent_of(step.path)).view() == View::ReadOnly;
  });
  for (const auto& [path, type] : layout.gpus) {
    if (!policy.features.contains(Feature::Gpu))
      plan.mounts.push_back({Kind::Hide, path, "", type == FileType::Directory});
  }
  plan.landlock = {.abi = helps_mounts(layout.landlock_abi) ? layout.landlock_abi : 0,
                   .paths = {{"/dev", Reach::Write}, {"/proc", Reach::Write}}};
  for (const MountStep& step : plan.mounts) {
    if (step.kind == Kind::Writable) plan.landlock.paths.push_back({step.path, Reach::Write});
  }
  plan.filter.options = {.namespaces = true,
                         .landlock_abi = layout.landlock_abi,
                         .profiling = policy.features.contains(Feature::Profiling),
                         .nested_sandboxes = policy.features.contains(Feature::NestedSandboxes)};
  plan.host_processes = policy.features.contains(Feature::HostProcesses);
  return plan;
}

std::set<std::string> pinned_names(const std::vector<MountStep>& steps) {
  std::set<std::string> names;
  for (const MountStep& step : steps) {
    if (step.kind == Kind::Pin) names.insert(step.path);
  }
  return names;
}

Strings places_of_mounts(const std::vector<MountStep>& steps, const Variables& uppers) {
  std::vector<std::pair<std::string, std::string>> kept_elsewhere(uppers.begin(), uppers.end());
  Strings places;
  for (const MountStep& step : steps) {
    places.push_back(step.path);
    for (const auto& [top, place] : kept_elsewhere) {
      if (within(step.path, top)) places.push_back(place + step.path.substr(top.size()));
    }
    if (step.source.empty() || step.source == step.path || step.kind == Kind::Symlink) continue;
    places.push_back(step.source);
    if (step.directory) kept_elsewhere.emplace_back(step.path, step.source);
  }
  return places;
}

bool has_disk_to_unmount(const MountTable& mounts, const std::string& home) {
  std::set<std::string> staying;
  for (const Mount& mount : mounts) {
    const bool is_systems = within_any(mount.place, {"/proc", "/sys", "/dev", "/run", "/etc", "/boot", "/efi"}) ||
                            is_one_of(mount.place, {"/tmp", "/usr", "/var", "/var/log", "/var/tmp"});
    if (mount.read_only || within(home, mount.place) || (is_systems && !within(mount.place, "/run/media")))
      staying.insert(mount.device);
  }
  return std::any_of(mounts.begin(), mounts.end(), [&](const Mount& each) { return !staying.contains(each.device); });
}

}  // namespace cordon
