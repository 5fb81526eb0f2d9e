#include "os/lookout.hpp"

#include <doctest/doctest.h>

#include "unit/scratch.hpp"

namespace cordon::test {
namespace {

using Aspect = Lookout::Aspect;

struct Case {
  std::string path;
  std::string script;
};

/// Watches `path` among a few files and links, and runs the script there.
bool is_quiet_after(Aspect aspect, const std::string& path, const std::string& script) {
  const ScratchDirectory scratch;
  const auto run = [&](const std::string& text) {
    REQUIRE(capture({{"/bin/sh", "-ec", text}, {"PATH=/usr/bin:/bin"}, scratch.path}).status == 0);
  };
  run("mkdir -p a/b other; echo one > a/b/file; ln a/b/file other/hard; ln -s a/b link; ln -s ../link other/far");
  Lookout lookout(aspect);
  lookout.watch({scratch.path + "/" + path});
  REQUIRE(lookout.is_quiet());
  run(script);
  return lookout.is_quiet();
}

TEST_CASE("a lookout notices whatever makes a path lead elsewhere") {
  for (const Case& each : std::vector<Case>{{"a/b/file", "rm a/b/file"},
                                            {"a/b/file", "echo two > new; mv new a/b/file"},
                                            {"a/b/file", "mv a gone"},
                                            {"a/b/file", "mv a/b c; mv c a/b"},
                                            {"a/b/file", "chmod 700 a"},
                                            {"a/b/file", "touch a/b/FILE"},
                                            {"a/b/file/below", "rm a/b/file; mkdir a/b/file"},
                                            {"a/absent/file", "mkdir a/absent"},
                                            {"other/far/file", "ln -sfn other link"},
                                            {"other/far/file", "rm a/b/file"},
                                            {"other/far/../late", "touch a/late"}}) {
    for (const Aspect aspect : {Aspect::Names, Aspect::Contents})
      CHECK_MESSAGE(!is_quiet_after(aspect, each.path, each.script), each.path, ": ", each.script);
  }
}

TEST_CASE("a lookout notices a change of contents only if it is asked to") {
  for (const Case& each : std::vector<Case>{{"a/b/file", "echo two >> a/b/file"},
                                            {"other/far/file", ": > a/b/file"},
                                            {"a/b/file", "echo two > other/hard"},
                                            {"a/b", "touch a/b/new"}}) {
    CHECK_MESSAGE(!is_quiet_after(Aspect::Contents, each.path, each.script), each.path, ": ", each.script);
    CHECK_MESSAGE(is_quiet_after(Aspect::Names, each.path, each.script), each.path, ": ", each.script);
  }
}

TEST_CASE("a lookout stays quiet while other files change") {
  CHECK(is_quiet_after(Aspect::Contents, "link/file", "touch new a/new a/b/new; mv other moved; cat a/b/file"));
}

TEST_CASE("a lookout is never quiet about what it cannot watch") {
  const ScratchDirectory scratch;
  REQUIRE(symlink("loop", (scratch.path + "/loop").c_str()) == 0);
  Lookout lookout(Aspect::Names);
  CHECK_FALSE(lookout.is_quiet());
  for (const std::string& path : Strings{"/proc/self/status", "relative", scratch.path + "/loop/file"}) {
    lookout.watch({scratch.path, path});
    CHECK_MESSAGE(!lookout.is_quiet(), path);
  }
  lookout.watch({scratch.path});
  CHECK(lookout.is_quiet());
  lookout.forget();
  CHECK_FALSE(lookout.is_quiet());
}

TEST_CASE("a lookout that ends leaves the watches of another") {
  const ScratchDirectory scratch;
  Lookout staying(Aspect::Names);
  staying.watch({scratch.path + "/file"});
  Lookout(Aspect::Names).watch({scratch.path + "/file"});
  CHECK(staying.is_quiet());
  replace_file(scratch.path + "/file", "");
  CHECK_FALSE(staying.is_quiet());
}

}  // namespace
}  // namespace cordon::test
