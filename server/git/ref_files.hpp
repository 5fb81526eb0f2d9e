#pragma once

// A repository's references as they lie on disk, where the agent may have written any of them.

#include "git/refs.hpp"

namespace cordon {

/// Where a reference is both in reftables and in a file, the second has a remark after its name. This takes it off.
std::string stored_name(const std::string& ref);
/// Whether this is where a merge or a rebase has put changes aside.
bool is_autostash(const std::string& ref);
/// Whether this is the stash that a plain `git commit` applies by itself.
bool is_applied_by_commit(const std::string& ref);

/// The files that store a repository's references, without their logs. Throws if they are too many or too large.
GitFiles read_ref_files(const std::string& common_directory);
/// For each reference that names an object, its id. HEAD is among them, with the id of its branch. One that
/// points to something other than a reference has that text for an id. Throws if their storage is damaged.
Variables ids_of_refs(const GitFiles& files);
/// Those that a commit applies, unless they are in reftables. It works whatever state the other references are in.
Variables ids_of_merge_stashes(const std::string& common_directory);

/// Deletes one of those from `packed-refs`, where git never puts it, and from reftables if it has this id there. False
/// if it was not there, or could not be deleted. It waits for git's locks until `until_ms`.
bool drop_listed_stash(const std::string& common_directory, const std::string& ref, const std::string& id,
                       int64_t until_ms);

}  // namespace cordon
