#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cordon {

struct IndexEntry {
  std::string path;  ///< It starts at the top of the checkout.
  std::string blob;  ///< The blob's id, as raw bytes.
  unsigned mode = 0;
  size_t size = 0;
};

/// Nothing if the file is missing, or in a form that libgit2 does not read. `scratch` is a directory of Cordon's own.
std::optional<std::vector<IndexEntry>> read_git_index(const std::string& file, const std::string& scratch);
std::string git_blob_id(std::string_view content);

}  // namespace cordon
