#include "supervisor/policy_cache.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/journal.hpp"

namespace cordon {

bool PolicyCache::is_stale() {
  if (file_stamp(session_.record_file()) != stamp_ || loaded_.has_lapsed()) return true;
  if (lookout_.is_quiet()) return false;
  Strings files;
  for (const auto& each : loaded_.stamps) files.push_back(each.first);
  lookout_.watch(files);
  if (!stamps_hold(loaded_.stamps)) invalidate();
  return is_invalidated();
}

void PolicyCache::load() {
  invalidate();
  lookout_.forget();
  auto early = std::exchange(early_, std::nullopt);
  if (early && file_stamp(session_.record_file()) == stamp_ && !early->has_lapsed() && stamps_hold(early->stamps)) {
    loaded_ = std::move(*early);
    return;
  }
  loaded_ = compile();
}

PolicyPtr PolicyCache::load_early() { return early_.emplace(compile()).policy; }

LoadedPolicy PolicyCache::compile() {
  early_.reset();
  stamp_ = file_stamp(session_.record_file());
  record_ = session_.load();
  return load_policy(session_.state(), record_);
}

void PolicyCache::update(const std::function<void(SessionState&)>& change) {
  invalidate();
  session_.update(change);
}

void PolicyCache::spend(const Strings& once_grants) {
  if (once_grants.empty()) return;
  std::vector<Access> spent;
  update([&](SessionState& record) {
    std::erase_if(record.grants, [&](const Grant& grant) {
      const bool used = std::count(once_grants.begin(), once_grants.end(), grant.id) > 0;
      if (used) spent.push_back(grant.access);
      return used;
    });
  });
  for (const Access& access : spent) journal_if_possible(session_, SpentEvent{kind_of(access), target_of(access)});
}

void PolicyCache::glance_at_record() {
  try {
    if (file_stamp(session_.record_file()) != stamp_) record_ = session_.load();
  } catch (const Error&) {
    // Calls are refused with the cause.
  }
}

}  // namespace cordon
