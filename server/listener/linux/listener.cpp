#include "listener/listener.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <seccomp.h>
#include <sys/ioctl.h>

#include <cstdio>
#include <thread>

#include "listener/linux/listing.hpp"
#include "listener/linux/writes.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "sandbox/linux/privileges.hpp"
#include "sandbox/linux/trapped_calls.hpp"

namespace cordon {
namespace {

std::string kernel_text(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(256, '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(file ? read(file.get(), text.data(), text.size()) : 0, 0)));
  return text;
}

/// Reads each system call that stops, and answers it.
class CallListener {
 public:
  CallListener(SharedFd notifications, const Listening& listening)
      : listening_(listening), caller_(std::move(notifications)), writes_(listening, caller_) {}

  void run() {
    while (!caller_.is_over()) {
      if (!caller_.receive()) {
        writes_.tidy();
        continue;
      }
      try {
        serve();
      } catch (const std::exception&) {
        caller_.answer(writes_.doubt());
      }
    }
  }

 private:
  void serve() {
    const std::string& name = name_of_call();
    listening_.ledger->next_call(caller_.thread().id);
    if (name == kTrappedListing) return answer_listing(caller_, *listening_.own.get());
    const auto* trapped = std::find_if(kTrappedWrites.begin(), kTrappedWrites.end(),
                                       [&](const TrappedWrite& each) { return name == each.name; });
    if (trapped != kTrappedWrites.end()) return serve_write(*trapped);
    if (name == kTrappedOpenHow) announce_open_how();
    if (std::count(kTrappedNarrowings.begin(), kTrappedNarrowings.end(), name) == 0)
      return caller_.answer(writes_.doubt());
    writes_.note_narrowing();
    caller_.answer(WriteResult{});
  }

  const std::string& name_of_call() {
    const auto [known, is_new] = names_.try_emplace({caller_.call().arch, caller_.call().nr});
    if (is_new) {
      const std::unique_ptr<char, void (*)(void*)> name(
          seccomp_syscall_resolve_num_arch(caller_.call().arch, caller_.call().nr), std::free);
      known->second = name ? name.get() : "";
    }
    return known->second;
  }

  uint64_t argument(int position) const {
    const uint64_t value = position < 0 ? 0 : caller_.call().args[position];
    return is_64_bit() ? value : static_cast<uint32_t>(value);
  }
  bool is_64_bit() const { return (caller_.call().arch & __AUDIT_ARCH_64BIT) != 0; }
  int directory_at(int position) const { return position < 0 ? AT_FDCWD : static_cast<int>(argument(position)); }

  std::string path_at(int position) const { return caller_.text_at(argument(position)).value_or(""); }

  Spot locate(int directory, std::string path, LastLink last, bool may_be_directory, bool may_be_nameless = false) {
    while (may_be_directory && path.size() > 1 && path.ends_with('/')) path.pop_back();
    const bool is_named = !is_one_of(path.substr(path.rfind('/') + 1), {"", ".", ".."});
    return is_named || may_be_nameless ? caller_.locate(directory_at(directory), path, last) : Spot{};
  }

  void serve_write(const TrappedWrite& trapped) {
    LocatedWrite write{.call = {trapped.kind, ""}, .target = {}, .directory = directory_at(trapped.directory)};
    WriteCall& call = write.call;
    const auto flags = static_cast<int>(argument(trapped.flags));
    LastLink last = LastLink::Kept;
    const bool is_plain = read_details(trapped, flags, write, last);
    const bool writes_directly = call.kind == WriteKind::Open && (flags & (O_PATH | O_DIRECTORY)) == 0;
    if (!is_plain && call.kind != WriteKind::Rename && !writes_directly)
      return caller_.answer(call.creates() ? writes_.doubt() : WriteResult{});
    // The kernel refuses to remove or rename ".", but `mkdir -p` asks for it all the time.
    const bool may_be_nameless =
        call.kind == WriteKind::MakeDirectory || (last == LastLink::Followed && call.kind != WriteKind::Open);
    const bool may_be_directory =
        may_be_nameless || call.kind == WriteKind::RemoveDirectory || S_ISDIR(write.source.mode);
    const std::string typed = path_at(trapped.path);
    write.target = locate(trapped.directory, typed, last, may_be_directory, may_be_nameless);
    writes_.announce(write, typed);
    if (!is_plain) return caller_.answer(call.creates() ? writes_.doubt() : WriteResult{});
    const bool close_on_exec = (call.flags & O_CLOEXEC) != 0;
    caller_.answer(writes_.decide(std::move(write)), close_on_exec);
  }

  void announce_open_how() {
    uint64_t flags = O_WRONLY;
    caller_.read(argument(2), &flags, sizeof flags);
    if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0 || (flags & (O_PATH | O_DIRECTORY)) != 0) return;
    const std::string typed = path_at(1);
    writes_.announce(
        {.call = {.path = "", .flags = static_cast<int>(flags)}, .target = locate(0, typed, LastLink::Followed, false)},
        typed);
  }

  /// False for the rare forms that only the kernel can judge.
  bool read_details(const TrappedWrite& trapped, int flags, LocatedWrite& write, LastLink& last) {
    WriteCall& call = write.call;
    const uint64_t value = argument(trapped.value);
    call.mode = static_cast<mode_t>(value);
    write.must_be_new = call.creates();
    switch (call.kind) {
      case WriteKind::Open:
        call.flags = trapped.flags < 0 ? O_CREAT | O_WRONLY | O_TRUNC : flags;
        write.must_be_new = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
        if (!write.must_be_new && (flags & O_NOFOLLOW) == 0) last = LastLink::Followed;
        return (flags & (O_PATH | O_DIRECTORY | O_DIRECT)) == 0;
      case WriteKind::Symlink:
        call.source = path_at(trapped.source);
        return !call.source.empty();
      case WriteKind::Link:
        write.source = locate(trapped.source_directory, path_at(trapped.source),
                              (flags & AT_SYMLINK_FOLLOW) != 0 ? LastLink::Followed : LastLink::Kept, false);
        return true;
      case WriteKind::Rename:
        write.must_be_new = flags == RENAME_NOREPLACE;
        write.exchanges = flags == RENAME_EXCHANGE;
        write.source = locate(trapped.source_directory, path_at(trapped.source), LastLink::Kept, true);
        return flags == 0 || write.must_be_new;
      case WriteKind::Remove:
        if (flags == AT_REMOVEDIR) call.kind = WriteKind::RemoveDirectory;
        return true;
      case WriteKind::SetTimes:
        call.times.fill({0, UTIME_NOW});
        if (flags == 0) last = LastLink::Followed;
        return is_64_bit() && (value == 0 || caller_.read(value, call.times.data(), sizeof call.times));
      default:
        call.length = static_cast<off_t>(value);
        if (!call.changes_directory(true)) last = LastLink::Followed;
        return true;
    }
  }

  const Listening& listening_;
  Caller caller_;
  Writes writes_;
  std::map<std::pair<uint32_t, int>, std::string> names_;
};

}  // namespace

void start_listener(const SharedFd& notifications, const std::shared_ptr<const Listening>& listening) {
  // From Linux 6.6 the caller and the listener can take turns on one processor, which halves the cost of a stop.
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, uint64_t);
  ioctl(notifications->get(), kSetFlags, 1UL);
  std::thread([notifications, listening] {
    try {
      // What it opens for a caller, it opens with no more rights than the caller has. Capabilities belong to a thread.
      drop_capabilities();
      CallListener(notifications, *listening).run();
    } catch (const std::exception& error) {
      // With the descriptor closed, the call's writes fail with ENOSYS.
      complain(error.what());
    }
  }).detach();
}

bool has_left_system_call(const WritingThread& thread) {
  const std::string process = fmt::format("/proc/{}", thread.id);
  // It says "running" unless the thread sleeps, and then it starts with the number of the call.
  const std::string state = kernel_text(process + "/syscall");
  if (state.empty()) return access(process.c_str(), F_OK) != 0;
  return parse_number(state.substr(0, state.find(' '))).value_or(thread.call) != thread.call;
}

std::string core_file_pattern() {
  const std::string setting(trim(kernel_text("/proc/sys/kernel/core_pattern")));
  if (setting.starts_with('|') || setting.starts_with('@')) return "";
  std::string pattern = setting.substr(setting.rfind('/') + 1);
  if (!contains(setting, "%p") && trim(kernel_text("/proc/sys/kernel/core_uses_pid")) != "0") pattern += ".%p";
  for (size_t at = pattern.find('%'); at != kNone; at = pattern.find('%')) pattern.replace(at, 2, "*");
  return pattern;
}

}  // namespace cordon
