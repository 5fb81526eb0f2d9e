// An undo takes back a call, and leaves what the human and other sessions did.

#include <fmt/format.h>

#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

/// Runs `first` in a call, then `human` outside while that call is still open, and then `last` in it.
void interleave(Sandbox& box, const std::string& first, const std::string& human, const std::string& last) {
  box.start();
  const std::string call = fmt::format("{}; echo ready; read go; {}", first, last);
  box.must(fmt::format(
      "coproc cordon-hook exec --session s -- bash -c {}; call=$COPROC_PID; read ready <&${{COPROC[0]}}; {}; "
      "echo go >&${{COPROC[1]}}; wait $call",
      shell_quote(call), human));
}

std::string lines_in(const Sandbox& box, const std::string& file) { return box.must("echo $(cat " + file + ")"); }

}  // namespace

TEST_CASE("undo leaves the files, commits, branches and reflog that the human has made since") {
  Sandbox box;
  box.init_git();
  CHECK(box.run("echo broken > file"));
  box.must("echo mine > other; git add other; git commit -qm mine; git branch topic; git tag v1; echo note > notes");
  const std::string git = "git for-each-ref; git reflog; git ls-files --stage";
  const std::string before = box.must(git);
  const Result undone = box.human("undo");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(lines_in(box, "file other notes") == "one mine note");
  CHECK(box.must(git) == before);
}

TEST_CASE("undo in one session leaves what another has written") {
  Sandbox box;
  CHECK(box.run("mkdir d; echo ours > d/a"));
  box.must("cordon run --session t -- sh -c 'echo theirs > d/b'");
  CHECK(box.human("undo"));
  CHECK(box.must("ls d") == "b");
  CHECK(box.out("cordon undo --session t"));
  CHECK(box.must("ls d").empty());
}

TEST_CASE("undo merges a text that both have changed, and otherwise keeps both versions and exits 1") {
  Sandbox box;
  box.must("seq 9 | tee a b > c");
  CHECK(box.run("sed -i s/2/agent/ a b c; echo agent > new"));
  box.must("sed -i s/8/human/ a; chmod 700 a; sed -i s/agent/human/ b; echo human >> new");
  const Result undone = box.human("undo --json");
  CHECK(undone.status == 1);
  CHECK(lines_in(box, "a") == "1 2 3 4 5 6 7 human 9");
  CHECK(box.must("stat -c %a a") == "700");
  CHECK(lines_in(box, "b new") == "1 human 3 4 5 6 7 8 9 agent human");
  CHECK(lines_in(box, "c") == "1 2 3 4 5 6 7 8 9");
  const Json left = parse_json(undone.text).at("left");
  REQUIRE(left.size() == 2);
  CHECK(content_of(text_of(left[0], "earlier")) == content_of(box.project + "/c"));
  CHECK(box.human("undo"));
  CHECK(lines_in(box, "a") == "1 agent 3 4 5 6 7 human 9");
}

TEST_CASE("what the human does while a call runs is not the call's") {
  Sandbox box;
  SKIP_IF(has_gap("listener"));
  box.must("seq 9 > both; echo old | tee gone > doomed");
  interleave(box, "mkdir d; echo agent > d/a", "echo human | tee mine doomed > d/b; rm gone; sed -i s/8/human/ both",
             "sed -i s/2/agent/ both; rm doomed; echo agent > gone");
  const Result undone = box.human("undo");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(lines_in(box, "both mine d/* doomed") == "1 2 3 4 5 6 7 human 9 human human human");
  CHECK_FALSE(exists(box.project + "/gone"));
}

TEST_CASE("a save into a file that a call has open is not undone") {
  Sandbox box;
  SKIP_IF(has_gap("listener"));
  box.must("echo old > log");
  interleave(box, "exec 3>>log; echo agent >&3", "echo human >> log", "echo more >&3");
  const Result undone = box.human("undo");
  CHECK(undone.status == 1);
  CHECK_SAYS(undone, "log: somebody else wrote it at the same time");
  CHECK(lines_in(box, "log") == "old agent human more");
}

