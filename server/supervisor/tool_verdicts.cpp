#include "supervisor/tool_verdicts.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/objections.hpp"
#include "policy/places.hpp"

namespace cordon {
namespace {

/// These tools descend, and cannot be told what to leave out.
void judge_tree(const Policy& policy, ToolKind kind, const FileView& view, ToolFinding& finding) {
  for (const auto& [below, type] : view.boundaries()) {
    if (!within(below, finding.resolved.path) || type == FileType::Symlink ||
        (kind == ToolKind::List && type != FileType::Directory))
      continue;
    const View seen = Walk::to(policy, below, Via::Tool, type).view();
    if (seen != View::Hidden && seen != View::Private) continue;
    finding.access = ReadFile{below};
    finding.verdict = judge_file(policy, below, Use::Read, Via::Tool, type);
    finding.verdict.rule.text =
        fmt::format("it holds {}, {}. Name a narrower directory, or run rg or find in the shell",
                    display_path(policy, below), finding.verdict.rule.text);
    return;
  }
}

WebRequest request_for(const std::string& url) {
  const std::string sent = url.substr(0, url.find('#'));
  const size_t scheme = sent.find("://");
  const size_t start = sent.find_first_of("/?", scheme == kNone ? 0 : scheme + 3);
  const std::string target = start == kNone ? "" : sent.substr(start);
  return {"GET", target.starts_with('/') ? target : "/" + target};
}

}  // namespace

bool uses_network(ToolKind kind) { return kind == ToolKind::Connect || kind == ToolKind::Fetch; }
bool uses_files(ToolKind kind) { return !uses_network(kind) && kind != ToolKind::Shell && kind != ToolKind::Other; }
bool writes_files(ToolKind kind) { return kind == ToolKind::Write || kind == ToolKind::Worktree; }

ToolFinding judge_tool_name(const Policy& policy, const ToolCall& call) {
  for (const auto& [path, cause] : call.loaded_outside) {
    if (!agent_can_influence(policy, resolve(path))) continue;
    const std::string rule = fmt::format(
        "{} makes the host's shell load code from {} before the sandbox starts, and the agent can write there. The "
        "user has to take that out and restart the agent{}",
        escape_controls(cause), display_path(policy, path),
        file_type(path) == FileType::File ? ", or type: /cordon:deny write " + typed_path(policy, path) : "");
    return {refused(rule), "use the tool " + escape_controls(call.tool), UseTool{call.tool}};
  }
  Verdict verdict = judge_tool(policy, call.tool);
  const auto objection =
      verdict.allowed() && !call.ask_reason.empty() ? ceiling_on_lifting(policy, call.tool) : std::nullopt;
  if (objection) verdict = {Decision::Ask, {call.ask_reason + "; " + objection->rule.text, Tier::Ceiling}};
  if (verdict.by_default && !call.ask_reason.empty()) verdict = {Decision::Ask, {call.ask_reason}, UseTool{call.tool}};
  if (verdict.decision == Decision::Ask && call.own) verdict = {Decision::Allow, {"Cordon's own tool"}};
  if (verdict.decision == Decision::Ask && (!call.can_ask || policy.headless)) verdict.decision = Decision::Deny;
  return {verdict, "use the tool " + escape_controls(call.tool), UseTool{call.tool}};
}

Verdict judge_tool_host(const Policy& policy, const ToolCall& call, const Endpoint& endpoint) {
  if (call.kind != ToolKind::Fetch || !leaves_fetch_to_agent(policy, endpoint)) return judge_host(policy, endpoint);
  return {.decision = Decision::Allow, .rule = {"left to the host"}, .by_default = true};
}

ToolFinding judge_tool_url(const Policy& policy, const ToolCall& call,
                           const std::optional<std::vector<Address>>& addresses) {
  const auto endpoint = parse_endpoint(call.target);
  if (!endpoint)
    return {refused("its host is not spelled plainly"), "fetch " + escape_controls(call.target.substr(0, 200)),
            Connect{call.target}};
  ToolFinding finding{judge_tool_host(policy, call, *endpoint), "connect to " + endpoint->text(),
                      Connect{endpoint->text()}};
  Verdict& verdict = finding.verdict;
  if (!verdict.allowed()) return finding;
  const auto request = call.kind == ToolKind::Fetch ? std::optional(request_for(call.target)) : std::nullopt;
  if (Verdict of_request = judge_request(policy, *endpoint, request); !of_request.allowed())
    return {std::move(of_request), "fetch " + escape_controls(call.target.substr(0, 200)), finding.access};
  if (!addresses) fail("{} did not resolve in time; try again", endpoint->host);
  const auto judge_one = verdict.by_default ? judge_unlisted_address : judge_address;
  // The agent dials by itself, and may pick any of the addresses.
  for (const Address& address : *addresses) {
    if (verdict.allowed()) verdict = judge_one(policy, *endpoint, address);
  }
  return finding;
}

ToolFinding judge_tool_path(const Policy& policy, const ToolCall& call, const FileView& view) {
  const Use use = writes_files(call.kind) ? Use::Write : Use::Read;
  const bool descends = call.kind == ToolKind::Search || call.kind == ToolKind::List;
  const auto finding_for = [&](const std::string& path, Verdict verdict) -> ToolFinding {
    return {std::move(verdict), (use == Use::Write ? "write" : word_for(call.kind)) + " " + display_path(policy, path),
            use == Use::Write ? Access(WriteFile{path}) : Access(ReadFile{path})};
  };
  Resolved resolved = resolve(call.target);
  bool elsewhere = false;
  for (const Link& link : resolved.links) {
    const Rights rights = Walk::to(policy, link.path, Via::Tool).rights();
    // What such a link leads to depends on who follows it: /proc/self is another process for the agent.
    if (rights.view() == View::Private && rights.read->locked)
      return finding_for(call.target, refused(rights.read->origin.text));
    const bool shared = std::count(policy.links.begin(), policy.links.end(), link) > 0;
    if (rights.view() == View::Private ? shared : !view.differs_at(link.path)) continue;
    // The sandbox does not have this link, so the kernel will have to say where the path leads.
    resolved.path = link.path;
    elsewhere = true;
    break;
  }
  const std::string& path = resolved.path;
  const FileType type = file_type(path);
  const Walk walk = Walk::to(policy, path, Via::Tool, type);
  const bool temp = walk.view() == View::Private && !walk.rights().read->locked;
  ToolFinding finding = finding_for(path, judge_file(policy, path, use, temp ? Via::Command : Via::Tool, type));
  if (call.kind == ToolKind::Write && view.has_own_versions && policy.needs_guards.empty() &&
      !PlaceWalk::to(policy, path, type, Via::Tool).place().empty()) {
    finding.verdict = {Decision::Allow, {"the session has its own version of it"}};
    elsewhere = true;
  }
  finding.resolved = resolved;
  finding.elsewhere = elsewhere || temp || (walk.view() == View::Layered && !descends) || view.differs_at(path);
  if (finding.verdict.allowed() && descends) judge_tree(policy, call.kind, view, finding);
  return finding;
}

std::string why_another_view(const Policy& policy, const ToolCall& call, const ToolFinding& finding,
                             const FileView& view) {
  if (!uses_files(call.kind) || (call.kind == ToolKind::Worktree && !finding.elsewhere)) return "";
  const std::string& path = target_of(finding.access);
  const View seen = Walk::to(policy, path).view();
  if (policy.confined_files && (finding.elsewhere || seen == View::Writable || seen == View::Layered))
    return "this profile keeps file work inside the sandbox";
  if (call.staged || call.can_stage || !finding.elsewhere) return "";
  // The real file is as good as the layer's, for reading, until they differ.
  const bool same = call.kind == ToolKind::Read && seen == View::Layered && !view.differs_at(path);
  return same ? "" : "the sandbox has its own version, which this tool does not see";
}

}  // namespace cordon
