#include "supervisor/tool_gate.hpp"

#include <algorithm>

#include "loop/background.hpp"
#include "os/error.hpp"
#include "policy/objections.hpp"
#include "session/dashboard_ports.hpp"
#include "session/journal.hpp"
#include "supervisor/explainer.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxStaged = 256;
constexpr auto kLookUpPatience = std::chrono::seconds(2);

/// Where the machine has what commands see at `path`. Empty unless that is in a temp directory of the session's own.
std::string place_in_own_temp(const Policy& policy, const std::string& temp, const std::string& path) {
  const Rights rights = Walk::to(policy, path).rights();
  if (rights.view() != View::Private || rights.read->locked) return "";
  const std::string& top = rights.read->path;
  return temp + (top.ends_with("/var/tmp") ? "/var-tmp" : "/tmp") + path.substr(top.size());
}

const char* confined_way_to(ToolKind kind) {
  if (kind == ToolKind::Write) return "Cordon's `write` or `edit` tool, or the shell";
  if (kind == ToolKind::Read) return "Cordon's `read` tool, or the shell";
  return kind == ToolKind::Worktree ? "git in the shell" : "rg or find in the shell";
}

}  // namespace

Async<ToolVerdict> ToolGate::judge(JudgeTool request, Progress::Report report) {
  ToolCall& call = request.call;
  // A managed hook has admitted it ahead of the module, and may have spent the grant for it.
  if (const auto* claim = request.peek ? claims_.find(call.id) : nullptr;
      claim != nullptr && claim->path == call.target)
    co_return ToolVerdict{Decision::Allow};
  if (call.kind == ToolKind::Worktree && call.ask_reason.empty()) {
    parts_.policy.current();
    const std::string risk = co_await parts_.refs.risk_of_new_worktree();
    if (!risk.empty()) call.ask_reason = risk + ", which the host would check out and could run";
  }
  Addresses addresses;
  if (uses_network(call.kind)) addresses = co_await look_up(call);
  Assessment found = assess(call, addresses);
  if (found.refusal) co_return *found.refusal;
  if (request.peek) co_return peek(call, found);
  if (!(writes_files(call.kind) && !call.staged) && (call.own || call.taint_source != TaintSource::Mcp))
    co_return admit(call, found);
  // The policy and the files may change during a wait.
  const bool waited = co_await parts_.checkpointer.before(report);
  if (waited) found = assess(call, addresses);
  if (found.refusal) co_return *found.refusal;
  const ToolVerdict verdict = admit(call, found);
  const std::string path = call.kind == ToolKind::Other ? "" : target_of(found.target.access);
  parts_.checkpointer.start_tool(call, path.empty() ? call.tool : call.tool + " " + display_path(*found.policy, path),
                                 call.kind == ToolKind::Write ? path : "");
  co_return verdict;
}

/// A name that is not allowed is not looked up, because the question itself could carry data out.
Async<ToolGate::Addresses> ToolGate::look_up(const ToolCall& call) {
  co_await parts_.policy.learn_registries();
  const auto endpoint = parse_endpoint(call.target);
  if (!endpoint || !judge_tool_host(*parts_.policy.current().policy, call, *endpoint).allowed()) co_return std::nullopt;
  co_return co_await parts_.egress.dialer().addresses_of(endpoint->host, kLookUpPatience);
}

