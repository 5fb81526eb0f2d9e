#include "sandbox/seatbelt/macos/backend.hpp"

#include <libproc.h>
#include <netinet/in.h>
#include <sys/proc_info.h>

#include <set>

#include "os/error.hpp"
#include "os/platform.hpp"
#include "policy/address.hpp"
#include "policy/judge.hpp"
#include "sandbox/seatbelt/macos/tags.hpp"
#include "sandbox/seatbelt/plan.hpp"
#include "sandbox/tagged_backend.hpp"

namespace cordon {
namespace {

void add_listening_ports(pid_t pid, std::set<uint16_t>& ports) {
  const int bytes = proc_pidinfo(pid, PROC_PIDLISTFDS, 0, nullptr, 0);
  std::vector<proc_fdinfo> open(static_cast<size_t>(std::max(bytes, 0)) / sizeof(proc_fdinfo));
  open.resize(static_cast<size_t>(std::max(proc_pidinfo(pid, PROC_PIDLISTFDS, 0, open.data(), bytes), 0)) /
              sizeof(proc_fdinfo));
  for (const auto& entry : open) {
    socket_fdinfo socket{};
    if (entry.proc_fdtype != PROX_FDTYPE_SOCKET ||
        proc_pidfdinfo(pid, entry.proc_fd, PROC_PIDFDSOCKETINFO, &socket, sizeof socket) != sizeof socket) {
      continue;
    }
    const auto& tcp = socket.psi.soi_proto.pri_tcp;
    if (socket.psi.soi_kind == SOCKINFO_TCP && tcp.tcpsi_state == TSI_S_LISTEN) {
      ports.insert(ntohs(static_cast<uint16_t>(tcp.tcpsi_ini.insi_lport)));
    }
  }
}

class SeatbeltBackend : public TaggedBackend {
 public:
  SeatbeltBackend(const std::string& temp, const std::string& identity)
      : session_{temp, fmt::format("{:016x}", name_hash(identity))} {
    if (access("/usr/bin/sandbox-exec", X_OK) != 0) fail_errno("cannot use /usr/bin/sandbox-exec");
    if (sandbox_check(getpid(), nullptr, 0) != 0) {
      fail(
          "Cordon was started inside another sandbox, and Seatbelt does not nest. If it is Claude Code's own, "
          "switch that off with /sandbox");
    }
  }

  const BackendKind& kind() const override { return kSeatbeltBackend; }
  std::string summary() const override { return "sandbox-exec, log tag \"" + session_.session + "\""; }

  LaunchPlan plan(const Policy& policy, Survey survey, CallId id) override {
    SeatbeltCall call = session_;
    call.call = id;
    std::set<uint16_t> ports = ports_of_jobs(policy);
    ports.insert(survey.gateway_port);
    for (const NetRule& rule : policy.net) {
      const Endpoint local{"localhost", rule.pattern.port};
      if (is_localhost(rule.pattern.host) && local.port != 0 && judge_host(policy, local).allowed())
        ports.insert(local.port);
    }
    for (const uint16_t port : survey.closed_ports) ports.erase(port);
    call.loopback_ports.assign(ports.begin(), ports.end());
    calls_[id] = call.call_tag();
    return plan_seatbelt(policy, survey, call);
  }

  void forget(const std::vector<CallId>& calls) override {
    for (const CallId call : calls) calls_.erase(call);
  }

 protected:
  std::optional<CallId> call_of(int pid) const override {
    // A process outside any sandbox, or in a lax one, may look up every name.
    if (!may_look_up(pid, session_.session_tag()) || may_look_up(pid, "cordon.nobody")) return std::nullopt;
    for (const auto& [id, mark] : calls_) {
      if (may_look_up(pid, mark)) return id;
    }
    return 0;
  }

 private:
  /// A rule covers a port on both loopback addresses, so a job could open the host's service by listening beside it.
  std::set<uint16_t> ports_of_jobs(const Policy& policy) {
    std::set<uint16_t> ours;
    std::set<uint16_t> theirs;
    for (const Job& job : calls_.empty() ? std::vector<Job>{} : jobs()) add_listening_ports(job.pid, ours);
    for (const pid_t pid : ours.empty() ? std::vector<pid_t>{} : all_processes()) {
      if (!call_of(pid)) add_listening_ports(pid, theirs);
    }
    std::erase_if(ours, [&](uint16_t port) {
      const auto denies = [&](const NetRule& rule) {
        return rule.decision == Decision::Deny && is_localhost(rule.pattern.host) &&
               (rule.pattern.port == port || rule.pattern.port == 0);
      };
      return theirs.contains(port) || std::any_of(policy.net.begin(), policy.net.end(), denies);
    });
    return ours;
  }

  SeatbeltCall session_;
  std::map<CallId, std::string> calls_;
};

}  // namespace

std::unique_ptr<Backend> start_seatbelt_backend(const std::string& temp, const std::string& identity) {
  return std::make_unique<SeatbeltBackend>(temp, identity);
}

}  // namespace cordon
