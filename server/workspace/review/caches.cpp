#include "workspace/review/caches.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/overlay.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

std::string shelf_for(const std::string& state, const std::string& project, const std::string& cache) {
  return fmt::format("{}/caches/{}/{}", state, project_key(project), join(components(cache), "+"));
}

}  // namespace

bool is_cache(const std::string& path, const std::string& home) {
  if (!within(path, home) || path == home) return false;
  const auto holds_it = [relative = path.substr(home.size() + 1)](const std::string& each) {
    return within(relative, each);
  };
  return std::any_of(toolchains().caches.begin(), toolchains().caches.end(), holds_it) ||
         std::any_of(toolchains().traces.begin(), toolchains().traces.end(), holds_it);
}

bool leads_to_cache(const std::string& path, const std::string& home) {
  const auto is_below = [&](const std::string& each) { return join_path(home, each).starts_with(path + "/"); };
  return std::any_of(toolchains().caches.begin(), toolchains().caches.end(), is_below) ||
         std::any_of(toolchains().traces.begin(), toolchains().traces.end(), is_below);
}

void take_caches(const Layer& home, const std::string& state, const std::string& project) {
  for (const auto& cache : toolchains().caches) {
    const std::string shelf = shelf_for(state, project, cache);
    const std::string path = join_path(home.root(), cache);
    const auto is_in_the_way = [](const std::string& real) {
      return examine(real).st_mode != 0 && !S_ISDIR(examine(real).st_mode);
    };
    if (!exists(shelf) || exists(home.upper_of(path))) continue;
    std::string at = home.root();
    bool clear = !is_in_the_way(path);
    for (const auto& name : components(parent_of("/" + cache))) {
      at = join_path(at, name);
      // A directory in the layer would take the place of the user's symlink.
      clear = clear && !is_in_the_way(at) && !is_in_the_way(home.upper_of(at));
      if (clear && !exists(home.upper_of(at)))
        put_directory(home.upper_of(at), exists(at) ? examine(at).st_mode : 0755);
    }
    if (clear) renameat(AT_FDCWD, shelf.c_str(), open_directory(home.upper_of(at)).get(), name_of(path).c_str());
  }
}

void hand_on_caches(const Layer& home, const std::string& state, const std::string& project) {
  for (const auto& cache : toolchains().caches) {
    const std::string own = home.upper_of(join_path(home.root(), cache));
    if (!S_ISDIR(examine(own).st_mode)) continue;
    const std::string shelf = shelf_for(state, project, cache);
    make_directories(parent_of(shelf));
    // Another session's is there if the two ran side by side. The later one wins.
    const std::string older = home.place().directory + "/older-cache";
    rename(shelf.c_str(), older.c_str());
    renameat(open_directory(parent_of(own)).get(), name_of(own).c_str(), AT_FDCWD, shelf.c_str());
    remove_tree(older);
  }
}

PrivateCaches::PrivateCaches(const std::string& state, const std::string& project) {
  // Beside the state, in which commands can write nothing.
  const std::string parent = fmt::format("{}-caches/{}", state, project_key(project));
  make_directories(parent);
  for (int slot = 1; !claim; ++slot) {
    directory = fmt::format("{}/{}", parent, slot);
    claim = lock_file(directory + ".lock", Lock::IfFree);
  }
  make_directories(directory);
}

void PrivateCaches::link_settings(const std::string& home) const {
  for (const auto& [name, in_home] : toolchains().cache_links) {
    const std::string link = join_path(directory, name);
    const std::string target = join_path(home, in_home);
    const mode_t mode = examine(link).st_mode;
    if ((mode == 0 || S_ISLNK(mode)) && exists(target)) put_file(link, S_IFLNK, target);
  }
}

}  // namespace cordon
