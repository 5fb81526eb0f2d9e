#pragma once

// Files in places that the agent cannot write. For the others, see hostile.hpp.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.hpp"
#include "os/text.hpp"

namespace cordon {

enum class FileType { Missing, File, Directory, Symlink, Other };

/// Runs `attempt`, which returns false with errno set. The agent can chmod any directory above `directory` that it can
/// write, and chmod it back later, so EACCES must not pass for absence: the owner's access is lent back for a second
/// attempt. Throws if something keeps taking it away.
bool with_owner_access(const std::string& directory, const std::function<bool()>& attempt);

/// Clears the flags and the ACL that could shut its owner out. False if it has done nothing.
bool unlock_file(int directory, const std::string& name);
/// Runs `attempt`, which changes a name in a directory and returns false with errno set. If flags or an ACL on either
/// are in the way, they are cleared, since the agent can set them wherever it can write.
bool despite_locks(int directory, const std::string& name, const std::function<bool()>& attempt);

FileType type_of_mode(unsigned mode);
/// Does not follow a symlink at the end.
FileType file_type(const std::string& path);
bool exists(const std::string& path);
/// Changes when the file is replaced or edited. Empty if there is no file.
std::string file_stamp(const std::string& path);
/// Whether each of these files still has the stamp beside it.
bool stamps_hold(const Variables& stamps);

constexpr size_t kMaxDocument = size_t{1} << 20;

/// Nothing if there is no such file. Throws unless it is a regular file of at most `limit` bytes.
std::optional<std::string> read_file(const std::string& path, size_t limit = kMaxDocument);
/// Leaves the old content or the new, never a part.
void replace_file(const std::string& path, std::string_view content, unsigned mode = 0600);
/// Appends all of `content` or none of it.
void append_file(const std::string& path, std::string_view content);
void make_directories(const std::string& path, unsigned mode = 0700);
/// Creates `prefix` followed by random letters, for this user alone, and returns its resolved path.
std::string make_unique_directory(const std::string& prefix);
enum class Lock { Exclusive, IfFree };
/// The lock lasts as long as the descriptor. IfFree is exclusive, and gives an invalid one instead of waiting.
Fd lock_file(const std::string& path, Lock kind = Lock::Exclusive);
std::string current_directory();

struct DirectoryEntry {
  std::string name;
  FileType type;
};

std::vector<DirectoryEntry> list_directory(int directory);
/// Sorted. Empty if the directory cannot be read.
Strings list_names(const std::string& path);

}  // namespace cordon
