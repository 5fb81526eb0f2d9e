#include "sandbox/seatbelt/macos/backend.hpp"

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/tcp_sockets.hpp"
#include "sandbox/seatbelt/kind.hpp"
#include "sandbox/seatbelt/macos/tags.hpp"
#include "sandbox/seatbelt/plan.hpp"
#include "sandbox/tagged_backend.hpp"

namespace cordon {
namespace {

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
    // If the system made it, the user could not remove it.
    for (const auto& directory : user_temp_directories()) make_directories(join_path(directory, kUserTempSuffix));
  }

  const BackendKind& kind() const override { return kSeatbeltBackend; }
  std::string summary() const override { return "sandbox-exec, log tag \"" + session_.session + "\""; }
  std::string log_tag() const override { return session_.session; }

  LaunchPlan plan(const Policy& policy, Survey survey, CallId id) override {
    SeatbeltCall call = session_;
    call.call = id;
    call.job_ports = ports_of_jobs();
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
  std::set<uint16_t> ports_of_jobs() {
    std::set<uint16_t> ours;
    for (const Job& job : calls_.empty() ? std::vector<Job>{} : jobs()) {
      for (const TcpSocket& socket : tcp_sockets(job.pid)) {
        if (socket.listens) ours.insert(socket.local_port);
      }
    }
    for (const pid_t pid : ours.empty() ? std::vector<pid_t>{} : all_processes()) {
      for (const TcpSocket& socket : call_of(pid) ? std::vector<TcpSocket>{} : tcp_sockets(pid)) {
        if (socket.listens) ours.erase(socket.local_port);
      }
    }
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
