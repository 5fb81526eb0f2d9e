#include "supervisor/limiter.hpp"

#include <fcntl.h>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

int64_t bytes_below(int directory, int depth = 0) {
  constexpr int kDeepest = 200;
  int64_t bytes = 0;
  for (const auto& entry : list_directory(directory)) {
    bytes += examine(directory, entry.name).st_blocks * 512;
    if (entry.type != FileType::Directory || depth == kDeepest) continue;
    const Fd below(openat(directory, entry.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (below) bytes += bytes_below(below.get(), depth + 1);
  }
  return bytes;
}

}  // namespace

void Limiter::follow(const Limits& limits) {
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

/// The kernel counts by user and user namespace, and exempts root.
bool Limiter::has_process_rlimit() const { return backend_.name() == "linux" && geteuid() != 0; }

Json Limiter::plan() const {
  if (cgroup_) return {{"cgroup", cgroup_->entrance()}};
  Json plan = Json::object();
  if (limits_.memory_mb != 0 && backend_.name() != "seatbelt") plan["memory"] = limits_.memory_mb * kMebibyte;
  if (limits_.processes != 0 && has_process_rlimit()) plan["processes"] = limits_.processes;
  return plan;
}

Json Limiter::status() const {
  Json status = Json::array();
  const auto add = [&](const char* key, int64_t value, const char* by) {
    if (value != 0) status.push_back({{"limit", key}, {"value", value}, {"by", by}});
  };
  add("memory_mb", limits_.memory_mb, cgroup_ ? "cgroup" : (plan().contains("memory") ? "rlimit" : "nothing"));
  add("processes", limits_.processes, cgroup_ ? "cgroup" : (has_process_rlimit() ? "rlimit" : "watching"));
  add("temp_mb", limits_.temp_mb, "watching");
  return status;
}

std::string Limiter::describe(const char* key) const {
  if (key == std::string_view("memory_mb")) return fmt::format("{} MiB of memory (limits.{})", limits_.memory_mb, key);
  if (key == std::string_view("processes")) return fmt::format("{} processes (limits.{})", limits_.processes, key);
  return fmt::format("{} MiB of temp space (limits.{})", limits_.temp_mb, key);
}

std::string Limiter::exceeded(bool thorough) {
  if (limits_.processes != 0 && !cgroup_ && !has_process_rlimit() &&
      static_cast<int64_t>(backend_.jobs().size()) > limits_.processes)
    return describe("processes");
  if (limits_.temp_mb == 0 || (!thorough && now_ms() < next_measure_)) return "";
  const int64_t began = now_ms();
  const int64_t bytes =
      bytes_below(open_directory(temp_ + "/tmp").get()) + bytes_below(open_directory(temp_ + "/var-tmp").get());
  next_measure_ = now_ms() + 20 * (now_ms() - began);
  // Only growth counts, so that a command can clear up.
  return std::exchange(temp_bytes_, bytes) < bytes && bytes > limits_.temp_mb * kMebibyte ? describe("temp_mb") : "";
}

Strings Limiter::hit(const std::string& output) {
  Strings limits;
  const std::string folded = plan().empty() ? "" : lower(output);
  const auto note = [&](const char* key, const char* file, const char* event, const Strings& symptoms) {
    const int64_t count = cgroup_ ? cgroup_->count(file, event) : 0;
    const auto shows = [&](const std::string& symptom) { return contains(folded, symptom); };
    if (cgroup_ ? std::exchange(events_[key], count) < count : std::any_of(symptoms.begin(), symptoms.end(), shows))
      limits.push_back(describe(key));
  };
  if (cgroup_ || plan().contains("memory")) {
    note("memory_mb", "memory.events", "oom_kill",
         {"cannot allocate", "out of memory", "memoryerror", "bad_alloc", "memory exhausted", "allocation failed",
          "memory allocation of"});
  }
  if (cgroup_ || plan().contains("processes"))
    note("processes", "pids.events", "max",
         {"resource temporarily unavailable", "cannot fork", "can't start new thread", "spawn eagain"});
  return limits;
}

}  // namespace cordon
