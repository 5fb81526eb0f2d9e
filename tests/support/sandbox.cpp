#include "support/sandbox.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>

#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon::test {
namespace {

constexpr const char* kFaults = "/usr/bin/stand-in/faults";

/// Takes the notices that start so out of the text, each with its indented lines, and returns them.
std::string take_notices(std::string& text, std::string_view start) {
  std::string taken;
  for (size_t at = text.find(start); at != kNone; at = text.find(start)) {
    size_t end = text.find('\n', at);
    while (end != kNone && text.compare(end + 1, 8, "        ") == 0) end = text.find('\n', end + 1);
    const size_t size = end == kNone ? kNone : end + 1 - at;
    taken += text.substr(at, size);
    text.erase(at, size);
    if (end == kNone && text.ends_with('\n')) text.pop_back();
  }
  return taken;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  return stream << "status " << result.status << ": " << result.text.substr(0, 3000) << result.late_news;
}

bool eventually(const std::function<bool()>& condition) {
  for (const int64_t deadline = now_ms() + 15'000; now_ms() < deadline; usleep(10'000)) {
    if (condition()) return true;
  }
  return false;
}

std::string content_of(const std::string& path) { return read_file(path, 16 * kMaxDocument).value_or("(missing)"); }

std::string without_listener() { return has_gap("listener") ? "" : "kernel-shim --no-listener -- "; }

Sandbox::Sandbox(const std::string& parent) {
  REQUIRE_MESSAGE(!parent.empty(), "run these tests through tests/run");
  root = make_unique_directory(parent + "/t");
  home = root + "/home";
  project = home + "/project";
  outside = root + "/outside";
  for (const auto& path : {home + "/.ssh", project, outside}) make_directories(path, 0755);
  // Or every session would ask npm for its default.
  replace_file(home + "/.npmrc", "registry=https://npm.example.test/\n");
  replace_file(home + "/.ssh/id_test", "PRIVATE KEY\n");
  replace_file(home + "/.gitconfig",
               "[user]\nname = Test\nemail = test@example.test\n[init]\ndefaultBranch = main\n[protocol "
               "\"file\"]\nallow = always\n");
}

Sandbox::~Sandbox() {
  for (const pid_t child : children_) {
    kill(-child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
  project = root;
  out("for s in ~/.local/state/cordon/sessions/*; do cordon session stop \"${s##*/}\"; done");
  remove_tree(root);
}

Command Sandbox::command_for(const std::string& script) const {
  Command command{{"/bin/bash", "-c", script},
                  {"HOME=" + home, "PROJECT=" + project, "OUTSIDE=" + outside, "ROOT=" + root, "LC_ALL=C", "TERM=xterm",
                   "PATH=" + environment_value("CORDON_TEST_PATH")},
                  project};
  command.environment.insert(command.environment.end(), variables.begin(), variables.end());
  return command;
}

Result Sandbox::out(const std::string& script) const {
  Output output = capture(command_for(script));
  if (output.text.ends_with('\n')) output.text.pop_back();
  return {output.status, output.text};
}

std::string Sandbox::must(const std::string& script) const {
  const Result result = out("set -e; " + script);
  REQUIRE_MESSAGE(result.ok(), script, ": ", result);
  return result.text;
}

void Sandbox::start() {
  if (std::exchange(started_, true)) return;
  // Seatbelt's self-test takes seconds, so it runs once for each test program.
  static Strings passed;
  const std::string marks = home + "/.local/state/cordon/self-test/";
  if (!passed.empty()) make_directories(marks);
  for (const auto& name : passed) replace_file(marks + name, "");
  must("cordon run --session s -- true");
  if (backend_is("seatbelt")) passed = list_names(marks);
}

Result Sandbox::call(const std::string& wrapper, const std::string& script) {
  start();
  Result result = out("exec " + wrapper + "cordon-hook exec --session s -- bash -c " + shell_quote(script));
  // Whether a checkpoint reports its progress depends on the speed of the machine alone.
  take_notices(result.text, "cordon: making a checkpoint: ");
  if (expects_late_news_) {
    for (const char* start : {"cordon: refused to ", "cordon: the system log says"})
      result.late_news += take_notices(result.text, start);
  }
  expects_late_news_ = expects_late_news_ || (!result.ok() && backend_is("seatbelt"));
  return result;
}

Result Sandbox::run(const std::string& script) { return call("", script); }

Result Sandbox::run_unheard(const std::string& script) { return call(without_listener(), script); }

Result Sandbox::human(const std::string& verb) {
  start();
  const size_t space = std::min(verb.find(' '), verb.size());
  return out(fmt::format("cordon {} --session s{}", verb.substr(0, space), verb.substr(space)));
}

pid_t Sandbox::background(const std::string& script) {
  const Command command = command_for("exec </dev/null >>\"$ROOT/background.log\" 2>&1; " + script);
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    if (chdir(project.c_str()) == 0)
      execve("/bin/bash", c_strings(command.arguments).data(), c_strings(command.environment).data());
    _exit(127);
  }
  children_.push_back(child);
  return child;
}

Json Sandbox::status() {
  const Result result = human("status --json");
  REQUIRE_MESSAGE(result.ok(), result);
  return parse_json(result.text);
}

pid_t Sandbox::supervisor() const {
  return parse_json(must("cordon session list --json")).at(0).at("supervisor").get<pid_t>();
}

void Sandbox::write_profile(const std::string& name, const std::string& text) const {
  make_directories(home + "/.config/cordon/profiles");
  replace_file(fmt::format("{}/.config/cordon/profiles/{}.json", home, name), text);
}

void Sandbox::init_git() const { must("git init -q; echo one > file; git add .; git commit -qm first"); }

StandInFault::StandInFault(const std::string& name) { replace_file(kFaults, name + "\n", 0644); }

StandInFault::~StandInFault() { unlink(kFaults); }

std::string serve_tcp_script(const std::string& name) {
  return fmt::format(R"(python3 -c 'import socket
s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1], flush=True)
while True:
    c = s.accept()[0]; open("{0}.hits", "a").write("x"); c.send(b"hello"); c.shutdown(1); c.recv(999)' > {0}.port)",
                     name);
}

std::string fetch_tcp_script(const std::string& name) {
  return fmt::format("until [ -s {0}.port ]; do sleep 0.02; done; cat < /dev/tcp/127.0.0.1/$(cat {0}.port)", name);
}

std::string listen_unix_script(const std::string& path, const std::string& log) {
  return fmt::format(R"(python3 -c 'import os, socket, sys
s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen(); open(sys.argv[2], "w").close()
while True:
    c = s.accept()[0]
    with open(sys.argv[2], "a") as log: log.write("hit\n")
    c.send(b"hello"); c.close()' {} {})",
                     path, log);
}

std::string connect_unix_script(const std::string& path) {
  return fmt::format(R"(python3 -c 'import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print(s.recv(5).decode())' {})",
                     path);
}

}  // namespace cordon::test
