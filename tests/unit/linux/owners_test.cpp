#include "containers/linux/owners.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "unit/scratch.hpp"

namespace cordon::test {
namespace {

/// It searches in a child, because the search changes the current directory.
bool is_found_clear(const Fd& piece, IdRange engines_users, bool has_descriptors = true) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit none{};
    if (!has_descriptors) setrlimit(RLIMIT_NOFILE, &none);
    _exit(tend_owners(piece, TendOwners::Job::Find, {.podman = "", .runtime = "", .users = engines_users}) ? 0 : 1);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  return WEXITSTATUS(status) == 0;
}

TEST_CASE("a directory that could not be looked through does not count as free of other containers' files") {
  const ScratchDirectory scratch;
  replace_file(scratch.path + "/data", "");
  const Fd piece = open_directory(scratch.path);
  const IdRange others{geteuid() + 1, 10};
  CHECK(is_found_clear(piece, others));
  CHECK_FALSE(is_found_clear(piece, {geteuid(), 1}));
  CHECK_FALSE(is_found_clear(piece, others, false));
  CHECK_FALSE(is_found_clear(Fd(), others));
}

}  // namespace
}  // namespace cordon::test
