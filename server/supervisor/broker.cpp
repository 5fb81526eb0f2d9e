#include "supervisor/broker.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "protocol/codec.hpp"

namespace cordon {
namespace {

Fd open_fifo(const std::string& path, int mode) {
  Fd fifo = open_without_links(path, mode | O_NONBLOCK);
  struct stat info {};
  if (fifo && (fstat(fifo.get(), &info) != 0 || !S_ISFIFO(info.st_mode))) fifo.reset();
  return fifo;
}

void write_commands(const std::string& directory, const Capabilities& can) {
  Strings names{"ssh", "scp", "sftp", "cordon-connect"};
  if (!can.signals_across_calls) names.insert(names.end(), {"kill", "pkill"});
  if (!can.lists_processes) names.insert(names.end(), {"ps", "pgrep", "lsof"});
  if (can.has_own_git()) names.emplace_back("git");
  // A script's first line cannot name a path with a blank in it.
  const std::string helper = directory + "/.cordon-hook";
  unlink(helper.c_str());
  check(symlink(sibling_program("cordon-hook").c_str(), helper.c_str()), "cannot create {}", helper);
  for (const auto& name : names) replace_file(join_path(directory, name), fmt::format("#!{} command\n", helper), 0700);
  replace_file(
      directory + "/prelude.sh",
      fmt::format("kill() {{ builtin kill \"$@\" 2>/dev/null || {}/kill \"$@\"; }}\n", shell_quote(directory)));
}

}  // namespace

Broker::Broker(SessionParts& parts) : parts_(parts), paths_{parts.cache.record().temp} {
  remove_tree(paths_.requests());
  check(mkfifo(paths_.requests().c_str(), 0600), "cannot create {}", paths_.requests());
  requests_ = open_fifo(paths_.requests(), O_RDWR);
  if (!requests_) fail("cannot open {}", paths_.requests());
  write_commands(paths_.commands(), parts.backend.capabilities());
  watch_.emplace(parts.io, requests_.get(), [this] { serve(); });
}

void Broker::serve() {
  constexpr size_t kLongestRequest = 3 * kMaxDocument;
  // One at a time, so that a flood of them does not hold up anything else.
  int64_t number = 0;
  if (read(requests_.get(), &number, sizeof number) != sizeof number) return;
  bool done = false;
  try {
    const Message message{read_untrusted(paths_.request(number), kLongestRequest).value_or(""), {}};
    done = std::visit([this](const auto& request) { return carry_out(request); }, decode<BrokerRequest>(message));
  } catch (const Error&) {
    // The command says that it failed. A log entry would let it fill the disk.
  }
  if (const Fd answer = open_fifo(paths_.answer(number), O_WRONLY)) write_all(answer.get(), done ? "y" : "n");
}

bool Broker::carry_out(const SignalJobs& request) {
  if (request.number < 0 || request.number >= NSIG || request.target < INT32_MIN) return false;
  bool found = false;
  for (const Job& job : parts_.backend.jobs()) {
    const bool in_group = request.target < -1 && process_info(job.pid).value_or(ProcessInfo{}).group == -request.target;
    if (job.pid != request.target && !in_group) continue;
    parts_.backend.signal(job, request.number);
    found = true;
  }
  return found;
}

bool Broker::carry_out(const ListJobs& request) {
  std::vector<ListedJob> listed;
  for (const Job& job : parts_.backend.jobs()) {
    const ProcessInfo info = process_info(job.pid).value_or(ProcessInfo{});
    listed.push_back({job.pid, info.parent, info.group, process_program(job.pid), job.command,
                      request.with_sockets ? tcp_sockets(job.pid) : std::vector<TcpSocket>{}});
  }
  replace_file(paths_.jobs(), encode(listed).bytes);
  return true;
}

bool Broker::carry_out(const ChangeGitConfig& request) {
  parts_.policy.current();
  return parts_.calls.busy() && parts_.settings.change(request, parts_.calls.latest_id());
}

}  // namespace cordon
