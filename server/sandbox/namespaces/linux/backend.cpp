#include "sandbox/namespaces/linux/backend.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"
#include "sandbox/landlock/linux/ruleset.hpp"
#include "sandbox/linux/seccomp.hpp"
#include "sandbox/namespaces/linux/init.hpp"
#include "sandbox/namespaces/linux/mounts.hpp"
#include "sandbox/namespaces/linux/network.hpp"
#include "sandbox/namespaces/plan.hpp"

namespace cordon {
namespace {

/// The paths that sockets of the host's network namespace are bound to.
Strings bound_sockets() {
  const Fd table(check(open("/proc/self/net/unix", O_RDONLY | O_CLOEXEC), "cannot list the host's sockets"));
  std::set<std::string> bound;
  for (const auto& line : split(read_all(table.get()), '\n')) {
    const size_t start = line.find(" /");
    if (start != std::string::npos && line.find('@') > start) bound.insert(line.substr(start + 1));
  }
  std::set<std::string> paths;
  for (const auto& path : bound) {
    struct stat info {};
    if (stat(path.c_str(), &info) == 0 && S_ISSOCK(info.st_mode)) paths.insert(resolve(path).path);
  }
  return {paths.begin(), paths.end()};
}

/// A mount costs every call time, and /etc/shadow needs none unless the user is root.
bool is_needless(const MountStep& step, const Policy& policy) {
  struct stat info {};
  const char* path = step.path.c_str();
  return step.kind == MountStep::Kind::Hide && !step.create && lstat(path, &info) == 0 && info.st_uid != geteuid() &&
         access(path, R_OK) != 0 && access(path, W_OK) != 0 && access(path, X_OK) != 0 &&
         Walk::to(policy, parent_of(step.path)).view() == View::ReadOnly;
}

/// Returns the files that commands see another version of, each with the name of that version in `temp`.
std::map<std::string, std::string> write_own_system_files(const std::string& temp) {
  std::map<std::string, std::string> names;
  const auto replace = [&](const std::string& file, const std::string& content) {
    names[file] = fmt::format("system-{}-{}", names.size(), name_of(file));
    replace_file(join_path(temp, names[file]), content, 0644);
  };
  // Every other name goes to the gateway's resolver, which has to see it to know it again.
  utsname system{};
  uname(&system);
  replace("/etc/hosts", fmt::format("127.0.0.1 localhost {}\n::1 localhost ip6-localhost\n", system.nodename));
  replace("/etc/resolv.conf", "nameserver 127.0.0.1\n");
  // root's files seem to be nobody's here, and ssh gives up on an included file that is neither root's nor the user's.
  Strings included{"/etc/crypto-policies/back-ends/openssh.config"};
  for (const auto& name : list_names("/etc/ssh/ssh_config.d")) included.push_back("/etc/ssh/ssh_config.d/" + name);
  for (const auto& file : included) {
    const auto content = geteuid() == 0 ? std::nullopt : read_untrusted(resolve(file).path, kMaxDocument);
    if (content) replace(file, *content);
  }
  return names;
}

class NamespaceBackend : public Backend {
 public:
  explicit NamespaceBackend(std::string temp)
      : init_(std::make_unique<NamespaceInit>()),
        layout_{std::move(temp)},
        replaced_(write_own_system_files(layout_.temp)) {}

  std::string name() const override { return "linux"; }
  bool signals_across_calls() const override { return true; }

  std::string summary() const override {
    return uses_landlock() ? fmt::format("namespaces, Landlock ABI {}, seccomp", abi_) : "namespaces and seccomp";
  }

  std::vector<Gap> gaps() const override {
    std::vector<Gap> gaps{
        {"project-sockets", "a socket that a program of yours opens in a writable place may be within reach"}};
    if (!uses_landlock()) {
      gaps.push_back({"fifos",
                      "without Landlock (ABI 2 or later), a command can write to a file given as its stdin and to "
                      "the host's FIFOs, and a background job can use the grants of later calls"});
    }
    if (abi_ < kAbiUnixSockets) {
      gaps.push_back(
          {"late-sockets",
           fmt::format("a host socket that appears after a call began is within that call's reach, unless it "
                       "is in {}/run or a temp directory",
                       layout_.overlay_home ? "the home, " : "")});
    }
    return gaps;
  }

