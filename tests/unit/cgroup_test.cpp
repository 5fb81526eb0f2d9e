#include "sandbox/cgroup.hpp"

#include "os/hostile.hpp"
#include "scratch.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {

// Plain files stand in for the kernel's, because few test machines delegate a cgroup.
TEST_CASE("a cgroup is made beside the session's own, and only where both controllers are delegated") {
  const ScratchDirectory scratch;
  const std::string& root = scratch.path;
  make_directories(root + "/user/apps/terminal");
  const auto delegate = [&](const std::string& path, const char* controllers) {
    replace_file(root + path + "/cgroup.subtree_control", controllers);
    replace_file(root + path + "/cgroup.procs", "");
  };
  const std::string membership = "1:cpu:/other\n0::/user/apps/terminal\n";
  delegate("/user", "memory pids\n");
  delegate("/user/apps", "memory\n");
  CHECK(delegated_cgroup(root, membership).empty());
  delegate("/user/apps", "cpu memory pids\n");
  CHECK(delegated_cgroup(root, membership) == root + "/user/apps");

  replace_file(root + "/user/apps/terminal/memory.max", "1000000\n");
  CHECK(delegated_cgroup(root, membership).empty());

  const Cgroup group(root + "/user/apps/s");
  for (const char* name : {"memory.max", "pids.max", "memory.events"})
    replace_file(root + "/user/apps/s/" + name, "oom 1\noom_kill 2\n");
  group.set(4096, 0);
  CHECK(content_of(root + "/user/apps/s/memory.max") == "4096");
  CHECK(content_of(root + "/user/apps/s/pids.max") == "max");
  CHECK(group.count("memory.events", "oom_kill") == 2);
}

}  // namespace cordon::test
