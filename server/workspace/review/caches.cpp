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

namespace cordon {
namespace {

const Strings& package_caches() {
  static const Strings kCaches = split(
      ".cache .npm .node-gyp .yarn/berry .bun/install/cache .local/share/pnpm/store .pnpm-store .cargo/registry "
      ".cargo/git .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .gradle/native .ivy2/cache go/pkg .ccache "
      ".nuget/packages .conda/pkgs .bundle/cache .gem/specs .local/share/gem/specs .pub-cache .hex/packages",
      ' ');
  return kCaches;
}

std::string shelf_for(const std::string& state, const std::string& project, const std::string& cache) {
  return fmt::format("{}/caches/{}/{}", state, project_key(project), join(components(cache), "+"));
}

}  // namespace

bool is_cache(const std::string& path, const std::string& home) {
  static const Strings kTraces = split(
      ".cargo/.global-cache .cargo/.package-cache .cargo/.package-cache-mutate .gradle/daemon .gradle/.tmp "
      ".gradle/notifications .gradle/workers .rustup/tmp .local/state/pnpm .config/configstore .config/go/telemetry "
      ".config/chromium .config/google-chrome .pki .local/share/pki .java .lesshst .local/state/lesshst .wget-hsts "
      ".viminfo .bash_history .zsh_history .python_history .node_repl_history .sqlite_history",
      ' ');
  if (!within(path, home) || path == home) return false;
  const auto holds_it = [relative = path.substr(home.size() + 1)](const std::string& each) {
    return within(relative, each);
  };
  return std::any_of(package_caches().begin(), package_caches().end(), holds_it) ||
         std::any_of(kTraces.begin(), kTraces.end(), holds_it);
}

void take_caches(const Layer& home, const std::string& state, const std::string& project) {
  for (const auto& cache : package_caches()) {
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
  for (const auto& cache : package_caches()) {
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

PrivateCaches::PrivateCaches(const std::string& state, const std::string& project, const std::string& home) {
  // Beside the state, which commands cannot see.
  const std::string parent = fmt::format("{}-caches/{}", state, project_key(project));
  make_directories(parent);
  for (int slot = 1; !claim; ++slot) {
    directory = fmt::format("{}/{}", parent, slot);
    claim = lock_file(directory + ".lock", Lock::IfFree);
  }
  // These two keep their settings beside their caches.
  for (const std::string file : {"cargo/config.toml", "cargo/config", "gradle/init.d"}) {
    const std::string real = fmt::format("{}/.{}", home, file);
    if (exists(real) && !exists(join_path(directory, file)))
      put_file(join_path(directory, file), S_IFLNK, [&](const Sink& sink) { sink(real); });
  }
  make_directories(directory);
}

std::map<std::string, std::string> cache_variables(const std::string& directory) {
  std::map<std::string, std::string> variables{{"XDG_CACHE_HOME", "cache"},
                                               {"npm_config_cache", "npm"},
                                               {"npm_config_devdir", "node-gyp"},
                                               {"PNPM_HOME", "pnpm"},
                                               {"YARN_CACHE_FOLDER", "yarn"},
                                               {"YARN_GLOBAL_FOLDER", "yarn-global"},
                                               {"BUN_INSTALL_CACHE_DIR", "bun"},
                                               {"PIP_CACHE_DIR", "pip"},
                                               {"UV_CACHE_DIR", "uv"},
                                               {"CARGO_HOME", "cargo"},
                                               {"GOCACHE", "go-build"},
                                               {"GOMODCACHE", "go-mod"},
                                               {"GRADLE_USER_HOME", "gradle"},
                                               {"CCACHE_DIR", "ccache"},
                                               {"CLANG_MODULE_CACHE_PATH", "clang"}};
  for (auto& [name, value] : variables) value = join_path(directory, value);
  variables["MAVEN_OPTS"] = "-Dmaven.repo.local=" + join_path(directory, "maven");
  return variables;
}

}  // namespace cordon
