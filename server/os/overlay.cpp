#include "os/overlay.hpp"

#include <fcntl.h>

#include "os/hostile.hpp"
#include "os/platform.hpp"

namespace cordon {

bool put_opaque_directory(int directory, const std::string& name, unsigned mode) {
  remove_tree(directory, kDraftName);
  if (mkdirat(directory, kDraftName, static_cast<mode_t>(mode)) != 0) return false;
  const Fd draft(openat(directory, kDraftName, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return make_opaque(draft.get()) && rename_at(directory, kDraftName, directory, name, RenameMode::Exchange) == 0 &&
         unlinkat(directory, kDraftName, 0) == 0;
}

}  // namespace cordon
