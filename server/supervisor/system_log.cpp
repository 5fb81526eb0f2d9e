#include "supervisor/system_log.hpp"

#include <array>

#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/json.hpp"
#include "supervisor/explainer.hpp"

namespace cordon {
namespace {

constexpr auto kLag = std::chrono::seconds(1);
constexpr size_t kMostCalls = 32;
constexpr size_t kMostPerCall = 200;
constexpr size_t kMostTold = 3;
constexpr size_t kLongestEntry = 65'536;

std::optional<ErrorLine> as_error(const Denial& denial) {
  const std::string& operation = denial.operation;
  if (denial.subject.starts_with("remote:")) {
    const int64_t port = parse_number(denial.subject.substr(denial.subject.rfind(':') + 1)).value_or(0);
    return ErrorLine{.cause = ErrorLine::Cause::Unreachable, .local_port = static_cast<uint16_t>(port)};
  }
  if (!denial.subject.starts_with('/')) return std::nullopt;
  if (operation == "network-outbound") return ErrorLine{ErrorLine::Cause::Unreachable, {}, {denial.subject}};
  if (operation.starts_with("file-read")) return ErrorLine{ErrorLine::Cause::Missing, {}, {denial.subject}};
  if (!operation.starts_with("file-write") || contains(denial.subject, "__pycache__")) return std::nullopt;
  return ErrorLine{ErrorLine::Cause::Denied,
                   operation == "file-write-unlink" ? ErrorLine::Aim::ChangeDirectory : ErrorLine::Aim::Create,
                   {denial.subject}};
}

/// Nearly every program tries these, and does not mind.
bool is_noise(const Denial& denial) {
  return contains(denial.subject, "diagnosticd") || contains(denial.subject, "analyticsd") ||
         contains(denial.subject, "notification_center") || contains(denial.subject, "dtracehelper") ||
         denial.subject.starts_with("cordon.") || denial.subject == "kern.bootargs" ||
         denial.operation == "process-info-pidinfo";
}

}  // namespace

// The message is "Sandbox: PROGRAM(PID) deny(1) OPERATION SUBJECT", and on a line of its own "cordon call N of TAG".
std::optional<Denial> parse_denial(std::string_view line) {
  constexpr std::string_view kStart = "Sandbox: ";
  constexpr std::string_view kVerdict = ") deny(1) ";
  const std::string message = text_of(parse_json(line), "eventMessage");
  const size_t start = message.find(kStart);
  const size_t verdict = message.find(kVerdict, start);
  const size_t end = message.rfind("\ncordon call ");
  if (verdict == kNone || end == kNone || end < verdict + kVerdict.size()) return std::nullopt;
  const Strings tag = split(message.substr(end), ' ');
  const auto call = tag.size() > 2 ? parse_number(tag[2]) : std::nullopt;
  if (!call) return std::nullopt;
  const std::string process = message.substr(start + kStart.size(), verdict - start - kStart.size());
  const std::string what = message.substr(verdict + kVerdict.size(), end - verdict - kVerdict.size());
  const size_t space = std::min(what.find(' '), what.size());
  return Denial{static_cast<CallId>(*call), process.substr(0, process.rfind('(')), what.substr(0, space),
                std::string(trim(what.substr(space)))};
}

SystemLog::SystemLog(asio::io_context& io, PolicyCache& cache, Backend& backend, Notifier& notifier)
    : cache_(cache), backend_(backend), notifier_(notifier), timer_(io) {
  if (backend.log_tag().empty() || cache.record().scratch) return;
  logging_failure([&] {
    Pipe pipe = make_pipe();
    const std::string predicate = fmt::format("eventMessage ENDSWITH \"{}\"", backend.log_tag());
    // It would outlive a supervisor that is killed, so a shell ends it when the lifeline closes.
    const char* script =
        R"((read -r _ <&3; kill $$) >/dev/null 2>&1 & exec /usr/bin/log stream --style ndjson --predicate "$0")";
    Pipe lifeline = make_pipe();
    stream_.emplace(Command{{"/bin/sh", "-c", script, predicate}, {}},
                    Child::Streams{.output = pipe.write.get(), .channel = lifeline.read.get()});
    lifeline_ = std::move(lifeline.write);
    output_ = std::move(pipe.read);
    watch_.emplace(io, output_.get(), [this] { read_entries(); });
  });
}

void SystemLog::stop() {
  watch_.reset();
  lifeline_.reset();
  stream_.reset();
  failed_.clear();
}

void SystemLog::read_entries() {
  std::array<char, 16'384> buffer;
  const ssize_t size = read(output_.get(), buffer.data(), buffer.size());
  // Only an administrator may follow the log.
  if (size == 0) return stop();
  unread_.append(buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
  const size_t whole = unread_.rfind('\n') + 1;
  for (const auto& line : split(unread_.substr(0, whole), '\n')) {
    auto denial = parse_denial(line);
    // Each call tries the ports that have to be closed.
    if (!denial || denial->program == "cordon-hook" || is_noise(*denial)) continue;
    std::vector<Denial>& known = denials_[denial->call];
    if (known.size() == kMostPerCall) known.erase(known.begin());
    known.push_back(std::move(*denial));
    if (denials_.size() > kMostCalls) denials_.erase(denials_.begin());
  }
  unread_.erase(0, unread_.size() > kLongestEntry ? kNone : whole);
}

void SystemLog::call_ended(CallId call, bool failed) {
  if (!failed || !stream_) return;
  failed_.insert(call);
  timer_.expires_after(kLag);
  timer_.async_wait([this](const ErrorCode& error) {
    const PolicyPtr policy = error ? nullptr : cache_.loaded().policy;
    if (!policy) return;
    for (const CallId each : std::exchange(failed_, {})) logging_failure([&] { explain(each, *policy); });
  });
}

// The last denials are the likeliest cause.
void SystemLog::explain(CallId call, const Policy& policy) {
  const std::vector<Denial> denials = std::exchange(denials_[call], {});
  size_t told = 0;
  Strings others;
  for (auto denial = denials.rbegin(); denial != denials.rend(); ++denial) {
    const std::string what = escape_controls(denial->operation + " " + denial->subject).substr(0, 200);
    if (const auto error = as_error(*denial)) {
      const auto refusal = told < kMostTold ? refusal_behind(*error, policy, backend_.capabilities()) : std::nullopt;
      if (!refusal || !told_.insert(refusal->action).second) continue;
      ++told;
      notifier_.tell_both(report_refusal(cache_.session(), policy, *refusal));
    } else if (!denial->subject.starts_with('/') && others.size() < kMostTold && told_.insert(what).second) {
      others.push_back(what);
    }
  }
  if (others.empty()) return;
  notifier_.tell_model(
      fmt::format("the system log says that a command which failed was refused: {}. That may not be the cause. A "
                  "profile can open a service with \"system\": {{\"mach_services\": [NAME]}}",
                  join(others, ", ")));
}

}  // namespace cordon
