#include <doctest/doctest.h>

#include "example.hpp"
#include "sandbox/describe.hpp"
#include "sandbox/landlock/plan.hpp"

namespace cordon::test {

TEST_CASE("Landlock hides a path by allowing its neighbours, and opens the gateway's port only if a host is allowed") {
  Example example;
  example.inputs.rules = backend_rules(kLandlockBackend, "/tmp/cordon-x");
  example.inputs.layer_obstacle = [](const std::string&) { return "no overlays"; };
  Survey survey;
  survey.gateway_port = 4000;
  for (const char* path : {"/r/home", "/r/home/.ssh", "/r/home/docs", "/r/home/project"})
    survey.files[path] = FileType::Directory;
  const auto list = [](const std::string& path) {
    const std::map<std::string, Strings> tree{{"/", {"r"}}, {"/r", {"home"}}, {"/r/home", {".ssh", "docs", "project"}}};
    std::vector<DirectoryEntry> entries;
    for (const auto& name : tree.contains(path) ? tree.at(path) : Strings{})
      entries.push_back({name, FileType::Directory});
    return entries;
  };
  const auto plan = [&] { return plan_landlock(example.policy(), survey, {.abi = 4, .list = list}); };
  const std::string text = describe(plan());
  CHECK_MESSAGE(contains(text, "read      /r/home/docs\n"), text);
  CHECK_MESSAGE(contains(text, "write     /r/home/project\n"), text);
  CHECK_MESSAGE(!(contains(text, ".ssh") || contains(text, "read      /r/home\n")), text);
  CHECK(plan().landlock.tcp_port == 4000);
  example.deny(Connect{"*"});
  CHECK(plan().landlock.tcp_port == 0);
}

}  // namespace cordon::test
