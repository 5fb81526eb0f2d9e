#include "supervisor/call_listeners.hpp"

#include <future>

#include "loop/background.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "supervisor/explainer.hpp"

namespace cordon {
namespace {

constexpr size_t kMostExplained = 5;
// The agent asks about a command's output as soon as the command has ended.
constexpr int64_t kJustNowMs = 5000;

}  // namespace

CallListeners::CallListeners(asio::io_context& io, PolicyCache& cache, CallTable& calls, Backend& backend,
                             Notifier& notifier, PathGuard& guard, OwnPlaces& places)
    : io_(io),
      cache_(cache),
      calls_(calls),
      backend_(backend),
      notifier_(notifier),
      guard_(guard),
      places_(places),
      writes_(cache, notifier, guard, places) {}

void CallListeners::start(CallId id, const SharedFd& notifications, std::function<void(const Touch&)> touch) {
  if (!notifications) return calls_.note_unheard();
  Call& call = calls_.all().at(id);
  const auto serve = [this, id](const WriteCall& write, const SharedFd& source_directory) {
    const auto task = std::make_shared<std::packaged_task<WriteResult()>>(
        [=, this] { return writes_.serve(id, write, source_directory); });
    asio::post(io_, [task] { (*task)(); });
    return task->get_future().get();
  };
  const auto report = [this, id](const RefusedWrite& write) {
    asio::post(io_, [=, this] { logging_failure([&] { note(id, write); }); });
  };
  const Capabilities can = backend_.capabilities();
  call.listening = std::make_shared<Listening>(
      Listening{call.policy, can, std::move(call.pins), guard_.ledger(), serve, report, std::move(touch)});
  places_.show();
  // The listener cannot read the memory of the process that is about to become the command.
  if (can.has_own_versions() && !PlaceWalk::to(*call.policy, call.directory, FileType::Directory).place().empty())
    writes_.serve(id, {WriteKind::Enter, call.directory}, nullptr);
  start_listener(notifications, call.listening);
}

void CallListeners::note(CallId id, const RefusedWrite& write) {
  const auto found = calls_.all().find(id);
  if (found == calls_.all().end()) return;
  Call& call = found->second;
  const auto refusal = refusal_of_write(write, *call.policy);
  if (!refusal) return;
  const std::string& path = target_of(refusal->access);
  const auto covers_it = [&](const auto& known) { return within(path, known.first); };
  const bool is_news =
      call.refused.size() < kMostExplained && std::none_of(call.refused.begin(), call.refused.end(), covers_it);
  if (!is_news && write.git == RefusedWrite::Git::NotInvolved) return;
  std::string text = report_refusal(cache_.session(), *call.policy, *refusal);
  if (write.git != RefusedWrite::Git::NotInvolved) {
    text += write.git == RefusedWrite::Git::PutBack
                ? "\n        git was stopped, and the work tree is as it was before that step"
                : "\n        git was stopped, and not all that it had changed could be put back; /cordon:undo can";
  }
  call.refused.emplace_back(path, text);
  if (!call.open && told_.insert(text).second) notifier_.tell_both(text);
}

Strings CallListeners::explanations(Call& call, bool failed) {
  const int64_t now = now_ms();
  std::erase_if(explained_, [&](const auto& each) { return now - each.second > kJustNowMs; });
  Strings texts;
  for (auto& [path, text] : std::exchange(call.refused, {})) {
    explained_[path] = now;
    if (told_.insert(text).second || failed) add_once(texts, text);
  }
  for (const auto& text : texts) notifier_.tell_user(text);
  return texts;
}

bool CallListeners::has_explained(const std::string& path) const {
  return std::any_of(explained_.begin(), explained_.end(), [&](const auto& each) {
    return now_ms() - each.second <= kJustNowMs && (within(path, each.first) || within(each.first, path));
  });
}

}  // namespace cordon
