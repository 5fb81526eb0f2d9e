#pragma once

// git's pack files and their indexes.

#include "git/libgit.hpp"
#include "os/rewrite.hpp"
#include "os/text.hpp"

namespace cordon {

/// Whether it is a pack or its index, going by the path. git names these by their content, and never changes one.
bool is_git_pack(std::string_view directory, std::string_view name);
/// Passes a pack or its index on. False if it is missing, or does not end with the hash of the rest.
bool pour_git_pack(const std::string& file, const Sink& sink);
/// Whether the object is in this directory of objects, loose or packed. It reads only the indexes.
bool has_git_object(const std::string& objects, const std::string& raw_id);

/// For SHA-1 only. It passes over the packs that libgit2 cannot open.
GitHandle<git_odb> open_git_packs(const Strings& indexes);
git_oid git_id_from(std::string_view raw);

}  // namespace cordon
