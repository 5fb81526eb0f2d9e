#include "sandbox/tagged_backend.hpp"

#include <csignal>

#include "os/error.hpp"
#include "os/platform.hpp"

namespace cordon {

void TaggedBackend::open_layer(const std::string& /*root*/, const LayerPlace& /*place*/) {
  fail("{}", *capabilities().why_no_layers);
}

void TaggedBackend::show(CallId /*call*/, const std::vector<OwnMount>& /*mounts*/) {
  fail("this backend cannot put one file in another's place");
}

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
