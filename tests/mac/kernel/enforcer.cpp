#include "mac/kernel/enforcer.hpp"

#include <poll.h>
#include <seccomp.h>
#include <sys/ioctl.h>

#include <csignal>

#include "mac/kernel/operations.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json.hpp"
#include "os/platform.hpp"

namespace cordon::test {
namespace {

const CallShape& shape_of(int call) {
  static const auto kShapes = [] {
    std::map<int, CallShape> shapes;
    for (const auto& [name, shape] : trapped_calls()) shapes[seccomp_syscall_resolve_name(name.c_str())] = shape;
    return shapes;
  }();
  return kShapes.at(call);
}

class Judge {
 public:
  Judge(const Sbpl& profile, const std::string& log, const StoppedThread& thread)
      : profile_(profile), log_(log), thread_(thread) {}

  /// Nothing lets the call go on. Otherwise it ends with this error number.
  std::optional<int> answer(const CallShape& shape) const {
    if (shape.kind == CallKind::Signal && thread_.number(0) <= 0) return signal_group(-thread_.number(0));
    for (const Operation& operation : operations_of(thread_, shape)) {
      if (!allows(operation)) return EPERM;
    }
    return std::nullopt;
  }

 private:
  bool allows(const Operation& operation) const {
    const Sbpl::Decision decision = profile_.decide(operation.name, operation.subject, operation.facts);
    if (decision.allowed) return true;
    std::string subject = operation.subject;
    if (operation.name.starts_with("network-") && !subject.starts_with('/'))
      subject = (operation.name == "network-outbound" ? "remote:*" : "local:*") + subject.substr(subject.find(':'));
    const std::string message = fmt::format("Sandbox: {}({}) deny(1) {} {}\n{}", thread_.program_name(),
                                            thread_.process(), operation.name, subject, decision.message);
    append_file(log_, to_text(Json{{"eventMessage", message}, {"processID", 0}}) + "\n");
    return false;
  }

  /// A Mac signals those members that it may, and fails only if there is none.
  std::optional<int> signal_group(pid_t group) const {
    if (group == 1) return EPERM;
    if (group == 0) group = getpgid(thread_.process());
    std::vector<pid_t> members = all_processes();
    std::erase_if(members, [&](pid_t pid) { return getpgid(pid) != group; });
    if (std::erase_if(members, [&](pid_t pid) { return !allows({"signal", relation_to(thread_, pid)}); }) == 0)
      return std::nullopt;
    for (const pid_t pid : members) kill(pid, thread_.number(1));
    return members.empty() ? EPERM : 0;
  }

  const Sbpl& profile_;
  const std::string& log_;
  const StoppedThread& thread_;
};

}  // namespace

void enforce(const Sbpl& profile, const Fd& listener, const std::string& log) {
  pollfd waiting{listener.get(), POLLIN, 0};
  while (retry([&] { return poll(&waiting, 1, -1); }) > 0 && (waiting.revents & POLLIN) != 0) {
    seccomp_notif request{};
    if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    std::optional<int> error = EPERM;
    try {
      error = Judge(profile, log, StoppedThread(request)).answer(shape_of(request.data.nr));
    } catch (const std::exception&) {
      // The thread has ended meanwhile, or does not let itself be examined.
    }
    seccomp_notif_resp response{request.id, 0, -error.value_or(0),
                                error ? 0U : static_cast<uint32_t>(SECCOMP_USER_NOTIF_FLAG_CONTINUE)};
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace cordon::test
