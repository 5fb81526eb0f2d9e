#pragma once

// The references of one git directory, whichever way they are stored: in files of their own, in `packed-refs`, or in
// reftables. These functions only turn bytes into references and back.

#include <map>
#include <string>

#include "os/text.hpp"

namespace cordon {

constexpr const char* kPackedRefs = "packed-refs";

struct GitRef {
  std::string value = {};   ///< An id in hexadecimal, or "ref: " and a name. It is empty if there is only a log.
  Strings log = {};         ///< Oldest first, as the lines of a file in `logs`.
  std::string peeled = {};  ///< What an annotated tag leads to, where that is stored.
};

/// The key is a whole name, such as "HEAD" or "refs/heads/main".
using GitRefs = std::map<std::string, GitRef>;
/// The key is a path that starts at the git directory.
using GitFiles = std::map<std::string, std::string>;

/// Whether such a file stores references or their logs.
bool stores_git_refs(std::string_view path);
/// Throws if a reftable is damaged.
GitRefs parse_git_refs(const GitFiles& files);
/// Changes as little of `files` as it takes for them to hold exactly `wanted`.
GitFiles store_git_refs(const GitRefs& wanted, GitFiles files);
/// The id that a log's line leads to, and the one that it leads from.
std::string new_id_in_log(const std::string& line);
std::string old_id_in_log(const std::string& line);

}  // namespace cordon
