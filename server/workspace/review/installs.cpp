#include "workspace/review/installs.hpp"

#include <cstdio>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/overlay.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

std::string offers_of(const SessionDir& session, const std::string& project) {
  return fmt::format("{}/caches/{}/installs", session.state(), project_key(project));
}

/// Deletions stay where they are, and so does a file that the human has changed since. Returns whether anything moved.
bool move_installed(const Layer& from, const Layer& to, const std::string& path, int depth = 0) {
  constexpr int kDeepest = 32;
  const struct stat own = examine(from.upper_of(path));
  const struct stat real = examine(path);
  if (S_ISDIR(own.st_mode) && (S_ISDIR(real.st_mode) || S_ISDIR(examine(to.upper_of(path)).st_mode))) {
    const Fd directory = open_directory(from.upper_of(path));
    if (depth == kDeepest || (real.st_mode != 0 && is_opaque(directory.get()))) return false;
    bool moved = false;
    for (const auto& entry : list_directory(directory.get()))
      moved = move_installed(from, to, join_path(path, entry.name), depth + 1) || moved;
    return moved;
  }
  const bool is_outdated = real.st_mode != 0 && (!S_ISREG(own.st_mode) || !S_ISREG(real.st_mode) ||
                                                 change_time_ns(real) >= covered_since(from, from.load_bases(), path));
  if (own.st_mode == 0 || is_whiteout(own) || is_outdated || examine(to.upper_of(path)).st_mode != 0 ||
      !to.make_way_to(path))
    return false;
  const std::string name = name_of(path);
  const OpenDirectory source(from.upper_of(parent_of(path)));
  if (renameat(source.get(), name.c_str(), OpenDirectory(to.upper_of(parent_of(path))).get(), name.c_str()) != 0)
    return false;
  // An empty directory would be left as a change of its own.
  for (std::string above = parent_of(path);
       above != from.root() && !exists(above) && remove_file(from.upper_of(above));)
    above = parent_of(above);
  return true;
}

}  // namespace

bool is_install(const std::string& path, const std::string& home) {
  return std::any_of(toolchains().installs.begin(), toolchains().installs.end(),
                     [&](const std::string& each) { return within(path, join_path(home, each)); });
}

bool leads_to_install(const std::string& path, const std::string& home) {
  return std::any_of(toolchains().installs.begin(), toolchains().installs.end(),
                     [&](const std::string& each) { return within(join_path(home, each), path); });
}

void offer_installs(const SessionDir& session, const std::string& project) {
  make_directories(offers_of(session, project));
  replace_file(join_path(offers_of(session, project), session.id()), "");
}

bool take_installs(const Layer& home, const SessionDir& session, const std::string& project) {
  bool moved = false;
  for (const auto& id : list_names(offers_of(session, project))) {
    if (id == session.id() || !is_session_id(id)) continue;
    const SessionDir other(session.state(), id);
    const auto record = other.exists() ? other.load_if_sound() : std::nullopt;
    // The lock keeps it from being resumed meanwhile.
    const Fd idle = record ? lock_file(other.file("supervisor.lock"), Lock::IfFree) : Fd();
    if (record && (!idle || other.is_live(*record))) continue;
    for (const Layer& layer : record ? Layer::all(other) : std::vector<Layer>{}) {
      if (layer.root() != home.root() || !layer.place().lent.empty()) continue;
      for (const auto& each : toolchains().installs)
        moved = move_installed(layer, home, join_path(home.root(), each)) || moved;
    }
    if (moved) offer_installs(session, project);
    unlink(join_path(offers_of(session, project), id).c_str());
  }
  return moved;
}

}  // namespace cordon
