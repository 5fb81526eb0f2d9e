#pragma once

#include <optional>

#include "git/index.hpp"
#include "workspace/store/store.hpp"

namespace cordon {

/// Spares a large checkout's first checkpoint from reading the files that git has in its packs. Any thread may use it.
class CleanFiles {
 public:
  /// Keeps the packs. Nothing if there is no such checkout, or if git may change a file without changing its size.
  static std::optional<CleanFiles> of(Store& store, const std::string& checkout);

  /// The file's content, if the index vouches for it and a pack has it.
  std::optional<ObjectId> id_of(const std::string& path, const struct stat& info) const;

 private:
  std::string prefix_;
  GitIndex index_;
  int64_t written_ns_ = 0;
  GitHandle<git_odb> packs_{nullptr, git_odb_free};
};

}  // namespace cordon
