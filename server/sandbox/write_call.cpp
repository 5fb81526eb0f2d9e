#include "sandbox/write_call.hpp"

#include <fcntl.h>

namespace cordon {

bool WriteCall::creates() const { return kind == WriteKind::Open ? (flags & O_CREAT) != 0 : kind <= WriteKind::Rename; }

bool WriteCall::changes_directory(bool exists) const {
  return kind == WriteKind::Open ? !exists : kind <= WriteKind::RemoveDirectory;
}

}  // namespace cordon