  Json plan(const Policy& policy, Survey survey, CallId call) override {
    const auto has = [&](const char* name) { return policy.features.contains(name); };
    if (has(feature::kHostProcesses)) among_hosts_.insert(call);
    if (!alive()) fail("the session's namespaces have ended; a new supervisor takes over in a moment");
    if (!layout_.layers.contains(policy.home) && !std::exchange(probed_, true)) probe_overlay(policy.home);
    survey.host_sockets = bound_sockets();
    if (!layout_.layers.empty() && !namespaces_.empty()) survey.stale_files = stale_files(policy);
    for (const auto& [file, name] : replaced_) {
      const std::string path = resolve(file).path;
      if (file_type(path) == FileType::File) survey.replaced_files[path] = name;
    }
    if (planned_for_ == survey) return plan_;
    auto steps = plan_mounts(policy, survey, layout_);
    std::erase_if(steps, [&](const MountStep& step) { return is_needless(step, policy); });
    for (const auto& path : has(feature::kGpu) ? Strings{} : init_->gpus())
      steps.push_back({MountStep::Kind::Hide, path, "", file_type(path) == FileType::Directory});
    LandlockRules landlock{uses_landlock() ? abi_ : 0};
    landlock.paths = {{"/dev", Reach::Write}, {"/proc", Reach::Write}};
    for (const MountStep& step : steps) {
      if (step.kind == MountStep::Kind::Writable) landlock.paths.push_back({step.path, Reach::Write});
    }
    planned_for_ = std::move(survey);
    const FilterOptions options{true, abi_, false, has(feature::kProfiling), has(feature::kNestedSandboxes)};
    return plan_ = {{"backend", name()},
                    {"layers", layout_.layers},
                    {"mounts", steps},
                    {"landlock", landlock},
                    {"seccomp", Json::binary(seccomp_filter(options))},
                    {"host_processes", has(feature::kHostProcesses)}};
  }

  void open_layer(const std::string& root, const LayerPlace& place) override {
    try {
      init_->mount_layer(root, place);
    } catch (const Error& error) {
      if (error.code != EINVAL) throw;
      fail("the kernel refuses an overlay, as it does if something is mounted below the directory");
    }
    // The kernel makes these with no access at all, and then not even `rm -r` of the state would work.
    for (const char* name : {"/work", "/work/incompat", "/work/incompat/volatile"})
      chmod((place.work() + name).c_str(), 0700);
    layout_.layers[root] = place.view();
    uppers_[root] = place.upper();
  }

  PrivateNetwork* private_network() override { return network_.get(); }
  bool alive() const override { return init_->alive(); }
  std::vector<int> descriptors() const override { return {init_->pidfd(), init_->terminals()}; }

  // Holding the namespace also moves the cost of tearing it down out of the call.
  void call_started(CallId call, std::vector<Fd>&& handles) override {
    struct stat info {};
    check(fstat(handles.at(0).get(), &info), "cannot examine a call's namespace");
    namespaces_[call] = {std::move(handles.at(0)), info.st_ino};
  }

  void plan_afresh() override { planned_for_.reset(); }
  // Closing the last handle waits for the kernel to tear the namespace down, and the next call must not wait with it.
  void forget(const std::vector<CallId>& calls) override {
    std::vector<Fd> handles;
    for (const CallId call : calls) {
      among_hosts_.erase(call);
      if (auto ended = namespaces_.extract(call)) handles.push_back(std::move(ended.mapped().handle));
    }
    if (!handles.empty()) std::thread([closing = std::move(handles)] {}).detach();
  }

  void guard_again(CallId call, const Policy& policy, const Strings& paths) override {
    std::vector<MountStep> steps;
    for (const auto& path : paths) {
      const FileType type = file_type(path);
      if (type == FileType::Missing || type == FileType::Symlink) continue;
      const Walk parent = Walk::to(policy, parent_of(path));
      const View view = parent.into(name_of(path), type == FileType::Directory).view();
      if (view == View::Hidden && parent.view() != View::Hidden) {
        steps.push_back({MountStep::Kind::Hide, path, "", type == FileType::Directory, parent.view() == View::Layered});
      } else if (view == View::ReadOnly && parent.view() == View::Writable) {
        steps.push_back({MountStep::Kind::ReadOnly, path, path});
      }
    }
    add_to_running(call, steps);
  }

  // Connections that are open stay open.
  void withdraw_sockets(CallId call, const Policy& policy, const Strings& paths) override {
    std::vector<MountStep> steps;
    for (const auto& path : paths) {
      if (S_ISSOCK(examine(path).st_mode) && !judge_socket(policy, path).allowed())
        steps.push_back({MountStep::Kind::Hide, path, "", false});
    }
    add_to_running(call, steps);
  }

  std::vector<Job> jobs() override {
    std::vector<Job> found = jobs_among_hosts();
    for (const auto& entry : list_directory(init_->proc())) {
      const int64_t pid = parse_number(entry.name).value_or(0);
      if (pid > 1) found.push_back({static_cast<int>(pid), call_of(init_->proc(), entry.name), command_of(entry.name)});
    }
    return found;
  }

  bool idle() override { return !init_->signal_all(0) && jobs_among_hosts().empty(); }

