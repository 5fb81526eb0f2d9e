#include "git/libgit.hpp"

#include "os/error.hpp"
#include "os/text.hpp"

namespace cordon {

void start_libgit() {
  static const int kStarted = [] {
    const int result = git_libgit2_init();
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    return result;
  }();
  check_git(kStarted, "cannot start libgit2");
}

int check_git(int result, std::string_view action) {
  if (result >= 0) return result;
  const git_error* error = git_error_last();
  fail("{}: {}", action, escape_controls(error == nullptr ? std::strerror(errno) : error->message));
}

}  // namespace cordon
