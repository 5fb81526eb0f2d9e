#include "listener/ledger.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "listener/listener.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

// A thread that has been let go on can wait this long for a processor on a busy machine.
constexpr auto kClaimPatience = std::chrono::milliseconds(200);
// The kernel does not say where a running thread is, so compilers that overlap would hand a doubt on for ever. It does
// count their time in user code, in steps of 10 ms, and one step could be rounding.
constexpr int64_t kComputedMs = 20;
constexpr int64_t kOutsideMs = 10'000;
constexpr size_t kMostPaths = 10'000;
constexpr const char* kAnywhere = "/";

bool is_fulfilled(const Ledger::Claim& claim) {
  const struct stat info = examine(claim.directory.get(), claim.name);
  // Sockets and terminals come into being without the listener's hearing of it.
  const bool unheard = S_ISSOCK(info.st_mode) || S_ISCHR(info.st_mode);
  return info.st_mode != 0 && !unheard && (info.st_mode & S_IFMT) == claim.type &&
         (claim.inode == 0 || claim.inode == info.st_ino);
}

}  // namespace

Ledger::Ledger(bool (*has_left)(const WritingThread&), std::optional<int64_t> (*user_ms)(pid_t))
    : has_left_(has_left), user_ms_(user_ms), core_files_(core_file_pattern()) {}

void Ledger::next_call(pid_t thread) {
  const std::lock_guard lock(mutex_);
  // All of them, because this call may remove another's name.
  settle();
  close(thread);
}

bool Ledger::claim(const WritingThread& thread, Claim claim, Strings paths) {
  const std::lock_guard lock(mutex_);
  const auto is_the_same = [&](const auto& other) {
    if (other.second.name != claim.name) return false;
    const struct stat ours = examine(claim.directory.get(), ".");
    const struct stat theirs = examine(other.second.directory.get(), ".");
    return ours.st_ino == theirs.st_ino;
  };
  if (std::any_of(unfulfilled_.begin(), unfulfilled_.end(), is_the_same)) await_claims();
  if (is_fulfilled(claim)) return false;
  note_redirection(paths);
  Entry& entry = open_[thread.id] = {thread, std::move(paths), claim.name, round_, ++claims_};
  const bool proves_nothing = outside_names_.contains(claim.name) || wildcard_match(core_files_, claim.name);
  unfulfilled_[thread.id] = std::move(claim);
  if (proves_nothing) turn_into_doubt(entry);
  return true;
}

void Ledger::doubt(const WritingThread& thread) {
  const std::lock_guard lock(mutex_);
  turn_into_doubt(open_[thread.id] = {thread, {}});
}

void Ledger::expect_from_outside(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const int64_t until = outside_paths_[path] = now_ms() + kOutsideMs;
  for (std::string at = path; at != kAnywhere && !exists(at); at = parent_of(at)) outside_names_[name_of(at)] = until;
  for (auto& [id, entry] : open_) {
    if (outside_names_.contains(entry.name)) turn_into_doubt(entry);
    note_redirection(entry.paths);
  }
}

void Ledger::finish_from_outside(const std::string& path) {
  const std::lock_guard lock(mutex_);
  outside_paths_.erase(path);
  if (outside_paths_.empty()) redirected_ = 0;
}

bool Ledger::has_doubts() {
  const std::lock_guard lock(mutex_);
  return has_noted(kAnywhere);
}

void Ledger::note_redirection(const Strings& paths) {
  for (const auto& [outside, until] : outside_paths_) {
    for (const auto& path : paths) {
      if (within(outside, path)) redirected_ = std::max(redirected_, until);
    }
  }
}

bool Ledger::has_noted(const std::string& path) const {
  for (const auto& [id, entry] : open_) {
    if (within_any(path, entry.paths)) return true;
  }
  std::string at = path;
  while (at != kAnywhere && !closed_.contains(at)) at = parent_of(at);
  return closed_.contains(at) || now_ms() < redirected_;
}

bool Ledger::suspects(const std::string& path) {
  // While this is held no new claim is made, so all claims are seen fulfilled at one moment.
  const std::lock_guard lock(mutex_);
  if (!has_noted(path)) await_claims();
  return has_noted(path);
}

uint64_t Ledger::close_round() {
  const std::lock_guard lock(mutex_);
  close_those_that_left();
  for (auto* times : {&outside_paths_, &outside_names_})
    std::erase_if(*times, [now = now_ms()](const auto& each) { return each.second < now; });
  // A name that has yet to be made can end up below a directory that was moved since it was claimed.
  uint64_t over = round_++;
  for (const auto& [id, claim] : unfulfilled_) over = std::min(over, open_.at(id).round - 1);
  return over;
}

void Ledger::forget_up_to(uint64_t round) {
  const std::lock_guard lock(mutex_);
  std::erase_if(closed_, [&](const auto& each) { return each.second <= round; });
}

void Ledger::settle() {
  std::erase_if(unfulfilled_, [this](const auto& each) {
    if (!is_fulfilled(each.second)) return false;
    open_.at(each.first).fulfilled = claims_;
    return true;
  });
}

void Ledger::await_claims() {
  const auto deadline = std::chrono::steady_clock::now() + kClaimPatience;
  for (settle(); !unfulfilled_.empty() && !has_noted(kAnywhere) && std::chrono::steady_clock::now() < deadline;
       settle()) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    close_those_that_left();
  }
  while (!unfulfilled_.empty()) turn_into_doubt(open_.at(unfulfilled_.begin()->first));
}

void Ledger::close_those_that_left() {
  std::vector<pid_t> left;
  for (const auto& [id, entry] : open_) {
    const bool has_computed = entry.inherited_at && user_ms_(id) >= *entry.inherited_at + kComputedMs;
    if (has_computed || has_left_(entry.thread)) left.push_back(id);
  }
  settle();
  for (const pid_t id : left) close(id);
}

void Ledger::close(pid_t thread) {
  const auto found = open_.find(thread);
  if (found == open_.end()) return;
  if (unfulfilled_.contains(thread)) turn_into_doubt(found->second);
  const Entry entry = std::move(open_.extract(found).mapped());
  for (const auto& path : entry.paths) closed_[path] = round_;
  if (closed_.size() > kMostPaths) closed_ = {{kAnywhere, round_}};
  if (!entry.doubted) return;
  for (auto& [id, other] : open_) {
    other.paths = {kAnywhere};
    if (other.doubted || !other.fulfilled || *other.fulfilled < entry.began) continue;
    other.inherited_at = user_ms_(id);
    turn_into_doubt(other);
  }
}

void Ledger::turn_into_doubt(Entry& entry) {
  entry.doubted = true;
  entry.paths = {kAnywhere};
  note_redirection(entry.paths);
  unfulfilled_.erase(entry.thread.id);
  if (tell_ && std::exchange(told_in_, round_) != round_) tell_();
}

}  // namespace cordon
