#pragma once

// libgit2, which reads packs, matches ignore rules, merges and makes diffs. It runs no hook and no filter. It is given
// only files in Cordon's state, where what comes from the project is copied first. The exceptions are
// git/commit_reader.hpp, and the sizes in a project's packs, before its first checkpoint.

#include <git2.h>

#include <memory>
#include <string_view>

namespace cordon {

template <typename T>
using GitHandle = std::unique_ptr<T, void (*)(T*)>;

void start_libgit();
/// Passes on a result, or throws what libgit2 has to say if it is negative.
int check_git(int result, std::string_view action);

/// For the many functions that hand out an object through their first argument.
template <typename T, typename Make>
GitHandle<T> make_git(void (*release)(T*), std::string_view action, Make make) {
  start_libgit();
  T* object = nullptr;
  check_git(make(&object), action);
  return {object, release};
}

}  // namespace cordon
