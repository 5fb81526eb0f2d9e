// The human's answers by number, the agent's requests, and the end of a taint.

#include "session/requests.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "policy/objections.hpp"
#include "session/journal.hpp"
#include "session/risk.hpp"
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

enum class AskObstacle { Waiting, Declined, TooMany };
CORDON_WORDS(AskObstacle, "waiting", "declined", "too_many")

/// Nothing if the human may be asked.
std::optional<AskObstacle> why_not_ask(const Request& request, const std::vector<Request>& all) {
  if (request.state == State::Waiting) return AskObstacle::Waiting;
  if (request.state == State::Declined && now_ms() - request.time < kQuietMs) return AskObstacle::Declined;
  const auto waiting =
      std::count_if(all.begin(), all.end(), [](const auto& each) { return each.state == State::Waiting; });
  const auto recent = std::count_if(all.begin(), all.end(), [](const auto& each) {
    return !each.reason.empty() && now_ms() - each.time < kRateWindowMs;
  });
  return static_cast<size_t>(waiting) >= kMaxWaiting || recent >= kMaxPerWindow ? std::optional(AskObstacle::TooMany)
                                                                                : std::nullopt;
}

}  // namespace

void settle_requests(const SessionDir& session, const Grant& grant) {
  for (const Request& request : load_requests(session)) {
    const bool covered = request.access == grant.access ||
                         (is_path(grant.access) && within(target_of(request.access), target_of(grant.access)));
    if (request.state == State::Refused || kind_of(request.access) != kind_of(grant.access) || !covered) continue;
    store_request(session, request, [&](Request& stored, const auto&) {
      stored.state = grant.allows() ? State::Granted : State::Declined;
      stored.time = now_ms();
    });
  }
}

Reply answer_request(const SessionDir& session, Decision decision, const Request& request, GrantOptions options) {
  const uint64_t number = request.number;
  const std::string& target = target_of(request.access);
  if (decision != Decision::Allow) {
    store_request(session, request, [](Request& stored, const auto&) {
      stored.state = State::Declined;
      stored.time = now_ms();
    });
    const std::string what = request.text(session.load().home);
    publish_change(session, DeclineEvent{number, kind_of(request.access), target}, "the user has said no to " + what);
    return {"Turned down: " + what, {{"declined", number}}};
  }
  if (is_path(request.access) && resolve(target).path != target)
    reject("nothing was granted: a symlink has since appeared in {}", escape_controls(target));
  // One refusal stands for one signature.
  if (is_signature(request.access)) options.once = options.once || (options.duration.empty() && !options.save);
  options.file = request.shape == Shape::File;
  return grant_target(session, decision, {request.access, target, request.shape == Shape::Directory}, options);
}

Reply request_access(const SessionDir& session, const Strings& words, const std::string& reason) {
  const SessionSnapshot live(session);
  const Target target = parse_target("request_access", words, live.record.home);
  const LoadedPolicy loaded = live.policy();
  const Access& access = target.access;
  const std::string& value = target_of(access);
  const Verdict verdict = judge_on_disk(*loaded.policy, access);
  Request wanted{access};
  if (is<WriteFile>(access) && !exists(value) && target.directory) wanted.shape = Shape::Directory;
  const std::string what = wanted.text(live.record.home);
  Reply reply{"", {{"kind", word_for(kind_of(access))}, {"target", value}, {"number", nullptr}, {"state", "allowed"}}};
  const bool held = is<WriteFile>(access) && Walk::to(*loaded.policy, value).view() == View::Layered;
  if (verdict.allowed() && !held && (!is<PassVariable>(access) || !verdict.by_default)) {
    reply.text = fmt::format("{} is allowed already ({}).", what, verdict.rule.text);
    return reply;
  }
  if (const auto objection = ceiling_on_grant(*loaded.policy, access)) {
    journal(session, RefusalEvent{"request_access", refusal_kind(access), value, objection->rule.text});
    reject("no grant can allow {} ({})", what, objection->rule.text);
  }
  if (!verdict.allowed() && !verdict.remedy) reject("no grant can allow {} ({})", what, verdict.rule.text);
  if (escape_controls(value) != value) reject("a target with control characters cannot be asked for");
  if (loaded.policy->headless) {
    journal(session, RefusalEvent{"request_access", refusal_kind(access), value, "nobody is there to ask",
                                  KindAndTarget{kind_of(access), value}});
    reply.json["state"] = word_for(AskObstacle::Declined);
    reply.text =
        "Refused: this run is headless, and nobody is there to ask. Go on without it, and say so in your answer.";
    return reply;
  }

  std::optional<AskObstacle> obstacle;
  const Request stored = store_request(session, wanted, [&](Request& request, const auto& all) {
    obstacle = why_not_ask(request, all);
    if (obstacle) return;
    request.state = State::Waiting;
    request.time = now_ms();
    request.reason = trim(reason).empty()
                         ? "none given"
                         : escape_controls(reason.substr(0, start_of_character(reason, kLongestReason)));
  });
  reply.json["number"] = stored.number;
  reply.json["state"] = word_for(obstacle.value_or(AskObstacle::Waiting));
  reply.text =
      fmt::format("The request waits for the user, who can type /cordon:allow {0} or /cordon:deny {0}.", stored.number);
  if (obstacle == AskObstacle::Declined)
    reply.text = "The user has said no to this. Go on without it, or tell them why it matters.";
  if (obstacle == AskObstacle::TooMany) reply.text = "There have been too many requests. Tell the user what you need.";
  if (obstacle) return reply;

  journal(session, RequestEvent{stored.number, kind_of(access), value, stored.reason});
  const std::string risk = Risks(*loaded.policy, live.record).of(access);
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
  publish_change(session, UntaintEvent{}, "the user has restored what untrusted content had suspended");
  return {
      fmt::format(
          "Restored what was suspended when the agent took in {}.\nThat is still in the conversation; /clear drops it.",
          escape_controls(cause)),
      {{"was_tainted", true}}};
}

}  // namespace cordon
