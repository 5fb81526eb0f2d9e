#include "git/merge.hpp"

#include "git/libgit.hpp"
#include "os/text.hpp"

namespace cordon {

std::optional<std::string> merge_text(std::string_view base, std::string_view one, std::string_view other) {
  constexpr std::string_view kZero("\0", 1);
  if (contains(base, kZero) || contains(one, kZero) || contains(other, kZero)) return std::nullopt;
  start_libgit();
  const auto input = [](std::string_view text) {
    return git_merge_file_input{GIT_MERGE_FILE_INPUT_VERSION, text.data(), text.size(), nullptr, 0};
  };
  const git_merge_file_input ancestor = input(base);
  const git_merge_file_input ours = input(one);
  const git_merge_file_input theirs = input(other);
  git_merge_file_result result{};
  check_git(git_merge_file(&result, &ancestor, &ours, &theirs, nullptr), "cannot merge two versions of a file");
  const GitHandle<git_merge_file_result> held(&result, git_merge_file_result_free);
  if (result.automergeable == 0) return std::nullopt;
  return std::string(std::string_view(result.ptr, result.len));
}

}  // namespace cordon
