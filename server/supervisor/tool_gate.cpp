#include "supervisor/tool_gate.hpp"

#include <future>
#include <thread>

#include "gateway/upstream.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/address.hpp"
#include "session/dashboard_ports.hpp"
#include "session/journal.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxStaged = 256;

Json answer(Decision decision, const std::string& text = "") {
  return {{"decision", decision == Decision::Allow ? "allow" : (decision == Decision::Ask ? "ask" : "deny")},
          {"text", text}};
}

Verdict judge_url(const Policy& policy, const Endpoint& endpoint, bool reads_a_page) {
  Verdict verdict = judge_host(policy, endpoint);
  if (verdict.by_default && reads_a_page && policy.unlisted_fetch && looks_public(endpoint.host))
    return {Decision::Allow, "left to the host"};
  if (!verdict.allowed()) return verdict;
  // The whole supervisor waits here, so not for long.
  std::packaged_task<Strings()> lookup([host = endpoint.host] { return look_up(host); });
  auto addresses = lookup.get_future();
  std::thread(std::move(lookup)).detach();
  if (addresses.wait_for(std::chrono::seconds(2)) != std::future_status::ready)
    fail("{} did not resolve in time; try again", endpoint.host);
  // The host dials by itself, and may pick any of the addresses.
  for (const auto& address : addresses.get()) {
    if (verdict.allowed())
      verdict = judge_address(policy, endpoint, address, scope_of(address) == Scope::Public && is_own_address(address));
  }
  return verdict;
}

bool is_out_of_sight(View view) { return view == View::Hidden || view == View::Private; }

}  // namespace

ToolGate::Finding ToolGate::judge_name(const Json& request, const Policy& policy) const {
  const std::string tool = text_of(request, "tool");
  Verdict verdict = judge_tool(policy, tool);
  const std::string doubt = text_of(request, "doubt");
  if (verdict.by_default && !doubt.empty()) verdict = {Decision::Ask, doubt, "tool " + escape_controls(tool)};
  if (verdict.decision == Decision::Ask && member(request, "own") == true)
    verdict = {Decision::Allow, "Cordon's own tool"};
  if (verdict.decision == Decision::Ask && member(request, "can_ask") == false) verdict.decision = Decision::Deny;
  return {verdict, "use the tool " + escape_controls(tool), "tool", tool};
}

ToolGate::Finding ToolGate::judge_access(const std::string& kind, const std::string& target, const Policy& policy) {
  if (is_one_of(kind, {"net", "fetch"})) {
    const auto endpoint = parse_endpoint(target);
    if (!endpoint)
      return {{Decision::Deny, "its host is not spelled plainly"},
              "fetch " + escape_controls(target.substr(0, 200)),
              "net",
              target};
    const bool dashboard = dashboard_ports(keeper_.session().state()).contains(endpoint->port);
    return {dashboard ? Verdict{Decision::Deny, kDashboardRule} : judge_url(policy, *endpoint, kind == "fetch"),
            "connect to " + endpoint->text(), "net", endpoint->text()};
  }
  Finding finding = judge_path(kind, target, policy);
  if (finding.verdict.allowed() && is_one_of(kind, {"search", "list"})) judge_tree(finding, kind == "search", policy);
  return finding;
}

