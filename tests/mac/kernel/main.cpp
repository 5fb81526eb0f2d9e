// mac-kernel DIRECTORY COMMAND...: runs the command on a machine that has a stand-in for Apple's sandbox.
//
// The command gets a mount namespace with a /tmp of its own, in which this program is also sandbox-exec, log and
// netstat. This process plays the kernel: it compiles each profile, and judges the system calls of its sandbox.
// It keeps its files below DIRECTORY.

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <mutex>
#include <thread>

#include "mac/kernel/enforcer.hpp"
#include "mac/kernel/programs.hpp"
#include "mac/requests.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "support/user_namespace.hpp"

namespace cordon::test {
namespace {

class Kernel {
 public:
  explicit Kernel(const std::string& directory)
      : log_(directory + kSystemLog), socket_(listen_unix(directory + kKernelSocket)) {
    replace_file(log_, "");
  }

  [[noreturn]] void serve() {
    while (true) {
      std::thread([this, client = Channel(Fd(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)))]() mutable {
        try {
          if (const auto message = client.receive())
            std::visit([&](const auto& request) { answer(request, client); }, decode<KernelRequest>(*message));
        } catch (const std::exception&) {
          // The client was killed halfway.
        }
      }).detach();
    }
  }

 private:
  void answer(const Enter& request, Channel& client) {
    std::shared_ptr<Sbpl> profile;
    try {
      profile = std::make_shared<Sbpl>(request.profile, request.parameters);
      for (const auto& fault : current_faults()) profile->ignore_denials_of(fault);
    } catch (const std::exception& error) {
      return client.send(encode(Entered{0, error.what()}));
    }
    std::unique_lock lock(mutex_);
    const Entered entered{++last_};
    profiles_[entered.sandbox] = profile;
    lock.unlock();
    client.send(encode(entered));
    enforce(*profile, *decode<SharedFd>(client.receive().value()), log_);
  }

  /// A sandbox of another stand-in is not known here, and allows nothing.
  bool allows(uint64_t sandbox, const std::string& operation, const std::string& subject,
              const Sbpl::Facts& facts = {}) {
    std::unique_lock lock(mutex_);
    const auto profile = profiles_[sandbox].lock();
    lock.unlock();
    return sandbox == 0 || (profile && profile->allows(operation, subject, facts));
  }

  void answer(const Check& request, const Channel& client) {
    client.send(encode(allows(request.sandbox, request.operation, request.subject) ? 0 : EPERM));
  }

  /// As on a Mac, the sandbox is not asked about what a directory holds.
  void answer(const Clone& request, const Channel& client) {
    const auto& [sandbox, source, copy] = request;
    const auto facts = file_type(source) == FileType::Directory ? Sbpl::Facts{"DIRECTORY"} : Sbpl::Facts{};
    if (!allows(sandbox, "file-clone", source, facts) || !allows(sandbox, "file-read-data", source) ||
        !allows(sandbox, "file-write-create", copy))
      return client.send(encode(EPERM));
    if (exists(copy)) return client.send(encode(EEXIST));
    using std::filesystem::copy_options;
    std::error_code error;
    // It appears in one step.
    const std::string draft = copy + ".cloning";
    std::filesystem::copy(source, facts.empty() ? copy : draft, copy_options::recursive | copy_options::copy_symlinks,
                          error);
    if (!error && !facts.empty()) std::filesystem::rename(draft, copy, error);
    client.send(encode(error.value()));
  }

  std::string log_;
  Fd socket_;
  std::mutex mutex_;
  std::map<uint64_t, std::weak_ptr<const Sbpl>> profiles_;
  uint64_t last_ = static_cast<uint64_t>(getpid()) << 32;  ///< Several stand-ins can run side by side.
};

void dress_as_a_mac(const std::string& directory) {
  make_directories(directory + kUserTemp);
  make_directories(directory + "/bin", 0755);
  make_directories(directory + "/sbin", 0755);
  const std::string self = process_program(getpid());
  for (const auto& [name, target] : Variables{{"bin/sandbox-exec", self},
                                              {"bin/log", self},
                                              {"sbin/netstat", self},
                                              {"bin/" + name_of(kStandInDirectory), directory}})
    check(symlink(target.c_str(), join_path(directory, name).c_str()), "cannot make a link");
  if (geteuid() != 0) enter_user_namespace();
  check(unshare(CLONE_NEWNS), "cannot create a mount namespace");
  check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot keep mounts private");
  for (const std::string name : {"/bin", "/sbin"}) {
    const std::string layers = fmt::format("lowerdir={0}{1}:/usr{1}", directory, name);
    check(mount("overlay", ("/usr" + name).c_str(), "overlay", MS_RDONLY, layers.c_str()), "cannot add to /usr{}",
          name);
  }
  check(mount("tmpfs", "/tmp", "tmpfs", 0, "mode=1777"), "cannot mount /tmp");
}

int run_kernel(const Strings& arguments) {
  if (arguments.size() < 2) reject("usage: mac-kernel DIRECTORY COMMAND...");
  const std::string directory = make_unique_directory(arguments[0] + "/mac");
  dress_as_a_mac(directory);
  Kernel kernel(directory);
  // Some systems let a process read only its descendants' memory.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Strings command(arguments.begin() + 1, arguments.end());
  const pid_t child = start_child([&] { execvp(command[0].c_str(), c_strings(command).data()); });
  signal(SIGPIPE, SIG_IGN);
  allow_many_descriptors();
  std::thread([&] { kernel.serve(); }).detach();
  int status = 0;
  while (wait(&status) != child) continue;
  remove_tree(directory);
  _exit(exit_status(status));
}

}  // namespace
}  // namespace cordon::test

int main(int argc, char** argv) {
  using namespace cordon;
  return exit_status_of([&] {
    const Strings arguments(argv + 1, argv + argc);
    if (name_of(argv[0]) == "sandbox-exec") return test::run_sandbox_exec(arguments);
    if (name_of(argv[0]) == "netstat") return test::run_netstat(arguments);
    return name_of(argv[0]) == "log" ? test::run_log(arguments) : test::run_kernel(arguments);
  });
}
