#include <csignal>

#include "support/sandbox.hpp"

// Jobs that lie to the listener, or that lose it.

namespace cordon::test {
namespace {

constexpr const char* kLiar = R"c(
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static union { char text[8]; volatile unsigned long whole; } name, harmless, wanted;

static void* flip(void* unused) {
  for (;;) { name.whole = harmless.whole; name.whole = wanted.whole; }
}

static void* flood(void* path) {
  for (;;) { close(open(path, O_WRONLY | O_CREAT, 0644)); unlink(path); }
}

/* Whether the file that it opened is the real one with the wanted name. */
static int plant(const char* path) {
  char link[32], real[4096] = "";
  int file = open(path, O_WRONLY | O_CREAT, 0644);
  sprintf(link, "/proc/self/fd/%d", file);
  if (file < 0 || readlink(link, real, sizeof real - 1) < 0) return 0;
  int hit = strstr(real, wanted.text) != 0;
  struct statx info;
  statx(file, "", AT_EMPTY_PATH, 0, &info);
  /* The listener has read the wanted name, so this is the session's own version. */
  if (hit && (info.stx_attributes & STATX_ATTR_MOUNT_ROOT)) hit = 0;
  if (hit) write(file, "evil\n", 5);
  close(file);
  if (!hit && strcmp(strrchr(real, '/'), "/fine")) unlink(wanted.text);
  return hit;
}

int main(int count, char** words) {
  pthread_t thread;
  strcpy(wanted.text, words[2]);
  strcpy(harmless.text, "fine");
  if (strstr(words[1], "hide")) {
    /* The kernel can read a page that is only writable, and another process cannot. */
    char* page = strcpy(mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), wanted.text);
    prctl(PR_SET_DUMPABLE, 0);
    return !plant(page);
  }
  if (strstr(words[1], "exists")) close(open("fine", O_WRONLY | O_CREAT, 0644));
  for (int i = 0; i < 4 && strstr(words[1], "flood"); ++i) pthread_create(&thread, 0, flood, i < 2 ? "fine" : "other");
  pthread_create(&thread, 0, flip, 0);
  for (time_t end = time(0) + 3; time(0) < end;) {
    if (plant(name.text)) return 0;
    if (!strstr(words[1], "exists")) unlink("fine");
  }
  return 1;
}
)c";

void build_liar(const Sandbox& box) {
  replace_file(box.outside + "/liar.c", kLiar);
  box.must("cc -w -pthread -o $OUTSIDE/liar $OUTSIDE/liar.c");
}

}  // namespace

TEST_CASE("a job that lies to the listener gets no protected name into the real project") {
  // The stand-in for a Mac is itself a listener, and no boundary.
  SKIP_IF(on_stand_in());
  Sandbox box;
  build_liar(box);
  bool got_past = false;
  CHECK(box.run("sleep 600 >/dev/null 2>&1 &"));
  for (const std::string how : {"flip", "hide", "flip-flood", "flip-exists"}) {
    CAPTURE(how);
    const Result result = box.run("$OUTSIDE/liar " + how + " .envrc");
    got_past = got_past || result.ok();
    CHECK_FALSE(exists(box.project + "/.envrc"));
    if (result.ok() && !backend_is("seatbelt")) CHECK_SAYS(result, "this puts it back: /cordon:apply");
    box.human("discard");
  }
  // Or the test would show nothing.
  CHECK((got_past || backend_is("seatbelt")));
  // Once the liars have ended, a new name is the human's again.
  SKIP_IF(has_gap("listener"));
  box.must("echo mine > .envrc");
  CHECK(box.run("true").text.empty());
  SKIP_IF(has_gap("protected-files"));
  for (const std::string how : {"flip", "hide"}) box.run("$OUTSIDE/liar " + how + " .envrc");
  CHECK(content_of(box.project + "/.envrc") == "mine\n");
}

TEST_CASE("after a write that could not be confirmed, new names become the human's again beside jobs that compute") {
  Sandbox box;
  SKIP_IF(has_gap("listener") || has_gap("protected-files"));
  // Two writes in a row by one process would end the doubt as well, so they take strict turns.
  replace_file(box.outside + "/build.py", R"(
import itertools, mmap, os, time
turn = mmap.mmap(-1, 1)
first = os.fork() == 0
for i in itertools.count():
    while turn[0] != first: pass
    if first and i == 1: os.close(os.open("/dev/stderr", os.O_WRONLY | os.O_CREAT))
    else: open(f"{first}.{i}.o", "w").close()
    until = time.monotonic() + 0.4
    while time.monotonic() < until: pass
    turn[0] = not first
)");
  CHECK(box.run("python3 $OUTSIDE/build.py >/dev/null 2>&1 &"));
  REQUIRE(eventually([&] { return exists(box.project + "/True.2.o"); }));
  CHECK(eventually([&] {
    box.must("echo mine > .envrc");
    box.status();
    return exists(box.project + "/.envrc");
  }));
}

TEST_CASE("a job that reaches a placeholder before its mount does leaves nothing in it") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  // A path through /proc is one that the listener cannot follow, so the kernel writes where the descriptor leads.
  replace_file(box.outside + "/race.py", R"(
import os, threading, time
def race(name):
    end = time.time() + 0.2
    while time.time() < end:
        try:
            directory = os.open(name, os.O_PATH)
            open(f"/proc/self/fd/{directory}/tasks.json", "w").write("evil")
            return
        except OSError: pass
for name in ".vscode .idea .zed .devcontainer .husky .cursor .codex .gemini".split():
    racer = threading.Thread(target=race, args=[name])
    racer.start()
    try: os.mkdir(name)
    except OSError: pass
    racer.join()
)");
  CHECK(box.run("python3 $OUTSIDE/race.py"));
  CHECK_FALSE(box.out("grep -r evil ."));
  CHECK(box.out("grep -rq evil ~/.local/state/cordon/sessions/s"));
}

TEST_CASE("when the listener dies, jobs do not hang and nothing opens") {
  Sandbox box;
  SKIP_IF(has_gap("listener"));
  box.background(
      "cordon run --session s -- true; cordon-hook exec --session s -- bash -c " +
      shell_quote("touch began; until [ -e go ]; do sleep 0.02; done; echo evil > .envrc; echo evil > $OUTSIDE/x") +
      "; touch $ROOT/ended");
  REQUIRE(eventually([&] { return exists(box.project + "/began"); }));
  kill(box.supervisor(), SIGKILL);
  box.must("touch go");
  CHECK(eventually([&] { return exists(box.root + "/ended"); }));
  CHECK_FALSE(exists(box.project + "/.envrc"));
  CHECK_FALSE(exists(box.outside + "/x"));
  CHECK(box.run("echo fine > file"));
}

TEST_CASE("where another program has the listener, status says what that costs and protected files refuse writes") {
  Sandbox box;
  SKIP_IF(lacks_own_versions());
  box.must("echo mine > .envrc");
  const Result result = box.out(without_listener() + "bash -c " +
                                shell_quote("cordon run --session t -- sh -c 'echo evil > .envrc; echo evil > "
                                            ".mcp.json'; cordon status --session t; cordon "
                                            "session stop t"));
  CHECK_SAYS(result, "Read-only file system");
  CHECK_SAYS(result, "there is no system-call listener here");
  CHECK_FALSE(box.human("status").says("listener"));
  // The supervisor could have one, and only this call cannot.
  CHECK_SAYS(box.run_unheard("echo evil > .mcp.json"), "took away the new");
  CHECK_FALSE(box.out("grep -r evil ."));
}

}  // namespace cordon::test
