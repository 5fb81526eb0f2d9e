#include "supervisor/loan_watch.hpp"

#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

bool lies_in(const std::map<std::string, uint64_t>& directories, std::string path) {
  while (path != "/" && !directories.contains(path)) path = parent_of(path);
  return path != "/";
}

}  // namespace

void LoanWatch::start(Engine engine) { engine_ = std::move(engine); }

bool LoanWatch::end() {
  if (!is_on()) return false;
  const bool could_write = engine_.lender->has_lent_pieces();
  for (auto& path : std::exchange(engine_.lender, nullptr)->reach(Use::Write)) lent_before_.push_back(std::move(path));
  for (const auto& [path, sweep] : windows_[0].newcomers) lent_before_.push_back(path);
  for (Window& window : windows_) window.newcomers.clear();
  return could_write;
}

bool LoanWatch::covers(Use use, const std::string& path) const {
  return is_on() && within_any(path, engine_.lender->reach(use));
}

bool LoanWatch::is_lent(const std::string& path) const {
  return covers(Use::Write, path) || lies_in(windows_[0].newcomers, path) || within_any(path, lent_before_);
}

void LoanWatch::add_to(ActivePolicies& active, const PolicyPtr& policy) {
  if (!is_on() && !has_lent_pieces()) return;
  const auto by_call = [suspects = active.suspects, has_calls = !active.since_idle.empty()](const std::string& path) {
    return has_calls && suspects(path);
  };
  active.note_directory = [this, by_call](const std::string& path, Watcher::Change change) {
    for (Window& window : windows_) {
      const Strings reach = is_on() ? engine_.lender->reach(window.use) : Strings{};
      if (within_any(path, reach)) {
        window.stirred = sweep_;
      } else if (!reach.empty() && change == Watcher::Change::Arrived && !lies_in(window.newcomers, parent_of(path)) &&
                 by_call(path)) {
        window.newcomers[path] = sweep_;
      }
    }
  };
  if (!has_lent_pieces()) return;
  active.is_lent = [this](const std::string& path) { return is_lent(path); };
  active.take_back = [this](const std::string& why) { stop(why); };
  // Nothing hears of a container's writes, so a new name is suspect wherever one can write.
  active.suspects = [this, by_call](const std::string& path) { return by_call(path) || is_lent(path); };
  add_once(active.since_idle, policy);
}

bool LoanWatch::around(const std::function<void()>& sweep) {
  const auto lent_before = std::ssize(lent_before_);
  ++sweep_;
  sweep();
  lent_before_.erase(lent_before_.begin(), lent_before_.begin() + lent_before);
  if (!is_on()) return false;
  logging_failure(engine_.refresh);
  try {
    const bool more_written = settle(windows_[0]);
    return settle(windows_[1]) || more_written;
  } catch (const Error& error) {
    stop(std::string("a directory that they may have open could not be followed: ") + error.what());
    return false;
  }
}

bool LoanWatch::settle(Window& window) {
  if (window.newcomers.empty()) return false;
  if (window.stirred + 1 < sweep_) {
    std::erase_if(window.newcomers, [this](const auto& each) { return each.second < sweep_; });
    return false;
  }
  for (const auto& [path, sweep] : window.newcomers) engine_.count_as_lent(path, window.use);
  window.newcomers.clear();
  // What was in them may have moved on already.
  window.stirred = sweep_;
  return true;
}

void LoanWatch::check(const std::function<Guards()>& guards) const {
  if (!is_on()) return;
  try {
    const Guards now = guards();
    const bool is_wanted = now.policy.features.contains(Feature::Containers);
    if (const std::string why = is_wanted ? engine_.lender->breach(now) : "the profile no longer has +containers";
        !why.empty())
      stop(why);
  } catch (const Error& error) {
    stop(std::string("their mounts could not be checked: ") + error.what());
  }
}

void LoanWatch::stop(const std::string& why) const {
  if (is_on()) engine_.stop(why);
}

}  // namespace cordon
