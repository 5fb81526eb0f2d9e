#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/login.hpp"
#include "session/link.hpp"
#include "session/settings.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/target_list.hpp"

namespace cordon {
namespace {

/// With no target, those that hold any grant. The gateway has taken hosts and secrets from them already.
std::vector<JobStatus> jobs_holding(std::vector<JobStatus> jobs, const std::optional<Target>& target) {
  const auto counts = [&](const Access& held) {
    return !is<Connect, UseSecret>(held) && (!target || held == target->access);
  };
  std::erase_if(jobs, [&](const JobStatus& job) { return std::none_of(job.grants.begin(), job.grants.end(), counts); });
  return jobs;
}

/// With no target, it takes back every allow.
Reply revoke_one(const SessionDir& session, const std::optional<Target>& target, RevokeOptions options) {
  const SessionState record = session.load();
  // "all" never widens, so it leaves the denies.
  const auto named = [&](const Grant& grant) {
    if (!target) return grant.allows();
    return grant.access == target->access ||
           grant.access == Access(UseSecret{target_of(target->access) + std::string(kWithWrites)}) ||
           grant.access == make_access(kind_of(target->access), normalize(target->typed));
  };
  RevokeEvent revoked;
  Strings lines;
  const auto take_from = [&](std::vector<Grant>& grants) {
    for (const Grant& grant : grants) {
      if (!named(grant) || grant.expired(now_ms())) continue;
      revoked.grants.push_back(grant_event(grant, record.home));
      lines.push_back(word_for(grant.decision) + " " + describe_grant(grant, record.home));
    }
    std::erase_if(grants, named);
  };
  session.update([&](SessionState& changed) { take_from(changed.grants); });
  if (exists(project_settings_file(record.config, record.project)))
    update_project_settings(record.config, record.project,
                            [&](ProjectSettings& settings) { take_from(settings.grants); });
  const SupervisorStatus status = lines.empty()
                                      ? SessionSnapshot(session).status
                                      : publish_change(session, revoked, "the user has revoked: " + join(lines, "; "));

  const std::vector<JobStatus> holders = jobs_holding(status.jobs, target);
  Reply reply{
      lines.empty() ? "There is no such grant; /cordon:status lists them." : "Revoked: " + join(lines, "\n         "),
      {{"revoked", json_of(revoked.grants)},
       {"jobs", jobs_json(holders)},
       {"killed", options.kill_jobs && !holders.empty()}},
      lines.empty() && holders.empty() && target ? 1 : 0};
  if (lines.empty() && (!target || !holders.empty())) reply.text = "Nothing is left to revoke.";
  if (holders.empty()) return reply;
  if (options.kill_jobs) {
    StopCalls stop;
    for (const JobStatus& job : holders) stop.calls.push_back(job.call);
    SupervisorLink::open(session).ask(stop);
  }
  reply.text += (options.kill_jobs ? "\nStopped the jobs that still held it:"
                                   : "\nThese running jobs still hold it; the same command with --kill stops them:") +
                list_jobs(holders);
  return reply;
}

}  // namespace

Reply revoke_grants(const SessionDir& session, const Strings& words, RevokeOptions options) {
  if (words == Strings{"all"}) return revoke_one(session, std::nullopt, options);
  std::vector<std::function<Reply()>> steps;
  for (const TargetOrNumber& each : parse_targets("revoke", words, session.load().home)) {
    const auto* number = std::get_if<uint64_t>(&each);
    const Target target = number == nullptr ? std::get<Target>(each) : Target{find_request(session, *number).access};
    steps.emplace_back([&, target] { return revoke_one(session, target, options); });
  }
  return run_each(steps);
}

}  // namespace cordon
