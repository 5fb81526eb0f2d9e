#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/objections.hpp"
#include "policy/places.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/target_list.hpp"
#include "workspace/review/private_home.hpp"

namespace cordon {
namespace {

std::string notes_on_file(const SessionSnapshot& live, const Policy& policy, const Access& access,
                          const Verdict& verdict) {
  const std::string& path = target_of(access);
  const Use use = is<WriteFile>(access) ? Use::Write : Use::Read;
  std::string text;
  if (use == Use::Write && Walk::to(policy, path).view() == View::Layered) {
    if (policy.wants_clone)
      text += "\nA command has to make it in the project's clone, by a relative path. The full path is read-only.";
    text += "\nThe write goes to a layer.";
    if (!ceiling_on_grant(policy, access))
      text += " For the real file: /cordon:allow write " + display_path(policy, path);
  }
  if (use == Use::Write && live.capabilities().has_own_versions() && policy.needs_guards.empty() &&
      !PlaceWalk::to(policy, path, file_type(path)).place().empty()) {
    text += "\nA write goes to the session's own version instead, which is held until you type /cordon:apply.";
    if (takes_harmless_changes(policy, path))
      text += "\nHarmless keys that a command sets, such as remotes and tracking, do reach it.";
  }
  if (verdict.allowed()) return text;
  if (use == Use::Write && !private_home_of(policy, live.capabilities()).empty() &&
      path.starts_with(policy.home + "/."))
    text +=
        "\nA write by way of $HOME may go to the session's private home, where it is held until you type "
        "/cordon:apply.";
  if (const Verdict for_tools = judge_file(policy, path, use, Via::Tool, file_type(path)); for_tools.allowed())
    text += "\nThe host's file tools may do it (" + for_tools.rule.text + ").";
  if (live.status.has_gap(GapId::ProtectedFiles) && within(path, policy.project) &&
      Walk::to(policy, policy.project).view() == View::Writable)
    text += "\nThis backend enforces that only for file tools.";
  return text;
}

std::string notes_on_host(const Policy& policy, const HostPattern& host, const Verdict& verdict) {
  const Endpoint endpoint{host.host, host.port == 0 ? uint16_t{443} : host.port};
  if (leaves_fetch_to_agent(policy, endpoint))
    return "\nA fetch tool may still read it, if the host's own prompt allows.";
  const Verdict other_traffic = judge_request(policy, endpoint, std::nullopt);
  return !verdict.allowed() || other_traffic.allowed()
             ? ""
             : "\nIt gets only certain requests (" + other_traffic.rule.text + ").";
}

}  // namespace

Reply explain(const SessionDir& session, const Strings& words) {
  const SessionSnapshot live(session);
  const std::vector<TargetOrNumber> targets = parse_targets("why", words, live.record.home);
  if (targets.size() > 1) reject("why takes one target at a time");
  const auto* number = std::get_if<uint64_t>(targets.data());
  const Access access = number == nullptr ? std::get<Target>(targets[0]).access : find_request(session, *number).access;
  const PolicyPtr policy = live.policy().policy;
  const Verdict verdict = judge_on_disk(*policy, access);
  const char* word = verdict.allowed() ? "allowed" : (verdict.decision == Decision::Ask ? "asked about" : "refused");
  std::string text = fmt::format("{} is {} ({})", describe(access, policy->home), word, verdict.rule.text);
  if (is<PassVariable>(access) && verdict.by_default)
    text += "\nIt is dropped all the same if its value is a URL with a password.";
  if (is<Connect>(access)) text += notes_on_host(*policy, parse_host_pattern(target_of(access)).value(), verdict);
  if (is_file(access)) text += notes_on_file(live, *policy, access, verdict);
  const std::string remedy = verdict.remedy ? "/cordon:allow " + describe(*verdict.remedy, policy->home) : "";
  if (!verdict.allowed()) text += remedy.empty() ? "\nNo grant can allow it." : "\nTo allow it: " + remedy;
  return {text,
          {{"kind", word_for(kind_of(access))},
           {"target", target_of(access)},
           {"allowed", verdict.allowed()},
           {"rule", verdict.rule.text},
           {"remedy", remedy.empty() ? Json() : Json(remedy)}},
          verdict.allowed() ? 0 : 1};
}

}  // namespace cordon
