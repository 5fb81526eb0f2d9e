#include "supervisor/client.hpp"

#include "loop/background.hpp"
#include "os/error.hpp"
#include "policy/objections.hpp"
#include "session/journal.hpp"
#include "supervisor/housekeeping.hpp"
#include "supervisor/status.hpp"

namespace cordon {
namespace {

class Client {
 public:
  Client(Services services, std::shared_ptr<AsyncChannel> channel)
      : services_(std::move(services)), parts_(services_.parts), runner_(parts_), channel_(std::move(channel)) {}

  Async<> run() {
    try {
      while (true) {
        const auto message = co_await channel_->receive();
        if (!message) break;
        Decoder decoder(*message);
        if (decoder.next<uint32_t>() != kProtocolVersion) break;
        const auto request = decoder.last<ControlRequest>();
        if (parts_.ending && !std::holds_alternative<StopSession>(request)) break;
        Async<> response = std::visit([this](const auto& each) { return respond(each); }, request);
        co_await std::move(response);
      }
    } catch (const std::exception& error) {
      log_error(error.what());
    }
    if (call_ && !parts_.ending) co_await runner_.end(*call_, std::nullopt);
  }

 private:
  template <typename Request>
  Async<> respond(const Request& request) {
    Message answer;
    try {
      auto reply = co_await handle(request);
      answer = encode(Answer<typename Request::Reply>(std::move(reply)));
    } catch (const Error& error) {
      answer = encode(Answer<Done>(Failure{error.what(), error.status, parts_.ending ? EPIPE : 0}));
    }
    co_await send(std::move(answer));
  }

  /// Whatever a request has taken away is gone before its answer goes out.
  Async<> send(Message answer) {
    co_await parts_.egress.enforced();
    channel_->send(std::move(answer));
  }

  Async<CallPermit> handle(const BeginCall& request) {
    if (call_) fail("this connection has a call already");
    typed_by_human_ = request.from_agents_shell && !services_.gate.take_expected_command();
    CallRunner::Begun begun = co_await runner_.begin(request, report_);
    call_ = begun.id;
    services_.on_call();
    co_return std::move(begun.permit);
  }

  Async<Done> handle(const OfferSecrets& request) {
    const Strings path =
        safe_search_path(*parts_.calls.all().at(call_.value()).policy, parts_.cache.record().search_path);
    co_await parts_.egress.secrets().load(request.values, path);
    co_return Done{};
  }

  Async<Done> handle(const CallStarted& request) {
    runner_.started(call_.value(), request);
    if (!request.listener) co_await parts_.checkpointer.start_unheard(parts_.calls.all().at(*call_).writer, report_);
    co_return Done{};
  }

  Async<Notices> handle(const EndCall& request) {
    Notices notices;
    const WriterPtr writer = parts_.calls.all().at(call_.value()).writer;
    const bool may_exec = !ceiling_on_exec(*parts_.calls.all().at(*call_).policy);
    notices.lines = co_await runner_.end(std::exchange(call_, std::nullopt).value(), request.status);
    for (auto& text : runner_.explain(request.failed)) {
      parts_.notifier.tell_user(text);
      notices.lines.push_back(std::move(text));
    }
    if (typed_by_human_ && request.status != 0)
      notices.lines.push_back(std::string("your own ! commands run in the sandbox too") +
                              (may_exec ? ". To run one outside: /cordon:exec COMMAND" : ""));
    const Strings about_undo = co_await parts_.checkpointer.after_call(writer, report_);
    notices.lines.insert(notices.lines.end(), about_undo.begin(), about_undo.end());
    co_return notices;
  }

  Async<Notices> handle(const Explain& request) { co_return Notices{runner_.explain(request.failed)}; }

  Async<Done> handle(const PageFetched& request) {
    const auto source = parse_endpoint(request.url).value_or(Endpoint{});
    if (!is_trusted(*parts_.policy.current().policy, source))
      parts_.policy.take_in(TaintSource::Web, "content from " + source.host);
    co_return Done{};
  }

  Async<ToolVerdict> handle(const JudgeTool& request) { return services_.gate.judge(request, report_); }

  Async<ToolRecheck> handle(const RecheckTool& request) {
    const ToolRecheck result = services_.gate.recheck(request);
    if (request.moment == Moment::Finished) co_await parts_.checkpointer.after_tool(request.id, report_);
    co_return result;
  }

  Async<Done> handle(const JournalEvent& request) {
    std::visit([this](const auto& event) { journal(parts_.session, event); }, request.event);
    co_return Done{};
  }

  Async<SupervisorStatus> handle(const GetStatus& /*request*/) { return status_of(parts_); }

  Async<SupervisorStatus> handle(const Greet& /*request*/) {
    parts_.cache.invalidate();
    co_await parts_.policy.begin_first_checkpoint();
    const SupervisorStatus status = co_await status_of(parts_);
    co_await parts_.checkpointer.prepare();
    co_return status;
  }

  Async<SupervisorStatus> handle(const PolicyChanged& /*request*/) {
    parts_.cache.invalidate();
    return status_of(parts_);
  }

  Async<SupervisorStatus> handle(const Flush& /*request*/) {
    retire_jobs(parts_);
    co_await parts_.containers.settle();
    drain_events(parts_);
    co_await parts_.checkpointer.flush(report_);
    const SupervisorStatus status = co_await status_of(parts_);
    co_await parts_.clone.sync(ProjectClone::Look::AtEverything, report_);
    co_return status;
  }

  Async<Done> handle(const ExpectWrites& request) {
    for (const auto& path : request.paths) {
      parts_.guard.expect_write(path);
      parts_.refs.before_verb(path);
    }
    co_return Done{};
  }

  Async<Done> handle(const StopCalls& request) {
    co_await parts_.calls.stop(request.calls);
    co_return Done{};
  }

  Async<LaunchPlan> handle(const ShowPlan& /*request*/) { return runner_.next_plan(); }

  Async<Done> handle(const StopSession& /*request*/) {
    co_await services_.stop(report_);
    co_return Done{};
  }

  Services services_;
  SessionParts& parts_;
  CallRunner runner_;
  std::shared_ptr<AsyncChannel> channel_;
  Progress::Report report_ = [this](const std::string& text) {
    channel_->send(encode(Answer<Done>(ProgressNote{text})));
  };
  std::optional<CallId> call_;
  bool typed_by_human_ = false;
};

}  // namespace

Async<> serve_client(Services services, std::shared_ptr<AsyncChannel> channel) {
  Client client(std::move(services), std::move(channel));
  co_await client.run();
}

}  // namespace cordon
