#include "sandbox/namespaces/linux/backend.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"
#include "sandbox/linux/seccomp.hpp"
#include "sandbox/namespaces/linux/call_namespaces.hpp"
#include "sandbox/namespaces/linux/init.hpp"
#include "sandbox/namespaces/linux/network.hpp"
#include "sandbox/namespaces/linux/system_files.hpp"
#include "sandbox/namespaces/loans/linux/lender.hpp"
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

std::set<std::string> forbidden_files(const Survey& survey) {
  std::set<std::string> found;
  const auto look = [&](const std::string& path) {
    struct stat info {};
    const auto refuses = [&](int mode) { return access(path.c_str(), mode) != 0; };
    if (lstat(path.c_str(), &info) == 0 && info.st_uid != geteuid() && refuses(R_OK) && refuses(W_OK) && refuses(X_OK))
      found.insert(path);
  };
  for (const auto& [path, type] : survey.files) look(path);
  for (const auto& path : survey.host_sockets) look(path);
  return found;
}

class NamespaceBackend : public Backend {
 public:
  explicit NamespaceBackend(std::string temp)
      : layout_{std::move(temp), landlock_abi()}, replaced_(write_own_system_files(layout_.temp)) {
    for (const auto& path : init_->gpus()) layout_.gpus[path] = file_type(path);
  }

  const BackendKind& kind() const override { return kNamespaceBackend; }

  Capabilities capabilities() const override {
    Capabilities can = of_kind_;
    if (can.sockets == SocketReach::LateOutsideHome && !layout_.overlay_home) can.sockets = SocketReach::LateAnywhere;
    return can;
  }

  std::string summary() const override {
    const int abi = layout_.landlock_abi;
    return helps_mounts(abi) ? fmt::format("namespaces, Landlock ABI {}, seccomp", abi) : "namespaces and seccomp";
  }

