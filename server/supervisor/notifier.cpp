#include "supervisor/notifier.hpp"

#include <algorithm>

#include "os/file.hpp"
#include "os/path.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "session/notices.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxNotices = 20;

}  // namespace

void Notifier::collect_into(Strings& output, const std::function<void()>& work) {
  collector_ = &output;
  const std::shared_ptr<void> until_return(nullptr, [this](void*) { collector_ = nullptr; });
  work();
}

Strings* Notifier::output_for_model() {
  if (collector_ != nullptr) return collector_;
  auto& calls = calls_.all();
  const auto open = std::find_if(calls.rbegin(), calls.rend(), [](const auto& entry) { return entry.second.open; });
  if (open != calls.rend()) return &open->second.notices;
  return starter_ == Starter::Run || starter_ == Starter::Mcp ? &undelivered_ : nullptr;
}

void Notifier::tell_model(const std::string& text) {
  Strings* output = output_for_model();
  if (output == nullptr) {
    leave_notice(session_, Audience::Model, text);
  } else if (output->size() < kMaxNotices) {
    add_once(*output, text);
  }
}

void Notifier::tell_user(const std::string& text) const { leave_notice(session_, Audience::User, text); }

void Notifier::tell_both(const std::string& text) {
  tell_user(text);
  tell_model(text);
}

void Notifier::announce(const Event& event, const std::string& text) {
  journal_if_possible(session_, event);
  tell_both(text);
}

void Notifier::tell_other_sessions(const std::string& path, const std::string& text) const {
  for (const SessionDir& other : SessionDir::all(session_.state())) {
    if (other.id() == session_.id() || !exists(control_socket(other))) continue;
    const auto record = other.load_if_sound();
    if (!record || !within(path, record->project)) continue;
    for (const Audience audience : {Audience::User, Audience::Model})
      leave_notice(other, audience, "the session " + session_.id() + " " + text);
  }
}

}  // namespace cordon