ToolGate::Finding ToolGate::judge_path(const std::string& kind, const std::string& target, const Policy& policy) {
  const bool writing = kind == "write";
  Resolved resolved = resolve(target);
  bool elsewhere = false;
  for (const Link& link : resolved.links) {
    const Access access = Walk::to(policy, link.path, Via::Tool).access();
    // What such a link leads to depends on who follows it: /proc/self is another process for the host.
    if (access.view() == View::Private && access.read->locked)
      return {{Decision::Deny, access.read->origin.text},
              fmt::format("{} {}", kind, display_path(policy, target)),
              kind,
              target};
    const bool shared = std::count(policy.links.begin(), policy.links.end(), link) > 0;
    if (access.view() == View::Private ? shared : !keeper_.stand_ins().differs_at(policy, link.path)) continue;
    // The sandbox does not have this link, so the kernel will have to say where the path leads.
    resolved.path = link.path;
    elsewhere = true;
    break;
  }
  const std::string& path = resolved.path;
  const bool directory = file_type(path) == FileType::Directory;
  const Walk walk = Walk::to(policy, path, Via::Tool, directory);
  const bool temp = walk.view() == View::Private && !walk.access().read->locked;
  const bool layered = walk.view() == View::Layered && is_one_of(kind, {"read", "write"});
  return {judge_file(policy, path, writing, temp ? Via::Command : Via::Tool, directory),
          fmt::format("{} {}", kind, display_path(policy, path)),
          writing ? "write" : "read",
          path,
          resolved,
          elsewhere || temp || layered || keeper_.stand_ins().differs_at(policy, path)};
}

/// These tools descend, and cannot be told what to leave out.
void ToolGate::judge_tree(Finding& finding, bool with_contents, const Policy& policy) {
  for (const auto& [below, type] : keeper_.survey().files) {
    const bool directory = type == FileType::Directory;
    if (!within(below, finding.target) || type == FileType::Symlink || (!with_contents && !directory)) continue;
    if (!is_out_of_sight(Walk::to(policy, below, Via::Tool, directory).view())) continue;
    finding.target = below;
    finding.verdict = judge_file(policy, below, false, Via::Tool, directory);
    finding.verdict.rule = fmt::format("it holds {}, {}. Name a narrower directory, or run rg or find in the shell",
                                       display_path(policy, below), finding.verdict.rule);
    return;
  }
}

std::optional<Json> ToolGate::refuse_other_view(const Json& request, const Finding& access, const Policy& policy) {
  const std::string kind = text_of(request, "kind");
  if (!is_one_of(kind, {"read", "write", "search", "list"}) && (kind != "worktree" || !access.elsewhere))
    return std::nullopt;
  const View view = Walk::to(policy, access.target).view();
  std::string rule;
  if (policy.confined_files && (access.elsewhere || view == View::Writable || view == View::Layered)) {
    rule = "this profile keeps file work inside the sandbox";
  } else if (member(request, "staged") == true) {
    if (std::count(staged_.begin(), staged_.end(), text_of(request, "id")) == 0) rule = "it is Cordon's own copy";
  } else if (access.elsewhere && member(request, "can_stage") != true) {
    // The real file is as good as the layer's, for reading, until they differ.
    const bool same = kind == "read" && view == View::Layered && !keeper_.stand_ins().differs_at(policy, access.target);
    if (!same) rule = "the sandbox has its own version, which this tool does not see";
  }
  if (rule.empty()) return std::nullopt;
  const char* instead = kind == "write"      ? "Cordon's `write` or `edit` tool, or the shell"
                        : kind == "read"     ? "Cordon's `read` tool, or the shell"
                        : kind == "worktree" ? "git in the shell"
                                             : "rg or find in the shell";
  journal_if_possible(
      keeper_.session(), "refusal",
      {{"tool", text_of(request, "tool")}, {"kind", "view"}, {"target", access.target}, {"rule", rule}});
  return answer(Decision::Deny, fmt::format("refused to {} ({})\n        use {}", access.action, rule, instead));
}

void ToolGate::take_in(const Json& request, const Finding& access, const Policy& policy) {
  const std::string source = text_of(request, "brings");
  if (source.empty() || policy.taint.by.empty()) return;
  const auto endpoint = access.kind == "net" ? parse_endpoint(access.target) : std::nullopt;
  if (endpoint && is_trusted(policy, *endpoint)) return;
  keeper_.take_in(source, endpoint ? "content from " + endpoint->host : "a result of " + text_of(request, "tool"));
}

