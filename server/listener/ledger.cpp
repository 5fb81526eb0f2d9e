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
constexpr int64_t kOutsideMs = 10'000;
constexpr size_t kMostPaths = 10'000;
constexpr const char* kAnywhere = "/";

bool is_fulfilled(const Ledger::Claim& claim) {
  const struct stat info = examine(claim.directory.get(), claim.name);
  // bind() makes a socket without the listener's hearing of it.
  return info.st_mode != 0 && !S_ISSOCK(info.st_mode) && (claim.inode == 0 || claim.inode == info.st_ino);
}

}  // namespace

Ledger::Ledger(bool (*has_left)(const WritingThread&)) : has_left_(has_left), core_files_(core_file_pattern()) {}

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
  Entry& entry = open_[thread.id] = {thread, std::move(paths), claim.name};
  const bool proves_nothing = outside_names_.contains(claim.name) || wildcard_match(core_files_, claim.name);
  unfulfilled_[thread.id] = std::move(claim);
  if (proves_nothing) turn_into_doubt(entry);
  return true;
}

void Ledger::doubt(const WritingThread& thread) {
  const std::lock_guard lock(mutex_);
  turn_into_doubt(open_[thread.id] = {thread, {}});
}

void Ledger::expect_from_outside(const std::string& name) {
  const std::lock_guard lock(mutex_);
  outside_names_[name] = now_ms() + kOutsideMs;
  for (auto& [id, entry] : open_) {
    if (entry.name == name) turn_into_doubt(entry);
  }
}

bool Ledger::suspects(const std::string& path) {
  // While this is held no new claim is made, so all claims are seen fulfilled at one moment.
  const std::lock_guard lock(mutex_);
  await_claims();
  for (const auto& [id, entry] : open_) {
    if (std::any_of(entry.paths.begin(), entry.paths.end(), [&](const auto& each) { return within(path, each); }))
      return true;
  }
  std::string at = path;
  while (at != kAnywhere && !closed_.contains(at)) at = parent_of(at);
  return closed_.contains(at);
}

uint64_t Ledger::close_round() {
  const std::lock_guard lock(mutex_);
  close_those_that_left();
  std::erase_if(outside_names_, [now = now_ms()](const auto& each) { return each.second < now; });
  return round_++;
}

void Ledger::forget_up_to(uint64_t round) {
  const std::lock_guard lock(mutex_);
  std::erase_if(closed_, [&](const auto& each) { return each.second <= round; });
}

void Ledger::settle() {
  std::erase_if(unfulfilled_, [](const auto& each) { return is_fulfilled(each.second); });
}

void Ledger::await_claims() {
  const auto deadline = std::chrono::steady_clock::now() + kClaimPatience;
  for (settle(); !unfulfilled_.empty() && std::chrono::steady_clock::now() < deadline; settle()) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    close_those_that_left();
  }
  while (!unfulfilled_.empty()) turn_into_doubt(open_.at(unfulfilled_.begin()->first));
}

void Ledger::close_those_that_left() {
  std::vector<pid_t> left;
  for (const auto& [id, entry] : open_) {
    if (has_left_(entry.thread)) left.push_back(id);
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
  for (auto& [id, other] : open_) other.paths = {kAnywhere};
}

void Ledger::turn_into_doubt(Entry& entry) {
  entry.doubted = true;
  entry.paths = {kAnywhere};
  unfulfilled_.erase(entry.thread.id);
}

}  // namespace cordon