  void signal(const Job& job, int number) override {
    if (job.among_hosts) return void(kill(job.pid, number));
    const Fd process(openat(init_->proc(), std::to_string(job.pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (process) syscall(SYS_pidfd_send_signal, process.get(), number, nullptr, 0);
  }

  void signal_all(int number) override {
    init_->signal_all(number);
    for (const Job& job : jobs_among_hosts()) signal(job, number);
  }

 private:
  struct Namespace {
    Fd handle;
    ino_t inode = 0;
  };

  // ABI 1 forbids every rename between directories, which costs more than it adds to the mounts.
  bool uses_landlock() const { return abi_ >= kAbiRefer; }

  /// The kernel refuses an overlay of a directory with a mount below it, and of some network file systems.
  void probe_overlay(const std::string& home) {
    try {
      run_forked([&] {
        check(setns(init_->pidfd(), CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID), "cannot join the session");
        run_forked([&] { overlay_of(home); });
      });
    } catch (const Error&) {
      layout_.overlay_home = false;
    }
  }

  /// An overlay keeps a name tied to the file that a job has open, even after the user has replaced that file.
  std::set<std::string> stale_files(const Policy& policy) const {
    std::set<std::string> stale;
    for (const auto& process : list_directory(init_->proc())) {
      if (parse_number(process.name).value_or(0) <= 1) continue;
      Strings links{process.name + "/exe"};
      const Fd open_files(openat(init_->proc(), (process.name + "/fd").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      for (const auto& entry : list_directory(open_files.get())) links.push_back(process.name + "/fd/" + entry.name);
      for (const auto& link : links) {
        const std::string path = link_target(init_->proc(), link);
        const FileRule* layer = path.starts_with('/') ? Walk::to(policy, path, Via::Command, false).layer() : nullptr;
        struct stat seen {};
        if (layer == nullptr || fstatat(init_->proc(), link.c_str(), &seen, 0) != 0) continue;
        const struct stat real = examine(path);
        const std::string own = uppers_.at(layer->path) + path.substr(layer->path.size());
        if (S_ISREG(seen.st_mode) && S_ISREG(real.st_mode) && real.st_ino != seen.st_ino && !exists(own))
          stale.insert(path);
      }
    }
    return stale;
  }

  void add_to_running(CallId call, const std::vector<MountStep>& steps) {
    if (steps.empty() || !namespaces_.contains(call)) return;
    run_forked([&] {
      check(setns(init_->pidfd(), CLONE_NEWUSER | CLONE_NEWNS), "cannot join the session");
      for (const auto& [root, view] : layout_.layers) refresh_layer(view);
      check(setns(namespaces_.at(call).handle.get(), CLONE_NEWNS), "cannot join a running call");
      add_guards(steps);
    });
  }

  std::vector<Job> jobs_among_hosts() const {
    std::vector<Job> found;
    for (const pid_t pid : among_hosts_.empty() ? std::vector<pid_t>{} : all_processes()) {
      const CallId call = call_of(AT_FDCWD, fmt::format("/proc/{}", pid));
      if (among_hosts_.contains(call)) found.push_back({pid, call, join(process_arguments(pid), " "), true});
    }
    return found;
  }

  CallId call_of(int proc, const std::string& pid) const {
    struct stat info {};
    if (fstatat(proc, (pid + "/ns/mnt").c_str(), &info, 0) != 0) return 0;
    const auto found = std::find_if(namespaces_.begin(), namespaces_.end(),
                                    [&](const auto& each) { return each.second.inode == info.st_ino; });
    return found == namespaces_.end() ? 0 : found->first;
  }

  std::string command_of(const std::string& pid) const {
    const Fd file(openat(init_->proc(), (pid + "/cmdline").c_str(), O_RDONLY | O_CLOEXEC));
    std::string line(256, '\0');
    line.resize(static_cast<size_t>(std::max<ssize_t>(read(file.get(), line.data(), line.size()), 0)));
    return join(split(line, '\0'), " ");
  }

  int abi_ = landlock_abi();
  std::unique_ptr<NamespaceInit> init_;
  std::unique_ptr<PrivateNetwork> network_ = network_of(*init_);
  Layout layout_;
  std::map<std::string, std::string> uppers_;
  bool probed_ = false;
  std::set<CallId> among_hosts_;  ///< calls that stay in the host's pid namespace
  std::map<std::string, std::string> replaced_;
  std::optional<Survey> planned_for_;
  Json plan_;
  std::map<CallId, Namespace> namespaces_;
};

}  // namespace

std::unique_ptr<Backend> start_namespace_backend(const std::string& temp) {
  return std::make_unique<NamespaceBackend>(temp);
}

}  // namespace cordon
