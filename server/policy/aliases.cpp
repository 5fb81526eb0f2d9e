#include "policy/aliases.hpp"

#include "os/path.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

std::string rebased(const std::string& path, const std::string& from, const std::string& to) {
  return normalize(to + "/" + path.substr(from.size()));
}

/// A mount covers those that came before it at or below its place.
const Mount* mount_that_shows(const MountTable& mounts, const std::string& path) {
  const Mount* found = nullptr;
  for (const Mount& mount : mounts) {
    if (within(path, mount.place) && (found == nullptr || mount.place.size() >= found->place.size())) found = &mount;
  }
  return found;
}

}  // namespace

std::vector<Alias> moves_by_variables(const Variables& environment, const std::string& home,
                                      const std::string& project) {
  std::vector<Alias> moves;
  for (const auto& [name, value] : environment) {
    const auto usual = toolchains().moved_by.find(lower(name));
    if (usual == toolchains().moved_by.end()) continue;
    // Some give the credential itself in the place of its path.
    if (value.find_first_of("{\n\"") != kNone) continue;
    const Strings files = split(usual->second, ' ');
    // KUBECONFIG is a list.
    for (const auto& each : split(value, ':')) {
      for (const auto& file : files) {
        const std::string place = normalize(absolute(each, project, home));
        const Alias move{absolute(file, "/", home), files.size() == 1 ? place : join_path(place, name_of(file))};
        if (move.from != move.to) add_once(moves, move);
      }
    }
  }
  return moves;
}

Strings moved_paths(const std::vector<Alias>& moves, const std::string& path) {
  Strings paths;
  for (const Alias& move : moves) {
    if (within(path, move.from)) add_once(paths, rebased(path, move.from, move.to));
  }
  return paths;
}

std::vector<Alias> aliases_by_mounts(const MountTable& mounts, const std::string& path) {
  const Mount* own = mount_that_shows(mounts, path);
  std::vector<Alias> aliases;
  if (own == nullptr) return aliases;
  const std::string inside = rebased(path, own->place, own->root);
  for (const Mount& other : mounts) {
    if (&other == own || other.device != own->device) continue;
    if (within(inside, other.root)) {
      aliases.push_back({path, rebased(inside, other.root, other.place)});
    } else if (within(other.root, inside)) {
      aliases.push_back({rebased(other.root, inside, path), other.place});
    } else {
      continue;
    }
    const Alias& last = aliases.back();
    if (last.from == last.to || mount_that_shows(mounts, last.to) != &other) aliases.pop_back();
  }
  return aliases;
}

std::string gpg_home_of(const std::vector<Alias>& moves, const std::string& home) {
  const Strings moved = moved_paths(moves, home + "/.gnupg");
  return moved.empty() ? home + "/.gnupg" : moved.back();
}

}  // namespace cordon
