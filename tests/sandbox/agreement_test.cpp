#include <rapidcheck.h>

#include "os/path.hpp"
#include "policy/places.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/directory.hpp"
#include "session/policy_source.hpp"
#include "support/random_policy.hpp"
#include "support/sandbox.hpp"
#include "verbs/target.hpp"

namespace cordon::test {
namespace {

bool below_writable(const Policy& policy, std::string path) {
  while (path != "/" && Walk::to(policy, path).view() != View::Writable) path = parent_of(path);
  return path != "/";
}

}  // namespace

TEST_CASE("why and the kernel agree on random policies") {
  Sandbox box;
  for (const auto& directory : tree_directories()) make_directories(join_path(box.root, directory), 0755);
  Strings files;
  for (const auto& file : tree_files()) replace_file(files.emplace_back(join_path(box.root, file)), "x\n", 0644);
  // Appending nothing needs the right to write, and leaves the file as it is.
  const std::string probe =
      "for f in " + shell_join(files) +
      "; do { read -r _ < \"$f\" && printf r || printf -; : >> \"$f\" && echo w || echo -; } 2>/dev/null; done";
  const bool only_reports = has_gap("protected-files");
  const SessionDir session(box.home + "/.local/state/cordon", "random");
  int compared = 0;

  CHECK(rc::check([&] {
    const RandomPolicy random = random_policy(box.root);
    RC_LOG() << random.text();
    box.write_profile("random", to_text(random.profile));
    box.out("cordon session stop random; cordon run --profile random --session random -- true");
    for (const auto& grant : random.grants)
      RC_ASSERT(box.out("cordon " + shell_join(grant) + " --session random").ok());
    const std::string exec = "cordon-hook exec --session random -- bash -c ";
    const std::string call = exec + shell_quote(probe);
    const Result kernel = box.out("cd /; " + without_listener() + call);
    const Strings heard = split(box.out("cd /; " + call).text, '\n');
    if (kernel.says("inside a writable directory") && only_reports) RC_SUCCEED("the backend refuses this policy");
    const auto policy = load_policy(session.state(), session.load()).policy;
    const Strings lines = split(kernel.text, '\n');
    RC_LOG() << kernel.text;
    RC_ASSERT(lines.size() >= files.size() && heard.size() >= files.size());
    std::string writes_to_clone = "true";
    for (size_t i = 0; i < files.size(); ++i) {
      // For such a file, `why` says that the write has to go to the clone, and that the full path is read-only.
      const bool is_cloned =
          policy->wants_clone && Walk::to(*policy, files[i], Via::Command, FileType::File).view() == View::Layered;
      if (is_cloned) writes_to_clone += " && : >> " + shell_quote(policy->clone + files[i].substr(box.project.size()));
      const bool reads = judge_on_disk(*policy, ReadFile{files[i]}).allowed();
      const bool writes = (judge_on_disk(*policy, WriteFile{files[i]}).allowed() && !is_cloned) ||
                          (only_reports && below_writable(*policy, files[i]));
      const std::string why{reads ? 'r' : '-', writes ? 'w' : '-'};
      if (lines[i] != why) RC_FAIL(files[i] + ": why says " + why + ", the kernel " + lines[i]);
      // A listener changes nothing but that a write to a place goes to the session's own version.
      const bool own = !has_gap("listener") && !PlaceWalk::to(*policy, files[i], FileType::File).place().empty();
      if (heard[i] != (own ? "rw" : why)) RC_FAIL(files[i] + ": why says " + why + ", the listener " + heard[i]);
    }
    if (policy->wants_clone) RC_ASSERT(box.out("cd /; " + exec + shell_quote(writes_to_clone)).ok());
    // The verb is a thin shell over judge_on_disk(); one sample for each policy shows that.
    const size_t sample = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, files.size()));
    RC_ASSERT(box.out("cordon why --session random read " + shell_quote(files[sample])).ok() ==
              (lines[sample][0] == 'r'));
    ++compared;
  }));
  CHECK(compared >= 5);
}

}  // namespace cordon::test
