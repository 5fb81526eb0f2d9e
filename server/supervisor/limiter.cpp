#include "supervisor/limiter.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "session/journal.hpp"

namespace cordon {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

}  // namespace

void Limiter::set_limits(const Limits& limits) {
  if (std::exchange(limits_, limits) == limits) return;
  if (!cgroup_ && limits.memory_mb + limits.processes > 0) {
    const Fd own(open("/proc/self/cgroup", O_RDONLY | O_CLOEXEC));
    const std::string parent = own ? delegated_cgroup("/sys/fs/cgroup", read_all(own.get())) : "";
    try {
      if (!parent.empty()) cgroup_.emplace(join_path(parent, name_of(temp_)));
    } catch (const Error&) {
      // rlimits stand in, and status says so.
    }
  }
  try {
    if (cgroup_) cgroup_->set(limits.memory_mb * kMebibyte, limits.processes);
  } catch (const Error&) {
    cgroup_.reset();
  }
}

int64_t Limiter::value_of(LimitKind limit) const {
  if (limit == LimitKind::Memory) return limits_.memory_mb;
  return limit == LimitKind::Processes ? limits_.processes : limits_.temp_mb;
}

Enforcer Limiter::enforcer_of(LimitKind limit) const {
  if (value_of(limit) == 0) return Enforcer::Nothing;
  if (limit == LimitKind::Temp) return Enforcer::Watching;
  if (cgroup_) return Enforcer::Cgroup;
  if (limit == LimitKind::Memory) return backend_.capabilities().limits_memory ? Enforcer::Rlimit : Enforcer::Nothing;
  // The kernel exempts root from its count of processes.
  return backend_.capabilities().counts_own_processes && geteuid() != 0 ? Enforcer::Rlimit : Enforcer::Watching;
}

CallLimits Limiter::for_call() const {
  CallLimits limits;
  if (cgroup_) limits.cgroup = cgroup_->entrance();
  if (enforcer_of(LimitKind::Memory) == Enforcer::Rlimit) limits.memory_bytes = limits_.memory_mb * kMebibyte;
  if (enforcer_of(LimitKind::Processes) == Enforcer::Rlimit) limits.processes = limits_.processes;
  return limits;
}

std::vector<LimitStatus> Limiter::status() const {
  std::vector<LimitStatus> status;
  for (const LimitKind limit : {LimitKind::Memory, LimitKind::Processes, LimitKind::Temp}) {
    if (value_of(limit) != 0) status.push_back({limit, value_of(limit), enforcer_of(limit)});
  }
  return status;
}

std::string Limiter::report(LimitKind limit, const std::string& outcome) {
  constexpr std::array kUnits{"MiB of memory", "processes", "MiB of temp space"};
  const std::string what = fmt::format("{} {} (limits.{}){}", value_of(limit), kUnits.at(static_cast<size_t>(limit)),
                                       word_for(limit), outcome);
  journal_if_possible(session_, RefusalEvent{"shell", RefusalKind::Limit, what, "the profile's limit"});
  return fmt::format("refused to use more than {}\n        to allow it, the user can raise that limit in the profile",
                     what);
}

Async<std::string> Limiter::enforce(Thoroughness thoroughness) {
  std::optional<LimitKind> exceeded;
  if (enforcer_of(LimitKind::Processes) == Enforcer::Watching && std::ssize(backend_.jobs()) > limits_.processes) {
    exceeded = LimitKind::Processes;
  } else if (limits_.temp_mb != 0 &&
             (thoroughness == Thoroughness::Thorough || (measuring_.is_free() && now_ms() >= next_measure_))) {
    const bool too_large = co_await temp_has_grown_too_large();
    if (too_large) exceeded = LimitKind::Temp;
  }
  if (!exceeded) co_return "";
  backend_.signal_all(SIGKILL);
  co_return report(*exceeded, ", and stopped the session's jobs");
}

Async<bool> Limiter::temp_has_grown_too_large() {
  const Turn::Held turn = co_await measuring_.take();
  const int64_t began = now_ms();
  const auto bytes = std::make_shared<int64_t>();
  const std::function<void()> measure = [bytes, temp = temp_] {
    *bytes = bytes_below(open_directory(temp + "/tmp").get()) + bytes_below(open_directory(temp + "/var-tmp").get());
  };
  co_await worker_.run(measure);
  next_measure_ = now_ms() + 20 * (now_ms() - began);
  // Only growth counts, so that a command can clear up.
  co_return std::exchange(temp_bytes_, *bytes)<*bytes && limits_.temp_mb != 0 && *bytes> limits_.temp_mb* kMebibyte;
}

Strings Limiter::explain(const std::string& output) {
  Strings texts;
  const auto note = [&](LimitKind limit, const char* file, const char* event,
                        std::initializer_list<std::string_view> symptoms) {
    bool hit = false;
    if (cgroup_) {
      const int64_t count = cgroup_->count(file, event);
      hit = std::exchange(events_[limit], count) < count;
    } else if (enforcer_of(limit) == Enforcer::Rlimit) {
      hit = std::any_of(symptoms.begin(), symptoms.end(),
                        [folded = lower(output)](auto symptom) { return contains(folded, symptom); });
    }
    if (hit) texts.push_back(report(limit, ""));
  };
  note(LimitKind::Memory, "memory.events", "oom_kill",
       {"cannot allocate", "out of memory", "memoryerror", "bad_alloc", "memory exhausted", "allocation failed",
        "memory allocation of"});
  note(LimitKind::Processes, "pids.events", "max",
       {"resource temporarily unavailable", "cannot fork", "can't start new thread", "spawn eagain"});
  return texts;
}

}  // namespace cordon