  LaunchPlan plan(const Policy& policy, Survey survey, CallId call) override {
    if (policy.features.contains(Feature::HostProcesses)) among_hosts_.insert(call);
    extend(policy, survey);
    if (planned_for_ == survey) return plan_;
    plan_afresh();
    home_ = policy.home;
    Survey complete = survey;
    complete.forbidden_files = forbidden_files(survey);
    plan_ = plan_namespaces(policy, complete, layout_);
    plan_.filter.program = seccomp_filter(plan_.filter.options);
    plan_.filter.traps = seccomp_traps();
    plan_.init = init_->pidfd();
    plan_.session_mounts = init_->mounts();
    plan_.terminals = init_->terminals();
    pins_ = std::make_shared<const std::set<std::string>>(pinned_names(plan_.mounts));
    planned_for_ = std::move(survey);
    return plan_;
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
  std::unique_ptr<Lender> new_lender() override {
    return lender_of(*init_, [this](const Policy& policy, Survey& survey) {
      extend(policy, survey);
      return plan_namespaces(policy, survey, layout_);
    });
  }
  std::string log_tag() const override { return ""; }
  bool alive() const override { return init_->alive(); }

  Pins pins() const override { return pins_; }

  void admit(CallId call, LaunchPlan& plan) override {
    auto& own = std::get<NamespacePlan>(plan);
    own.kept_mounts = namespaces_.take_kept(call, home_, [&] { return places_of_mounts(own.mounts, uppers_); });
    if (own.kept_mounts) own.mounts.clear();
    // Such an overlay is the call's own, so nothing would make it forget the files that it has seen.
    const auto is_overlay = [](const MountStep& step) { return step.kind == MountStep::Kind::Overlay; };
    if (std::any_of(own.mounts.begin(), own.mounts.end(), is_overlay)) namespaces_.open_for_change(call);
  }

  void call_started(CallId call, SharedFd mount_namespace) override {
    namespaces_.note_made(call, std::move(mount_namespace));
  }

  void restore_temp_files() override {
    replaced_ = write_own_system_files(layout_.temp);
    namespaces_.outdate();
  }

  void plan_afresh() override {
    planned_for_.reset();
    namespaces_.outdate();
  }

  void forget(const std::vector<CallId>& calls) override {
    for (const CallId call : calls) among_hosts_.erase(call);
    namespaces_.release(calls);
  }

  void drop_outdated() override { namespaces_.drop_if_outdated(); }

  void guard_again(CallId call, const Policy& policy, const Strings& paths) override {
    std::vector<MountStep> steps;
    for (const auto& path : paths) {
      const FileType type = file_type(path);
      if (type == FileType::Missing || type == FileType::Symlink) continue;
      const Walk parent = Walk::to(policy, parent_of(path));
      const View view = parent.into(name_of(path), type).view();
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
        steps.push_back({.kind = MountStep::Kind::Hide, .path = path, .source = "", .directory = false});
    }
    add_to_running(call, steps);
  }

  void show(CallId call, const std::vector<OwnMount>& mounts) override {
    init_->show_in_call(namespaces_.open_for_change(call), mounts);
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
  void extend(const Policy& policy, Survey& survey) {
    if (!alive()) fail("the session's namespaces have ended; a new supervisor takes over in a moment");
    if (!layout_.layers.contains(policy.home) && !std::exchange(probed_, true)) probe_overlay(policy.home);
    survey.host_sockets = bound_sockets();
    if (!layout_.layers.empty() && namespaces_.any_in_use()) survey.stale_files = stale_files(policy);
    Resolver resolver;
    for (const auto& [file, name] : replaced_) {
      const std::string path = resolver(file).path;
      if (file_type(path) == FileType::File) survey.replaced_files[path] = name;
    }
  }

  /// The kernel refuses an overlay of a directory with a mount below it, and of some network file systems.
  void probe_overlay(const std::string& home) {
    try {
      init_->try_overlay(home);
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
        const FileRule* layer =
            path.starts_with('/') ? Walk::to(policy, path, Via::Command, FileType::File).layer() : nullptr;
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
    const SharedFd mounts = steps.empty() ? nullptr : namespaces_.open_for_change(call);
    if (!mounts) return;
    Strings views;
    for (const auto& [root, view] : layout_.layers) views.push_back(view);
    init_->guard_call(mounts, views, steps);
  }

  std::vector<Job> jobs_among_hosts() const {
    std::vector<Job> found;
    for (const pid_t pid : among_hosts_.empty() ? std::vector<pid_t>{} : all_processes()) {
      const CallId call = call_of(AT_FDCWD, fmt::format("/proc/{}", pid));
      if (among_hosts_.contains(call))
        found.push_back({.pid = pid, .call = call, .command = join(process_arguments(pid), " "), .among_hosts = true});
    }
    return found;
  }

  CallId call_of(int proc, const std::string& pid) const {
    struct stat info {};
    return fstatat(proc, (pid + "/ns/mnt").c_str(), &info, 0) == 0 ? namespaces_.call_with(info.st_ino) : 0;
  }

  std::string command_of(const std::string& pid) const {
    const Fd file(openat(init_->proc(), (pid + "/cmdline").c_str(), O_RDONLY | O_CLOEXEC));
    std::string line(256, '\0');
    line.resize(static_cast<size_t>(std::max<ssize_t>(read(file.get(), line.data(), line.size()), 0)));
    return join(split(line, '\0'), " ");
  }

  Capabilities of_kind_ = kNamespaceBackend.capabilities();
  std::unique_ptr<NamespaceInit> init_ = std::make_unique<NamespaceInit>();
  std::unique_ptr<PrivateNetwork> network_ =
      network_of(std::bind_front(&NamespaceInit::socket, init_.get()), NetworkUse::Session);
  Layout layout_;
  std::map<std::string, std::string> uppers_;
  bool probed_ = false;
  std::set<CallId> among_hosts_;  ///< These calls stay in the machine's pid namespace.
  std::map<std::string, std::string> replaced_;
  std::optional<Survey> planned_for_;
  NamespacePlan plan_;
  Pins pins_;
  std::string home_;
  CallNamespaces namespaces_{layout_.temp};
};

}  // namespace

std::unique_ptr<Backend> start_namespace_backend(const std::string& temp) {
  return std::make_unique<NamespaceBackend>(temp);
}

}  // namespace cordon
