#include "supervisor/signal_broker.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

Fd open_fifo(const std::string& path, int mode) {
  Fd fifo = open_without_links(path, mode | O_NONBLOCK);
  struct stat info {};
  if (fifo && (fstat(fifo.get(), &info) != 0 || !S_ISFIFO(info.st_mode))) fifo.reset();
  return fifo;
}

/// As for kill(2), a negative target is a process group.
bool signal_jobs(Backend& backend, int64_t target, int number) {
  bool found = false;
  for (const Job& job : backend.jobs()) {
    if (job.pid != target && (target >= -1 || process_info(job.pid).value_or(ProcessInfo{}).group != -target)) continue;
    backend.signal(job, number);
    found = true;
  }
  return found;
}

}  // namespace

SignalBroker::SignalBroker(std::string temp) : temp_(std::move(temp)) {
  const std::string path = temp_ + "/tmp/.cordon-signals";
  remove_tree(path);
  check(mkfifo(path.c_str(), 0600), "cannot create {}", path);
  requests_ = open_fifo(path, O_RDWR);
  if (!requests_) fail("cannot open {}", path);
  const std::string command = shell_join({sibling_program("cordon-hook"), "kill", temp_ + "/tmp"});
  replace_file(temp_ + "/bin/kill", fmt::format("#!/bin/sh\nexec {} \"$@\"\n", command), 0700);
  replace_file(temp_ + "/bin/prelude.sh",
               fmt::format("kill() {{ builtin kill \"$@\" 2>/dev/null || {} \"$@\"; }}\n", command));
}

// A request is "SIGNAL TARGET NUMBER", and the answer goes to the FIFO that NUMBER names.
void SignalBroker::serve(Backend& backend) {
  std::array<char, 4096> buffer;
  const ssize_t size = read(requests_.get(), buffer.data(), buffer.size());
  for (const auto& line : split({buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}, '\n')) {
    const Strings words = split(line, ' ');
    if (words.size() != 3) continue;
    const auto number = parse_number(words[0]);
    const auto target = parse_number(words[1]);
    const auto answer_to = parse_number(words[2]);
    if (!number || !target || !answer_to || *number < 0 || *number >= NSIG || *target < INT32_MIN) continue;
    const bool done = signal_jobs(backend, *target, static_cast<int>(*number));
    if (const Fd answer = open_fifo(fmt::format("{}/tmp/.cordon-answer-{}", temp_, *answer_to), O_WRONLY)) {
      write_all(answer.get(), done ? "y" : "n");
    }
  }
}

}  // namespace cordon
