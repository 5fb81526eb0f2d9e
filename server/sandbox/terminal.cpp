#include "sandbox/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include <algorithm>
#include <array>

#include "os/error.hpp"
#include "os/process.hpp"
#include "sandbox/signals.hpp"

namespace cordon {
namespace {

void set_foreground(int terminal, pid_t group) {
  const auto old = signal(SIGTTOU, SIG_IGN);
  tcsetpgrp(terminal, group);
  signal(SIGTTOU, old);
}

int first_terminal() {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
    if (isatty(fd) != 0) return fd;
  }
  return -1;
}

/// In `cordon run -- CMD | less` the keyboard is the pager's, until the command asks for it.
bool in_pipeline() {
  struct stat info {};
  return fstat(STDOUT_FILENO, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode));
}

class Relay {
 public:
  Relay(Fd master, Fd wants_input, bool takes_input)
      : master_(std::move(master)), wants_input_(std::move(wants_input)), takes_input_(takes_input) {
    // With stdin redirected, a password prompt still reads the terminal.
    keyboard_ = Fd(isatty(STDIN_FILENO) != 0 ? dup(STDIN_FILENO) : open("/dev/tty", O_RDWR | O_CLOEXEC));
    set_nonblocking(master_.get());
  }
  ~Relay() { release_keyboard(); }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  void copy_size() const {
    winsize size{};
    if (ioctl(screen_, TIOCGWINSZ, &size) == 0) ioctl(master_.get(), TIOCSWINSZ, &size);
  }

  const std::string& shown() const { return shown_; }

  int run(pid_t leader) {
    SignalPipe signals;
    while (true) {
      int status = 0;
      if (check(waitpid(leader, &status, WNOHANG | WUNTRACED), "cannot wait") == leader) {
        drain_output();
        if (!WIFSTOPPED(status)) return exit_status(status);
        suspend();
        kill(leader, SIGCONT);
      }
      claim_keyboard();
      if (!wait_and_copy(signals.fd())) continue;
      const int number = signals.next();
      if (number == SIGWINCH) {
        copy_size();
      } else if (number != SIGCHLD && number != SIGCONT) {
        kill(leader, number);
      }
    }
  }

 private:
  /// True if a signal waits. Uses select because poll does not work on macOS's terminals.
  bool wait_and_copy(int signals) {
    fd_set readable;
    fd_set writable;
    FD_ZERO(&readable);
    FD_ZERO(&writable);
    FD_SET(signals, &readable);
    FD_SET(master_.get(), &readable);
    if (wants_input_) FD_SET(wants_input_.get(), &readable);
    if (raw_ && typed_.empty()) FD_SET(keyboard_.get(), &readable);
    if (!typed_.empty()) FD_SET(master_.get(), &writable);
    // A shell sends no signal when it brings a running job to the foreground.
    timeval soon{0, 200'000};
    const int highest = std::max({signals, master_.get(), wants_input_.get(), keyboard_.get()});
    if (select(highest + 1, &readable, &writable, nullptr, takes_input_ && !raw_ ? &soon : nullptr) <= 0) return false;

    if (FD_ISSET(master_.get(), &readable)) copy_output();
    if (wants_input_ && FD_ISSET(wants_input_.get(), &readable)) {
      takes_input_ = read(wants_input_.get(), buffer_.data(), 1) == 1 || takes_input_;
      wants_input_.reset();
    }
    if (raw_ && FD_ISSET(keyboard_.get(), &readable)) read_keyboard();
    if (!typed_.empty()) {
      typed_.erase(0, static_cast<size_t>(std::max<ssize_t>(write(master_.get(), typed_.data(), typed_.size()), 0)));
    }
    return FD_ISSET(signals, &readable);
  }

  void read_keyboard() {
    const ssize_t count = read(keyboard_.get(), buffer_.data(), buffer_.size());
    if (count > 0) {
      typed_.append(buffer_.data(), static_cast<size_t>(count));
    } else if (count == 0 || errno == EIO) {
      release_keyboard();
      keyboard_.reset();
    }
  }

  bool copy_output() {
    const ssize_t count = read(master_.get(), buffer_.data(), buffer_.size());
    if (count <= 0) return false;
    if (shown_.size() > 2 * buffer_.size()) shown_.erase(0, shown_.size() - buffer_.size());
    shown_.append(buffer_.data(), static_cast<size_t>(count));
    return write_all(screen_, {buffer_.data(), static_cast<size_t>(count)});
  }

  /// Bounded, because a background job may never stop writing.
  void drain_output() {
    int reads = 64;
    while (reads > 0 && copy_output()) --reads;
  }

  void claim_keyboard() {
    if (raw_ || !takes_input_ || !keyboard_) return;
    const pid_t foreground = tcgetpgrp(keyboard_.get());
    if ((foreground >= 0 && foreground != getpgrp()) || tcgetattr(keyboard_.get(), &saved_) != 0) return;
    termios raw = saved_;
    cfmakeraw(&raw);
    if (in_pipeline()) raw.c_oflag = saved_.c_oflag;
    raw_ = tcsetattr(keyboard_.get(), TCSANOW, &raw) == 0;
    copy_size();
  }

  void release_keyboard() {
    // Flushed, so that the terminal's answers to the command's last escape sequences do not reach the user's shell.
    if (std::exchange(raw_, false)) tcsetattr(keyboard_.get(), TCSAFLUSH, &saved_);
  }

  void suspend() {
    release_keyboard();
    struct sigaction stop {};
    struct sigaction old {};
    stop.sa_handler = SIG_DFL;
    sigaction(SIGTSTP, &stop, &old);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &old, nullptr);
  }

