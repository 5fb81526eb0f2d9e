#include "sandbox/signals.hpp"

#include "os/error.hpp"

namespace cordon {
namespace {

volatile sig_atomic_t write_end = -1;

void on_signal(int number) {
  const int saved = errno;
  const auto byte = static_cast<char>(number);
  [[maybe_unused]] const auto written = write(write_end, &byte, 1);
  errno = saved;
}

}  // namespace

SignalPipe::SignalPipe() : pipe_(make_pipe()) {
  set_nonblocking(pipe_.write.get());
  write_end = pipe_.write.get();
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH}) {
    struct sigaction old {};
    sigaction(number, nullptr, &old);
    if (old.sa_handler == SIG_IGN && number != SIGCHLD) continue;
    sigaction(number, &action, nullptr);
    replaced_.emplace_back(number, old);
  }
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  sigprocmask(SIG_UNBLOCK, &child_ended, &old_mask_);
}

int SignalPipe::next() {
  char number = 0;
  check(retry([&] { return read(fd(), &number, 1); }), "cannot wait for a signal");
  return number;
}

void SignalPipe::restore() const {
  for (const auto& [number, old] : replaced_) sigaction(number, &old, nullptr);

  sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
}

}  // namespace cordon
