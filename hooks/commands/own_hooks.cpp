#include "hooks/commands/own_hooks.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

std::string shelf_of(const BrokerPaths& paths) { return paths.temp + "/tmp/.cordon-hooks"; }

}  // namespace

OwnHooks::OwnHooks(const BrokerPaths& paths, const std::string& repository)
    : real_(repository + "/hooks"),
      directory_(fmt::format("{}/{:016x}/hooks", shelf_of(paths), name_hash(repository))) {}

bool OwnHooks::any(const BrokerPaths& paths) { return exists(shelf_of(paths)); }

bool OwnHooks::exist() const { return exists(directory_); }

void OwnHooks::follow_real() const {
  const std::string stamps = parent_of(directory_) + "/stamps";
  for (const auto& path : {directory_, stamps}) make_directories(path);
  for (const auto& name : list_names(stamps)) {
    if (exists(join_path(real_, name))) continue;
    for (const auto& path : {directory_, stamps}) remove_tree(join_path(path, name));
  }
  for (const auto& name : list_names(real_)) {
    const std::string real = join_path(real_, name);
    const std::string own = join_path(directory_, name);
    const std::string stamp = file_stamp(real);
    if (name.ends_with(".sample") || read_file(join_path(stamps, name)) == stamp) continue;
    remove_tree(own);
    // An installer has to be able to replace a plain file. A symlink may be found relative to its place.
    if (const auto text = read_untrusted(real, kMaxDocument)) {
      replace_file(own, *text, examine(real).st_mode & 0777);
    } else {
      check(symlink(real.c_str(), own.c_str()), "cannot create {}", own);
    }
    replace_file(join_path(stamps, name), stamp);
  }
}

void OwnHooks::install_husky(const std::string& scripts) const {
  follow_real();
  for (const auto& name : list_names(scripts)) {
    if (file_type(join_path(scripts, name)) == FileType::Directory) continue;
    replace_file(
        join_path(directory_, name),
        fmt::format("#!/bin/sh\n[ \"${{HUSKY-}}\" = 0 ] || PATH=node_modules/.bin:$PATH exec sh -e {} \"$@\"\n",
                    shell_quote(join_path(scripts, name))),
        0700);
  }
}

}  // namespace cordon