ToolGate::Assessment ToolGate::assess(const ToolCall& call, const Addresses& addresses) {
  const PolicyPtr policy = parts_.policy.current().policy;
  if (uses_files(call.kind)) parts_.own.follow_real();
  const auto differs_at = [&](const std::string& path) {
    // What the agent's tools may write and its commands may not, the tools find in its real place.
    const bool is_own = parts_.own.covers(path) && Walk::to(*policy, path, Via::Tool).view() != View::Writable;
    return is_own || parts_.layers.differs_at(*policy, path);
  };
  const FileView view{differs_at, [this] { return parts_.guard.survey().files; },
                      parts_.backend.capabilities().has_own_versions()};
  const ToolFinding name = judge_tool_name(*policy, call);
  Assessment found{policy, name, name};
  if (uses_files(call.kind)) found.target = judge_tool_path(*policy, call, view);
  if (call.kind == ToolKind::Read) {
    // "No such file" would not say that the human's own is out of sight.
    const std::string& path = target_of(found.target.access);
    const std::string own = place_in_own_temp(*policy, parts_.cache.record().temp, path);
    if (!own.empty() && !exists(own) && access(path.c_str(), R_OK) == 0)
      found.target.verdict = judge_file(*policy, path, Use::Read, Via::Tool, file_type(path));
  }
  if (uses_network(call.kind)) {
    found.target = judge_tool_url(*policy, call, addresses);
    const auto endpoint = parse_endpoint(call.target);
    if (endpoint && dashboard_ports(parts_.session.state()).contains(endpoint->port))
      found.target.verdict = refused(kDashboardRule);
  }
  found.refusal = refusal_of(call, found, view);
  return found;
}

/// Journals it too.
std::optional<ToolVerdict> ToolGate::refusal_of(const ToolCall& call, const Assessment& found, const FileView& view) {
  const Policy& policy = *found.policy;
  for (const ToolFinding* each : {&found.name, &found.target}) {
    if (each->verdict.decision != Decision::Deny) continue;
    const Shape shape =
        is<WriteFile>(each->access) ? shape_to_create(policy, target_of(each->access), Shape::File) : Shape::ByName;
    return ToolVerdict{Decision::Deny, report_refusal(parts_.session, policy,
                                                      {call.tool, each->action, each->access, each->verdict, shape})};
  }
  std::string rule = why_another_view(policy, call, found.target, view);
  if (rule.empty() && call.staged && std::count(staged_.begin(), staged_.end(), call.id) == 0)
    rule = "it is Cordon's own copy";
  if (rule.empty()) return std::nullopt;
  journal_if_possible(parts_.session, RefusalEvent{call.tool, RefusalKind::View, target_of(found.target.access), rule});
  return ToolVerdict{Decision::Deny, fmt::format("refused to {} ({})\n        use {}", found.target.action, rule,
                                                 confined_way_to(call.kind))};
}

ToolVerdict ToolGate::peek(const ToolCall& call, const Assessment& found) {
  if (call.staged || !found.target.elsewhere || !call.can_stage) return {Decision::Allow};
  if (staged_.size() == kMaxStaged) staged_.pop_front();
  staged_.push_back(call.id);
  return {.decision = Decision::Allow, .needs_stage = true};
}