TEST_CASE("what the human's program writes through a descriptor of its own is not undone") {
  Sandbox box;
  SKIP_IF(has_gap("listener"));
  box.must("echo old > db");
  std::string human = "echo human >&7";
  SUBCASE("it was open before the call wrote") {
    interleave(box, "true", "exec 7>>db; (sleep 0.7; " + human + "; sleep 1) &  true", "echo agent >> db; sleep 1");
  }
  SUBCASE("it was opened while the call had the file open") {
    interleave(box, "exec 3>>db; echo agent >&3", "exec 7>>db; " + human + "; sleep 0.7; sleep 1 & true", "true");
  }
  CHECK_SAYS(box.human("undo"), "db: somebody else wrote it at the same time");
  CHECK(box.must("sort db | xargs") == "agent human old");
}

TEST_CASE("the human's save of a hook stays, although a call has just tried to write it") {
  Sandbox box;
  SKIP_IF(has_gap("listener") || has_gap("protected-files"));
  box.init_git();
  box.must("echo old > .git/hooks/pre-push");
  interleave(box, "echo agent > file; echo agent > .git/hooks/pre-push", "echo human > .git/hooks/pre-push", "true");
  box.human("undo");
  CHECK(lines_in(box, "file .git/hooks/pre-push") == "one human");
}

TEST_CASE("undo leaves a file that a program has open for writing, until that has closed it") {
  Sandbox box;
  SKIP_IF(!on_linux());
  box.must("seq 9 > notes");
  CHECK(box.run("sed -i s/1/agent/ notes"));
  CHECK_SAYS(box.out("exec 3>>notes; cordon undo --session s; echo human >&3"), "a program has it open for writing");
  CHECK(box.human("undo"));
  CHECK(lines_in(box, "notes") == "1 2 3 4 5 6 7 8 9 human");
}

TEST_CASE("the human's file stays where a call had made one that was too large to keep") {
  Sandbox box;
  CHECK(box.run("truncate -s 300M out; touch control"));
  box.must("echo human > out");
  CHECK(box.human("undo").status == 1);
  CHECK(box.must("ls; cat *") == "out\nhuman");
}

TEST_CASE("undo says so when the call's change has been moved away") {
  Sandbox box;
  box.must("mkdir src");
  CHECK(box.run("echo agent > src/new"));
  box.must("mv src lib");
  CHECK_SAYS(box.human("undo"), "may have been moved or stashed:\n  src/new");
}

TEST_CASE("undo finds a call's writes however they are made") {
  Sandbox box;
  SKIP_IF(has_gap("renames") || !on_linux());
  box.must("mkdir d; for f in a b c e f g h d/i j; do echo $f > $f; done; ln j l");
  const std::string state = "find . -printf '%p %m\\n' | sort; grep -r . | sort";
  const std::string before = box.must(state);
  replace_file(box.outside + "/write.py", R"(import ctypes, mmap, os, struct, time
libc = ctypes.CDLL(None)
how = struct.pack("QQQ", os.O_WRONLY | os.O_TRUNC, 0, 0)
os.write(libc.syscall(437, -100, b"a", how, len(how)), b"openat2")
assert libc.renameat2(-100, b"b", -100, b"c", 2) == 0
with open("draft", "w") as draft:
    os.rename("draft", "e"); draft.write("renamed while open")
with open("f", "r+b") as file: mapped = mmap.mmap(file.fileno(), 0)
os.truncate("g", 0); os.truncate("l", 1); os.rename("d", "moved"); os.chmod("moved/i", 0o600)
time.sleep(0.6); mapped[0] = 33
)");
  CHECK(box.run("python3 $OUTSIDE/write.py && { echo x >> /dev/stdout; } >> h"));
  REQUIRE(box.must(state) != before);
  const Result undone = box.human("undo");
  CHECK_MESSAGE(undone.ok(), undone);
  CHECK(undone.says("could not tell") == has_gap("listener"));
  CHECK(box.must(state) == before);
}

