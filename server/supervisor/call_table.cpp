#include "supervisor/call_table.hpp"

#include <algorithm>
#include <csignal>

#include "loop/waiting.hpp"
#include "os/platform.hpp"

namespace cordon {

std::shared_ptr<void> CallTable::note_starting() {
  ++begun_;
  return starting_;
}

Call& CallTable::add(CallId id, Call call) {
  // A file tool that was judged while this call waited has to learn of it too.
  ++begun_;
  if (since_idle_.empty()) busy_since_ns_ = file_clock_ns();
  add_once(since_idle_, call.policy);
  return calls_.emplace(id, std::move(call)).first->second;
}

size_t CallTable::open_count() const {
  return std::count_if(calls_.begin(), calls_.end(), [](const auto& entry) { return entry.second.open; });
}

Activity CallTable::activity() const {
  if (starting_.use_count() > 1 || open_count() > 0) return Activity::CallsOpen;
  return busy() ? Activity::JobsRemain : Activity::Idle;
}

ActivePolicies CallTable::active_policies() const {
  ActivePolicies active{since_idle_, {}, {}};
  active.earlier = earlier_;
  for (const auto& [id, call] : calls_) add_once(active.running, call.policy);
  return active;
}

std::vector<JobStatus> CallTable::jobs(const PolicyPtr& current) {
  std::vector<JobStatus> jobs;
  for (const Job& job : backend_.jobs()) {
    const auto call = calls_.find(job.call);
    const bool known = call != calls_.end();
    jobs.push_back({.pid = job.pid,
                    .call = job.call,
                    .command = escape_controls(job.command.substr(0, 200)),
                    .grants = known ? call->second.grants : std::vector<Access>(),
                    .older_policy = !known || call->second.policy != current});
  }
  return jobs;
}

CallTable::Census CallTable::take_census() {
  const size_t open = open_count();
  Census census{.idle = open == 0 && backend_.idle()};
  std::set<CallId> with_jobs;
  if (!census.idle && open < calls_.size()) {
    for (const Job& job : backend_.jobs()) with_jobs.insert(job.call);
  }
  // A job that hops from process to process can slip past a listing, so an unclear one retires no call.
  if (census.idle || (!with_jobs.contains(0) && (open > 0 || !with_jobs.empty()))) census.with_jobs = with_jobs;
  return census;
}

void CallTable::retire(const Census& census) {
  std::vector<CallId> retired;
  std::erase_if(calls_, [&](const auto& entry) {
    const bool over = census.with_jobs && !entry.second.open && !census.with_jobs->contains(entry.first);
    if (over) retired.push_back(entry.first);
    return over;
  });
  backend_.forget(retired);
  if (!census.idle) return;
  if (Watcher::lags()) earlier_ = {since_idle_, busy_since_ns_, now_ns()};
  since_idle_.clear();
  unheard_ = false;
}

bool CallTable::kill_jobs(const std::vector<CallId>& ids) {
  auto jobs = backend_.jobs();
  std::erase_if(jobs, [&](const Job& job) { return std::count(ids.begin(), ids.end(), job.call) == 0; });
  for (const Job& job : jobs) backend_.signal(job, SIGKILL);
  return !jobs.empty();
}

Async<> CallTable::stop(std::vector<CallId> ids) {
  for (int round = 0; round < 50 && kill_jobs(ids); ++round) co_await pause_for(std::chrono::milliseconds(2));
}

}  // namespace cordon