ToolVerdict ToolGate::admit(const ToolCall& call, const Assessment& found) {
  const Policy& policy = *found.policy;
  const Access& access = found.target.access;
  const Decision decision = found.name.verdict.decision;
  ToolEvent entry{call.tool, decision};
  if (call.kind != ToolKind::Other) entry = {call.tool, decision, kind_of(access), target_of(access)};
  // A shell command is journalled when it enters the sandbox.
  if (call.kind != ToolKind::Shell) journal(parts_.session, entry);
  parts_.audit->note(policy, found.name.access, FileType::Missing);
  if (uses_files(call.kind)) parts_.audit->note(policy, access, file_type(target_of(access)));
  if (uses_network(call.kind)) {
    parts_.audit->note(
        policy, "fetch " + escape_controls(call.target.substr(0, std::min(call.target.find('?'), size_t{200}))),
        [&](const Policy& audited) { return judge_tool_url(audited, call, std::vector<Address>{}).verdict; });
  }
  Strings once{found.name.verdict.rule.once_grant, found.target.verdict.rule.once_grant};
  std::erase(once, "");
  parts_.cache.spend(once);
  take_in(call, policy);
  if (call.kind == ToolKind::Shell) ++expected_commands_;
  if (call.kind == ToolKind::Write) mention_own_temp(call, found);
  const bool writes = writes_files(call.kind);
  if (writes && !call.staged &&
      Walk::to(policy, target_of(access), Via::Tool, FileType::File).rights().write->origin.tier > Tier::Builtin)
    parts_.guard.expect_write(target_of(access));
  if (writes && !call.staged) {
    parts_.guard.expect_tool(target_of(access));
    parts_.landing.before_tool(target_of(access));
    parts_.refs.before_tool(target_of(access));
  }
  const bool is_held_to_rules = uses_files(call.kind) || call.kind == ToolKind::Shell;
  if (is_held_to_rules && !call.staged) {
    claims_.add({.id = call.id,
                 .path = call.target,
                 .resolved = found.target.resolved,
                 .writing = writes,
                 .busy = parts_.calls.busy(),
                 .calls_begun = parts_.calls.begun()});
  }
  if (decision == Decision::Ask)
    return {decision, fmt::format("asks before {} ({})", escape_controls(call.tool), found.name.verdict.rule.text)};
  // What Cordon only leaves to the agent keeps the agent's prompt.
  return {.decision = decision,
          .approved = policy.auto_approve && (call.own || (is_held_to_rules && call.ask_reason.empty()))};
}

/// The human would look for the file in their own /tmp.
void ToolGate::mention_own_temp(const ToolCall& call, const Assessment& found) {
  const std::string& path = target_of(found.target.access);
  const std::string real = place_in_own_temp(*found.policy, parts_.cache.record().temp, path);
  if (real.empty() || exists(real)) return;
  const std::string to_keep = ceiling_on_exec(*found.policy) ? "run in a terminal:" : "type: /cordon:exec";
  parts_.notifier.tell_both(fmt::format(
      "{0} wrote {1} in the sandbox's own temp directory, which goes when the session ends. From outside it is {2}\n"
      "        to keep it, the user can {3} cp {4} {5}",
      call.tool, escape_controls(path), escape_controls(real), to_keep, escape_controls(shell_quote(real)),
      escape_controls(shell_quote(path))));
}

void ToolGate::take_in(const ToolCall& call, const Policy& policy) {
  if (!call.taint_source || policy.taint.by.empty()) return;
  const auto endpoint = uses_network(call.kind) ? parse_endpoint(call.target) : std::nullopt;
  if (endpoint && is_trusted(policy, *endpoint)) return;
  parts_.policy.take_in(*call.taint_source, endpoint ? "content from " + endpoint->host : "a result of " + call.tool);
}

ToolRecheck ToolGate::recheck(const RecheckTool& request) {
  ToolRecheck result;
  const PathSwapDetector::Claim* claim = claims_.find(request.id);
  if (claim == nullptr) return result;
  const bool has_run = request.moment != Moment::BeforeRun;
  const bool saw_a_call = claim->calls_begun != parts_.calls.begun();
  if (claim->path.empty()) {
    result.bypassed = has_run && !saw_a_call;
  } else if ((claim->busy || saw_a_call) && PathSwapDetector::tampered(*claim, request.moment)) {
    const std::string path = escape_controls(claim->path);
    journal_if_possible(parts_.session, SwapEvent{claim->path, has_run});
    result.objection = has_run ? fmt::format(
                                     "a name in the path {} was replaced while a file tool used it and a background "
                                     "job was running, so the tool may have reached another file",
                                     path)
                               : fmt::format(
                                     "a name in the path {} was replaced after it was checked. Try again; if a "
                                     "background job keeps replacing it, stop that job or use the shell",
                                     path);
  }
  if (request.moment != Moment::Finished) return result;
  if (claim->writing) logging_failure([&] { parts_.guard.tool_finished(claim->resolved.path); });
  claims_.remove(request.id);
  return result;
}

}  // namespace cordon
