// After a few calls with nothing new, a session keeps their plan and their mounts, and stops looking at the disk.

#include <fmt/format.h>

#include "os/hostile.hpp"
#include "sandbox/namespaces/plan.hpp"
#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

Result run_until_warm(Sandbox& box, const std::string& script) {
  constexpr int kCallsBefore = 4;
  for (int call = 0; call < kCallsBefore; ++call) box.run(script);
  return box.run(script);
}

/// Any program's new socket or mount is a change, so the session and the human's `script` get namespaces of their own.
Result after_warming_alone(const Sandbox& box, const std::string& script) {
  replace_file(box.root + "/alone.sh", R"(for call in 1 2 3 4 5; do
    cordon run --session s -- sh -c 'date +%N >> file; git commit -qam next' || exit
  done
  )" + script);
  return box.out("unshare --map-current-user --net --mount bash $ROOT/alone.sh");
}

struct Change {
  std::string set_up;
  std::string probe;
  std::string before;
  std::string by_human;
  std::string after;
};

void check_next_call(const Change& change) {
  INFO(change.by_human);
  Sandbox box;
  box.init_git();
  box.must(change.set_up);
  const std::string probe = fmt::format("({}) 2>/dev/null || echo refused", change.probe);
  const auto first_line = [](const Result& result) { return result.text.substr(0, result.text.find('\n')); };
  CHECK(first_line(run_until_warm(box, probe)) == change.before);
  box.must(change.by_human);
  CHECK(first_line(box.run(probe)) == change.after);
  CHECK(first_line(run_until_warm(box, probe)) == change.after);
}

TEST_CASE("a call makes no mount if nothing has changed since the last") {
  Sandbox box;
  SKIP_IF(!backend_is("linux") || has_disk_to_unmount(mount_tables().back(), box.home));
  box.init_git();
  const Result result = after_warming_alone(box, R"(
    without_mounting() { kernel-shim --fail move_mount -- cordon-hook exec --session s -- "$@"; }
    without_mounting touch first; echo first gave $?; mkdir ~/.aws; without_mounting touch second)");
  CHECK_SAYS(result, "first gave 0");
  CHECK(exists(box.project + "/first"));
  CHECK_SAYS(result, "cannot mount");
  CHECK_FALSE(exists(box.project + "/second"));
}

TEST_CASE("in a warm session, a socket that the human opens is out of reach from the very next call") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  box.init_git();
  const std::string connect = connect_unix_script("$PROJECT/s");
  const Result result =
      after_warming_alone(box, fmt::format("{} & while [ ! -e $ROOT/hits ] && kill -0 $!; do sleep 0.02; done; "
                                           "cordon run --session s -- {} 2>/dev/null; echo status $?; {}; kill $!",
                                           listen_unix_script("$PROJECT/s", "$ROOT/hits"), connect, connect));
  CHECK(result.text == "status 1\nhello");
  CHECK(content_of(box.root + "/hits") == "hit\n");
}

TEST_CASE("in a warm session, a secret or a rule that the human adds holds from the very next call") {
  const std::string profile = "mkdir -p ~/.config/cordon/profiles; cd ~/.config/cordon/profiles; ";
  const std::string open = R"('{"extends": ["default"]}')";
  const std::string closed = R"('{"extends": ["default"], "files": {"hide": ["~/notes"]}}')";
  const std::string notes = "mkdir ~/notes; echo open > ~/notes/text; ";
  for (const Change& change : std::vector<Change>{
           {"echo open > ~/plain", "cat ~/plain ~/.aws/credentials", "open",
            "rm ~/plain; mkdir ~/.aws; echo KEY > ~/.aws/credentials", "refused"},
           {"echo open > ~/plain", "cat ~/plain ~/.ssh/id_test", "open",
            "rm ~/plain; mv ~/.ssh $OUTSIDE/old; mkdir ~/.ssh; echo KEY > ~/.ssh/id_test", "refused"},
           {notes + profile + "echo " + open + " > default.json", "cat ~/notes/text", "open",
            profile + "echo " + closed + " > default.json", "refused"},
           {notes + profile + "echo " + open + " > $OUTSIDE/kept; ln -s $OUTSIDE/kept default.json", "cat ~/notes/text",
            "open", "echo " + closed + " > $OUTSIDE/kept", "refused"},
           {notes, "cat ~/notes/text", "open", R"(echo '{"files": {"hide": ["~/notes"]}}' > .cordon.json)", "refused"}})
    check_next_call(change);
}

