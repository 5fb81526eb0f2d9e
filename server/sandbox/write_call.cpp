#include "sandbox/write_call.hpp"

#include <fcntl.h>

namespace cordon {

bool WriteCall::creates() const { return kind == WriteKind::Open ? (flags & O_CREAT) != 0 : kind <= WriteKind::Rename; }

bool WriteCall::opens_to_write() const { return (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY; }

bool WriteCall::changes_directory(bool exists) const {
  return kind == WriteKind::Open ? !exists : kind <= WriteKind::RemoveDirectory;
}

}  // namespace cordon
