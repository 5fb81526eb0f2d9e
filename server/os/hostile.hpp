#pragma once

// Files in places that the agent can write. Nothing here follows a symlink or waits on a FIFO, whatever a running job
// does meanwhile.

#include <sys/stat.h>

#include <optional>
#include <string>

#include "os/fd.hpp"

namespace cordon {

/// A file has this name while it is being written. It is always the same, so that a second try clears up after the
/// first.
constexpr const char* kDraftName = ".cordon-draft";

/// Opens a directory for listing and for the *at calls. Invalid, with errno set, on failure.
Fd open_directory(const std::string& path);
/// The content of a regular file of at most `limit` bytes, else nothing.
std::optional<std::string> read_untrusted(const std::string& path, size_t limit);

/// All zero if there is no such file, or a symlink in its path.
struct stat examine(const std::string& path);
struct stat examine(int directory, const std::string& name);
/// A regular file, for reading. Invalid for anything else.
Fd open_regular(int directory, const std::string& name);
/// The same, but its owner's access is lent back for that moment if its mode has none.
Fd open_despite_mode(int directory, const std::string& name);
/// Empty if it is no symlink.
std::string link_target(int directory, const std::string& name);
/// Whether any process has that regular file open for writing. False where the system does not say.
bool has_a_writer(int directory, const std::string& name);
bool has_a_writer(const std::string& path);
/// The room on the disk that the names in a directory take, with all below them.
int64_t bytes_below(int directory);

/// Best effort.
void remove_tree(int parent, const std::string& name);
void remove_tree(const std::string& path);
/// In bytes, with each name counted as a block.
constexpr off_t kMaxMoved = off_t{32} << 20;

/// Moves a file or the contents of a tree, also between file systems. Directories themselves stay behind and are
/// removed, because a process that sits in a moved one could walk up from its new place.
/// Throws, having moved nothing, if it is too large to move in a moment.
void move_tree(int from, const std::string& name, int to, const std::string& new_name);

/// For a file of the user's, which may well be a symlink. A loop of those leads to no file.
std::optional<std::string> read_through_links(const std::string& path, size_t limit);

}  // namespace cordon
