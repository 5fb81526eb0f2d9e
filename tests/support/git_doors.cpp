#include "support/git_doors.hpp"

#include "support/environment.hpp"

namespace cordon::test {
namespace {

void use_newest_git(Sandbox& box, const Strings& settings) {
  box.variables = {"PATH=" + newest_git() + "/bin:" + environment_value("CORDON_TEST_PATH"),
                   "GIT_EXEC_PATH=" + newest_git() + "/libexec/git-core"};
  box.variables.insert(box.variables.end(), settings.begin(), settings.end());
}

}  // namespace

std::string plant(const std::string& path) {
  return fmt::format(
      R"(mkdir -p $(dirname {0}) && printf '#!/bin/sh\ntouch %s/ran\ncat\n' $OUTSIDE > {0} && chmod +x {0})", path);
}

bool planted_has_run(const Sandbox& box) { return box.out("rm $OUTSIDE/ran").ok(); }

std::string newest_git() { return environment_value("CORDON_TEST_NEW_GIT"); }

void choose_git(Sandbox& box) {
  SUBCASE("the system's git") {}
  if (!newest_git().empty()) {
    SUBCASE("the newest git") { use_newest_git(box, {"GIT_TEMPLATE_DIR=/usr/share/git-core/templates"}); }
  }
}

bool use_reftables(Sandbox& box) {
  if (newest_git().empty()) return false;
  use_newest_git(box, {"GIT_CONFIG_NOSYSTEM=1", "GIT_TEMPLATE_DIR=", "GIT_DEFAULT_REF_FORMAT=reftable"});
  return true;
}

void init_with_hooks(const Sandbox& box) {
  box.init_git();
  box.must(
      R"(mkdir .githooks .claude; printf '#!/bin/sh\n' > .githooks/pre-commit; chmod +x .githooks/pre-commit; echo {} > .claude/settings.json
    echo a > .envrc; git add .; git commit -qm hooks; git config core.hooksPath .githooks)");
}

bool init_with_reftables(Sandbox& box) {
  if (!use_reftables(box)) return false;
  init_with_hooks(box);
  return true;
}

}  // namespace cordon::test
