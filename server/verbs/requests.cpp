// The human's answers by number, the agent's requests, and the end of a taint.

#include "session/requests.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "policy/risk.hpp"
#include "session/journal.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/target.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

using State = Request::State;

constexpr size_t kMaxWaiting = 10;
constexpr int64_t kQuietMs = 600'000;
constexpr int64_t kRateWindowMs = 60'000;
constexpr int64_t kMaxPerWindow = 6;
constexpr size_t kLongestReason = 300;

/// Empty if the human may be asked.
std::string why_not_ask(const Request& request, const std::vector<Request>& all) {
  if (request.state == State::Waiting) return "waiting";
  if (request.state == State::Declined && now_ms() - request.time < kQuietMs) return "declined";
  const auto waiting =
      std::count_if(all.begin(), all.end(), [](const auto& each) { return each.state == State::Waiting; });
  const auto recent = std::count_if(all.begin(), all.end(), [](const auto& each) {
    return !each.reason.empty() && now_ms() - each.time < kRateWindowMs;
  });
  return static_cast<size_t>(waiting) >= kMaxWaiting || recent >= kMaxPerWindow ? "too_many" : "";
}

}  // namespace

void settle_requests(const SessionDir& session, const Grant& grant) {
  for (const Request& request : load_requests(session)) {
    const bool covered =
        request.target == grant.target || (grant.target.starts_with('/') && within(request.target, grant.target));
    if (request.state == State::Refused || request.kind != grant.kind || !covered) continue;
    store_request(session, request, [&](Request& stored, const auto&) {
      stored.state = grant.allow ? State::Granted : State::Declined;
      stored.time = now_ms();
    });
  }
}

Reply answer_request(const SessionDir& session, bool allow, uint64_t number, GrantOptions options) {
  const Request request = find_request(session, number);
  if (!allow) {
    store_request(session, request, [](Request& stored, const auto&) {
      stored.state = State::Declined;
      stored.time = now_ms();
    });
    const std::string what = request.text(session.load().home);
    publish_change(session, "decline", {{"number", number}, {"kind", request.kind}, {"target", request.target}},
                   "the user has said no to " + what);
    return {"Turned down: " + what, {{"declined", number}}};
  }
  if (request.target.starts_with('/') && resolve(request.target).path != request.target)
    reject("nothing was granted: a symlink has since appeared in {}", escape_controls(request.target));
  // One refusal stands for one signature.
  if (request.kind == "secret" && request.target == kSshSecret)
    options.once = options.once || (options.duration.empty() && !options.save);
  options.file = request.shape == "file";
  return grant_target(session, true, {request.kind, request.target, request.target, request.shape == "directory"},
                      options);
}

Reply request_access(const SessionDir& session, const Strings& words, const std::string& reason) {
  const SessionSnapshot live(session);
  const Target target = parse_target("request_access", words, live.record.home);
  const LoadedPolicy loaded = live.policy();
  const Verdict verdict = judge_target(*loaded.policy, target);
  Request wanted{target.kind, target.value};
  if (target.kind == "write" && !exists(target.value) && target.directory) wanted.shape = "directory";
  const std::string what = wanted.text(live.record.home);
  Reply reply{"", {{"kind", target.kind}, {"target", target.value}, {"number", nullptr}, {"state", "allowed"}}};
  const bool held = target.kind == "write" && Walk::to(*loaded.policy, target.value).view() == View::Layered;
  if (verdict.allowed() && !held && (target.kind != "env" || !verdict.by_default)) {
    reply.text = fmt::format("{} is allowed already ({}).", what, verdict.rule);
    return reply;
  }
  if (!verdict.allowed() && verdict.remedy.empty()) reject("no grant can allow {} ({})", what, verdict.rule);
  if (escape_controls(target.value) != target.value) reject("a target with control characters cannot be asked for");

  std::string obstacle;
  const Request stored = store_request(session, wanted, [&](Request& request, const auto& all) {
    obstacle = why_not_ask(request, all);
    if (!obstacle.empty()) return;
    request.state = State::Waiting;
    request.time = now_ms();
    request.reason = trim(reason).empty()
                         ? "none given"
                         : escape_controls(reason.substr(0, start_of_character(reason, kLongestReason)));
  });
  reply.json["number"] = stored.number;
  reply.json["state"] = obstacle.empty() ? "waiting" : obstacle;
  reply.text =
      fmt::format("The request waits for the user, who can type /cordon:allow {0} or /cordon:deny {0}.", stored.number);
  if (obstacle == "declined")
    reply.text = "The user has said no to this. Go on without it, or tell them why it matters.";
  if (obstacle == "too_many") reply.text = "There have been too many requests. Tell the user what you need.";
  if (!obstacle.empty()) return reply;

  journal(session, "request",
          {{"number", stored.number}, {"kind", stored.kind}, {"target", stored.target}, {"reason", stored.reason}});
  const std::string risk = risk_of(*loaded.policy, target.kind, target.value);
  reply.json["question"] =
      fmt::format("The agent asks for: {}\n{}Its reason, in its own words: {}", stored.text(live.record.home),
                  risk.empty() ? "" : "WARNING: " + risk + ".\n", to_text(stored.reason));
  return reply;
}

Reply untaint(const SessionDir& session) {
  std::string cause;
  session.update([&](SessionState& record) {
    record.tainted_since = 0;
    cause = std::exchange(record.taint_cause, "");
  });
  if (cause.empty()) return {"The session is not tainted.", {{"was_tainted", false}}};
  publish_change(session, "untaint", Json::object(), "the user has restored what untrusted content had suspended");
  return {
      fmt::format(
          "Restored what was suspended when the agent took in {}.\nThat is still in the conversation; /clear drops it.",
          escape_controls(cause)),
      {{"was_tainted", true}}};
}

}  // namespace cordon
