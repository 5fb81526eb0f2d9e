#include "support/sandbox.hpp"

namespace cordon::test {
namespace {

/// A real terminal with a plain interactive shell in it.
class Terminal {
 public:
  explicit Terminal(Sandbox& box) : box_(box) {
    box.start();
    tmux("-f /dev/null new-session -d -x 120 -y 50 \"PS1='out> ' bash --norc\"");
    expect("out>");
  }
  ~Terminal() { box_.out("cd $ROOT; tmux -S t kill-server"); }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  std::string tmux(const std::string& arguments) const {
    return box_.must("cd $ROOT; SHELL=/bin/bash tmux -S t " + arguments);
  }
  void type(const std::string& line) const { tmux("send-keys -l " + shell_quote(line) + " \\; send-keys Enter"); }
  void press(const std::string& key) const { tmux("send-keys " + key); }
  std::string screen() const { return tmux("capture-pane -pJ"); }
  void expect(const std::string& text) const {
    std::string seen;
    REQUIRE_MESSAGE(eventually([&] { return contains(seen = screen(), text); }), text, " is not in:\n", seen);
  }
  void expect_prompt(const std::string& prompt) const {
    std::string seen;
    REQUIRE_MESSAGE(eventually([&] { return trim(seen = screen()).ends_with(prompt); }), seen);
  }

 private:
  Sandbox& box_;
};

}  // namespace

TEST_CASE("a confined shell has job control") {
  Sandbox box;
  const Terminal terminal(box);
  terminal.type("cd $PROJECT; cordon run --session s -- env PS1='in> ' bash --norc");
  terminal.expect("\nin>");
  terminal.type("sh -c 'echo started-$((1+1)); exec sleep 60'");
  terminal.expect("started-2");
  terminal.press("C-z");
  terminal.expect("Stopped");
  terminal.type("bg; jobs");
  terminal.expect("Running");
  terminal.type("fg");
  // Typed ahead, Ctrl-C could reach the shell instead.
  REQUIRE(eventually([&] { return trim(terminal.screen()).ends_with("exec sleep 60'"); }));
  REQUIRE(eventually([&] {
    terminal.press("C-c");
    return trim(terminal.screen()).ends_with("in>");
  }));
  terminal.tmux("resize-window -x 100 -y 40");
  REQUIRE(eventually([&] {
    terminal.type("stty size");
    return contains(terminal.screen(), "40 100");
  }));
  terminal.type("exit 5");
  terminal.expect_prompt("out>");
  terminal.type("echo status-$?");
  terminal.expect("status-5");
}

TEST_CASE("a confined command can be suspended, resumed and interrupted from the user's shell") {
  Sandbox box;
  const Terminal terminal(box);
  terminal.type(
      "cd $PROJECT; cordon run --session s -- sh -c 'echo ready-$((1+1)); read a; echo got-$a; exec sleep 60'");
  terminal.expect("ready-2");
  terminal.press("C-z");
  terminal.expect("Stopped");
  terminal.type("fg");
  terminal.type("word");
  terminal.expect("got-word");
  terminal.press("C-c");
  terminal.expect_prompt("out>");
  terminal.type("echo status-$?; cordon run --session s -- sh -c 'read a; echo $a' | tr a-z A-Z");
  terminal.expect("status-130");
  terminal.type("piped");
  terminal.expect("PIPED");
}

TEST_CASE("nothing inside can type into the user's terminal, or read it after the call") {
  Sandbox box;
  const Terminal terminal(box);
  replace_file(box.project + "/type.py",
               "import fcntl, termios\nfor c in b'touch typed\\n': fcntl.ioctl(0, termios.TIOCSTI, bytes([c]))\n");
  terminal.type(
      "cd $PROJECT; cordon run --session s -- bash -c 'python3 type.py; echo x > '$(tty)'; exec 3<&0; cat <&3 > heard "
      "&'; echo end-$((1+1))");
  terminal.expect("end-2");
  terminal.type("echo pass$((1+1))word");
  terminal.expect("pass2word");
  CHECK_FALSE(exists(box.project + "/typed"));
  CHECK_FALSE(contains(content_of(box.project + "/heard"), "pass"));
  // Newer kernels can refuse it to everyone, and then there is no control to run.
  SKIP_IF(!on_linux() || content_of("/proc/sys/dev/tty/legacy_tiocsti") == "0\n");
  terminal.type("python3 type.py");
  CHECK(eventually([&] { return exists(box.project + "/typed"); }));
}

}  // namespace cordon::test