Json ToolGate::judge(const Json& request, const Progress::Report& report) {
  const std::shared_ptr<const Policy> policy = keeper_.current().policy;
  const std::string tool = text_of(request, "tool");
  const std::string kind = member(request, "kind") == "worktree" ? "write" : text_of(request, "kind");
  const bool peek = member(request, "peek") == true;
  std::vector<Finding> findings{judge_name(request, *policy)};
  if (!is_one_of(kind, {"", "shell"})) findings.push_back(judge_access(kind, text_of(request, "target"), *policy));

  Strings once;
  for (const Finding& finding : findings) {
    if (!finding.verdict.once_grant.empty()) once.push_back(finding.verdict.once_grant);
    if (finding.verdict.decision != Decision::Deny) continue;
    const std::string shape = finding.kind == "write" ? place_to_write(*policy, finding.target, false).second : "";
    return answer(Decision::Deny,
                  report_refusal(keeper_.session(), policy->home,
                                 {tool, finding.action, finding.kind, finding.target, finding.verdict, shape}));
  }
  const Finding& access = findings.back();
  const std::string id = text_of(request, "id");
  const bool staged = member(request, "staged") == true;
  if (auto refusal = refuse_other_view(request, access, *policy)) return *refusal;
  if (peek && !staged && access.elsewhere && member(request, "can_stage") == true) {
    if (staged_.size() == kMaxStaged) staged_.pop_front();
    staged_.push_back(id);
    return {{"decision", "allow"}, {"stage", true}};
  }
  if (peek) return answer(Decision::Allow);
  const bool asks = findings.front().verdict.decision == Decision::Ask;
  // A shell command is journalled when it enters the sandbox.
  if (kind != "shell") {
    Json entry{{"tool", tool}, {"decision", asks ? "ask" : "allow"}};
    if (!kind.empty()) entry.update({{"kind", access.kind}, {"target", access.target}});
    journal(keeper_.session(), "tool", entry);
  }
  keeper_.spend(once);
  take_in(request, access, *policy);
  const bool may_write = (kind == "write" && !staged) || text_of(request, "brings") == "mcp";
  if (may_write)
    keeper_.checkpointer().before(
        std::string(trim(tool + " " + (kind.empty() ? "" : display_path(*policy, access.target)))), report);
  if (kind == "write" && !staged &&
      Walk::to(*policy, access.target, Via::Tool, false).access().write->origin.rank > 0) {
    keeper_.clear_for_host(access.target);
  }
  if (!is_one_of(kind, {"", "net", "fetch"}) && !staged) {
    claims_.add(
        {id, text_of(request, "target"), access.resolved, kind == "write", keeper_.busy(), keeper_.calls_begun()});
  }
  if (asks)
    return answer(Decision::Ask,
                  fmt::format("asks before {} ({})", escape_controls(tool), findings.front().verdict.rule));
  Json allowed = answer(Decision::Allow);
  // What Cordon only leaves to the host keeps the host's prompt.
  allowed["approved"] =
      policy->auto_approve &&
      (member(request, "own") == true || (text_of(request, "doubt").empty() && !is_one_of(kind, {"", "net", "fetch"})));
  return allowed;
}

Json ToolGate::recheck(const Json& request) {
  const std::string id = text_of(request, "id");
  const bool has_run = member(request, "has_run") == true;
  const PathSwapDetector::Claim* claim = claims_.find(id);
  Json result = answer(Decision::Allow);
  if (claim == nullptr) return result;
  const bool saw_a_call = claim->calls_begun != keeper_.calls_begun();
  if (claim->path.empty()) {
    result["unconfined"] = has_run && !saw_a_call;
  } else if ((claim->busy || saw_a_call) && PathSwapDetector::tampered(*claim, has_run)) {
    const std::string path = escape_controls(claim->path);
    journal_if_possible(keeper_.session(), "swap", {{"path", claim->path}, {"has_run", has_run}});
    result =
        answer(Decision::Deny,
               has_run ? fmt::format("a name in the path {} was replaced while a file tool used it and a background "
                                     "job was running, so the tool may have reached another file",
                                     path)
                       : fmt::format("a name in the path {} was replaced after it was checked. Try again; if a "
                                     "background job keeps replacing it, stop that job or use the shell",
                                     path));
  }
  if (member(request, "last") == true) claims_.remove(id);
  return result;
}

}  // namespace cordon