  Fd master_;
  Fd wants_input_;
  Fd keyboard_;
  int screen_ = first_terminal();
  bool takes_input_;
  bool raw_ = false;
  termios saved_{};
  std::string typed_;
  std::string shown_;
  std::array<char, 8192> buffer_{};
};

int lead_session(int terminal, TerminalSide side, const std::function<int(TerminalSide*)>& run) {
  try {
    check(setsid(), "cannot start a terminal session");
    check(ioctl(terminal, TIOCSCTTY, 0), "cannot take the pseudo-terminal");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
      if (isatty(fd) != 0) check(dup2(terminal, fd), "cannot attach the pseudo-terminal");
    }
    const int status = run(&side);
    side.take_foreground();
    return status;
  } catch (const std::exception& error) {
    complain(fmt::format("the command was not run: {}", error.what()));
    return kExitNotConfined;
  }
}

}  // namespace

void TerminalSide::adopt_command() const {
  check(setpgid(0, 0), "cannot start a process group");
  if (foreground_) set_foreground(terminal_, getpid());
}

void TerminalSide::command_stopped(pid_t command, int signal_number) {
  if (!foreground_ && (signal_number == SIGTTIN || signal_number == SIGTTOU)) {
    foreground_ = true;
    set_foreground(terminal_, command);
    write_all(wants_input_, "k");
  } else {
    raise(SIGSTOP);
  }
  kill(-command, SIGCONT);
}

void TerminalSide::take_foreground() const { set_foreground(terminal_, getpgrp()); }

bool has_terminal() { return first_terminal() >= 0; }

int relay_terminal(PseudoTerminal pty, const std::function<int(TerminalSide*)>& run, std::string& shown) {
  termios settings{};
  if (tcgetattr(first_terminal(), &settings) == 0) tcsetattr(pty.slave.get(), TCSANOW, &settings);
  const bool foreground = isatty(STDIN_FILENO) != 0 && !in_pipeline();
  Pipe wants_input = make_pipe();
  std::optional<Relay> relay(std::in_place, std::move(pty.master), std::move(wants_input.read), foreground);
  relay->copy_size();
  const pid_t leader = check(fork(), "cannot start a process");
  if (leader == 0) {
    relay.reset();
    _exit(lead_session(pty.slave.get(), {pty.slave.get(), foreground, wants_input.write.get()}, run));
  }
  const int status = relay->run(leader);
  shown = relay->shown();
  return status;
}

}  // namespace cordon