TEST_CASE("in a warm session, the very next call sees the files that the human has replaced") {
  for (const Change& change :
       std::vector<Change>{{"echo one > .mcp.json", "cat .mcp.json", "one", "echo two > new; mv new .mcp.json", "two"},
                           {"echo one > ~/text", "cat ~/text", "one", "echo two > ~/new; mv ~/new ~/text", "two"},
                           {"echo one > ~/text", "cat ~/new || cat ~/text", "one", "echo two > ~/new", "two"},
                           {"mkdir -p ~/.config/gh; echo one > ~/.config/text", "cat ~/.config/text", "one",
                            "mv ~/.config $OUTSIDE; mkdir -p ~/.config/gh; echo two > ~/.config/text", "two"},
                           {"echo one > text", "cat text", "one",
                            "cd; cp -a project new; echo two > new/text; rm -rf project; mv new project", "two"}})
    check_next_call(change);
}

TEST_CASE("in a warm session, what the human replaces or newly names as a hook is protected in the very next call") {
  SKIP_IF(has_gap("protected-files"));
  for (const auto& [by_human, file] : std::vector<std::pair<std::string, std::string>>{
           {"git config user.name Other", ".git/config"},
           {"mv .git/hooks $OUTSIDE; mkdir .git/hooks; touch .git/hooks/pre-commit", ".git/hooks/pre-commit"},
           {"mv inner $OUTSIDE; cp -a $OUTSIDE/inner inner", "inner/.git/config"},
           {"printf '[core]\\nhooksPath = scripts\\n' >> inner/.git/config", "inner/scripts/pre-commit"},
           {"printf '[core]\\nhooksPath = scripts\\n' >> ~/.gitconfig", "inner/scripts/pre-commit"}}) {
    Sandbox box;
    box.init_git();
    box.must("git init -q inner; mkdir inner/scripts; touch inner/scripts/pre-commit");
    REQUIRE(run_until_warm(box, "echo '#' >> inner/scripts/pre-commit"));
    const std::string change = by_human;
    INFO(change);
    box.must(change);
    const std::string before = content_of(box.project + "/" + file);
    CHECK(box.run_unheard(fmt::format("echo '# evil' >> {}; echo done > control", file)));
    CHECK(content_of(box.project + "/" + file) == before);
    CHECK(content_of(box.project + "/control") == "done\n");
  }
}

TEST_CASE("in a warm session, a command cannot move its project's mount point away from later calls") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  const std::string top = make_unique_directory("/tmp/cordon-test-");
  box.project = top + "/project";
  make_directories(box.project);
  REQUIRE(run_until_warm(box, "echo one > file"));
  CHECK(box.run(fmt::format("mv {0} {0}-moved", top)));
  CHECK(box.run("echo two > $PROJECT/file"));
  CHECK(content_of(box.project + "/file") == "two\n");
  box.must("cordon session stop s; rm -rf " + top);
}

TEST_CASE("a warm session shows a disk that the human mounts, and does not keep it from being unmounted") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  // The kernel tells a watcher when the file system itself is shut down, which is when a disk has been written.
  replace_file(box.project + "/unmount.py", R"(import ctypes, os, select, subprocess, sys
libc = ctypes.CDLL(None)
events = libc.inotify_init()
libc.inotify_add_watch(events, sys.argv[1].encode(), 0x400)
subprocess.run(["umount", sys.argv[1]], check=True)
print("shut down" if select.select([events], [], [], 0)[0] else "still in use"))");
  const Result result = box.out(R"(unshare -Urm --propagation shared bash -c '
    call() { cordon run --session d -- "$@"; }
    warm() { for i in 1 2 3 4 5; do call true; done; }
    warm; mount -t tmpfs none $OUTSIDE; echo mounted > $OUTSIDE/file; call cat $OUTSIDE/file
    warm; sleep 1; python3 unmount.py $OUTSIDE; call ls $OUTSIDE; cordon session stop d >/dev/null')");
  CHECK(result.text == "mounted\nshut down");
}

TEST_CASE("once a job has ended, a warm session sees the directory that the human replaced while it ran") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  box.must("mkdir -p ~/.config/gh; echo one > ~/.config/text");
  const std::string job = box.run("sleep 600 >/dev/null 2>&1 & echo $!").text;
  box.must("rm -r ~/.config; mkdir -p ~/.config/gh; echo two > ~/.config/text");
  run_until_warm(box, "true");
  REQUIRE(box.run("kill " + job));
  REQUIRE(eventually([&] { return box.status().at("jobs").empty(); }));
  box.must("sleep 1");
  CHECK(box.run("cat ~/.config/text").text == "two");
}

TEST_CASE("a warm session does not wake for what other programs do in /tmp") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  REQUIRE(run_until_warm(box, "true"));
  const auto watches = [&](const std::string& directory) {
    const std::string file = box.must("printf ' ino:%x sdev:%x' $(stat -c %i " + directory +
                                      ") $(( $(stat -c '%Hd << 20 | %Ld' " + directory + ") ))");
    return box.out(fmt::format("grep -s '{} ' /proc/{}/fdinfo/* | grep -q .", file, box.supervisor())).ok();
  };
  CHECK(watches(box.project));
  CHECK_FALSE(watches("/tmp"));
}

}  // namespace
}  // namespace cordon::test
