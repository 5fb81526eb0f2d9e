// libFuzzer's entry for the files of git that checkpoints and undo read. The agent may have written any of them.

#include <cstdlib>

#include "git/index_merge.hpp"
#include "git/ref_merge.hpp"
#include "git/reftable.hpp"
#include "os/error.hpp"

namespace cordon {
namespace {

void try_index(const std::string& data) {
  const auto index = parse_git_index(data, [&](const std::string&) { return data.substr(data.size() / 2); });
  if (index && !index->empty())
    format_git_index(revert_in_index(*index, {}, {}).value_or(*index), index->front().blob.size());
}

/// Whatever is read, no name may lead out of the git directory when it is stored again.
void try_refs(const GitFiles& files) {
  try {
    const GitRefs refs = parse_git_refs(files);
    for (const auto& [name, ref] : refs) {
      revert_ref(name, {}, ref, {ref.value, {}});
      if (name.starts_with("refs/heads/")) has_taken_up(name, refs, refs);
    }
    for (const auto& [path, content] : store_git_refs(refs, files.contains(kReftableList) ? files : GitFiles{})) {
      if (path.starts_with('/') || contains(path, "..")) std::abort();
    }
  } catch (const Error& error) {
    if (*error.what() == 0) std::abort();
  }
}

}  // namespace
}  // namespace cordon

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string data(reinterpret_cast<const char*>(bytes), size);
  cordon::try_index(data);
  cordon::try_refs({{"packed-refs", data}, {"logs/refs/stash", data}});
  cordon::try_refs({{cordon::kReftableList, "table\n"}, {"reftable/table", data}});
  return 0;
}
