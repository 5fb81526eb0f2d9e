#include "sandbox/tagged_backend.hpp"

#include <csignal>

#include "os/platform.hpp"

namespace cordon {

std::vector<Job> TaggedBackend::jobs() {
  std::vector<Job> found;
  for (const pid_t pid : all_processes()) {
    const auto call = pid > 1 ? call_of(pid) : std::nullopt;
    if (call && process_info(pid)) found.push_back({pid, *call, join(process_arguments(pid), " ")});
  }
  return found;
}

void TaggedBackend::signal(const Job& job, int number) {
  if (call_of(job.pid)) kill(job.pid, number);
}

void TaggedBackend::signal_all(int number) {
  for (const Job& job : jobs()) signal(job, number);
}

}  // namespace cordon