TEST_CASE("where no listener hears a call, undo takes all that changed while it ran, and says so") {
  Sandbox box;
  box.must("echo old > a");
  box.start();
  box.must("echo earlier > mine");
  CHECK(box.run_unheard("echo agent > a; mkdir d; touch d/f"));
  box.must("echo later >> mine");
  CHECK_SAYS(box.human("undo"), "could not tell who wrote what");
  CHECK(box.must("cat a mine; ls") == "old\nearlier\nlater\na\nmine");
}

TEST_CASE("paths narrow an undo, --dry-run shows its diff, --exact takes everything, and the list says what changed") {
  Sandbox box;
  box.must("mkdir -p d/e; echo one | tee a d/e/b > d/c");
  CHECK(box.run("echo two > a; rm -r d"));
  CHECK(box.run("echo three > new"));
  box.must("echo human > mine");
  for (const char* part : {"changed a, deleted d/c, d/e/b", "added new"}) CHECK_SAYS(box.human("undo --list"), part);
  const Result shown = box.human("undo 2 --dry-run");
  for (const char* part : {"would change", "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-two\n+one", "--- a/new\n+++ /dev/null"})
    CHECK_SAYS(shown, part);
  CHECK(box.must("echo $(find . -type f | sort)") == "./a ./mine ./new");
  CHECK(box.human("undo d/e/b"));
  CHECK(box.must("echo $(find . -type f | sort) $(cat a)") == "./a ./d/e/b ./mine ./new two");
  CHECK(box.human("undo nowhere").status == 1);
  CHECK(box.human("undo 2 --exact"));
  CHECK(box.must("echo $(find . -type f | sort) $(cat a)") == "./a ./d/c ./d/e/b one");
  CHECK(box.human("undo"));
  CHECK(lines_in(box, "mine a") == "human two");
}

TEST_CASE("a hook that the human has deleted stays deleted, and a save during an undo wins") {
  Sandbox box;
  box.init_git();
  box.must("echo 'exit 1' > .git/hooks/pre-push; mkdir d; for i in $(seq 300); do echo old > d/$i; done");
  CHECK(box.run("for f in d/*; do echo agent > $f; done"));
  box.must("rm .git/hooks/pre-push");
  // The undo is stopped between writing its drafts and putting them in place, or else tried again.
  const std::string race = R"(python3 -c 'import os, signal, subprocess
undo = subprocess.Popen("exec cordon undo --session s 2", shell=True)
while undo.poll() is None and not any(name.startswith(".") for name in os.listdir("d")): pass
undo.send_signal(signal.SIGSTOP)
late = open("d/99").read() == "old\n"
if not late: open("d/99", "w").write("human\n")
undo.send_signal(signal.SIGCONT)
print("late" if late else "in time", undo.wait())')";
  Result undone = box.out(race);
  for (int tries = 0; undone.says("late") && tries < 20; ++tries) undone = box.out("cordon undo --session s; " + race);
  CHECK_SAYS(undone, "in time 1");
  CHECK_SAYS(undone, "d/99: it was changed while the undo ran");
  CHECK(box.must("cat d/99; grep -l old d/* | wc -l; ls -A d | wc -l") == "human\n299\n300");
  CHECK_FALSE(exists(box.project + "/.git/hooks/pre-push"));
}

TEST_CASE("after an undo that has failed, and more work, undo takes back the last call") {
  Sandbox box;
  SKIP_IF(geteuid() != 0 || !backend_is("linux"));
  box.must("mkdir d; echo old | tee a > d/f");
  CHECK(box.run("echo agent | tee a > d/f"));
  box.must("chown 65534 d");
  const Result failed = box.out("setpriv --bounding-set=-dac_override,-fowner cordon undo --session s");
  CHECK(failed.status == 1);
  CHECK_SAYS(failed, "To take this back");
  box.must("chown 0 d");
  CHECK(box.run("echo later > b"));
  CHECK(box.human("undo"));
  CHECK(box.must("cat a d/f; ls") == "old\nagent\na\nd");
}

}  // namespace cordon::test
