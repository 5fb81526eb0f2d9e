#include "git/branch_log.hpp"

#include <cstdio>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/json_fields.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr int kBranchLogVersion = 1;
constexpr size_t kMaxBranchLog = size_t{8} << 20;
// Two changes within one tick of a file system's clock can leave the same stamp, and the longest tick is a second.
constexpr int64_t kStampTickNs = 1'100'000'000;

struct StoredBranchLog {
  int version = 0;
  std::string repository;
  std::vector<Tip> tips;
  CORDON_FIELDS(version, repository, tips)
};

std::vector<Tip> changed_tips(const std::vector<Tip>& tips, Who who, const Branches& branches) {
  Branches last;
  for (const Tip& tip : tips) last[tip.branch] = tip.commit;
  std::vector<Tip> changed;
  for (const auto& [branch, commit] : last) {
    if (!commit.empty() && !branches.contains(branch)) changed.push_back({who, branch, ""});
  }
  for (const auto& [branch, commit] : branches) {
    if (last[branch] != commit) changed.push_back({who, branch, commit});
  }
  return changed;
}

}  // namespace

BranchLog::BranchLog(const std::string& state, const std::string& project, std::string common_directory)
    : repository_(std::move(common_directory)),
      directory_(fmt::format("{}/branches/{:016x}", state, name_hash(repository_))),
      marker_(directory_ + "/active/" + random_hex(8)) {
  make_directories(state + "/branches/projects");
  const Fd locked = lock();
  if (!exists(directory_)) {
    make_directories(directory_);
    store({});
  }
  make_directories(directory_ + "/active");
  const std::string project_note = fmt::format("{}/branches/projects/{:016x}", state, name_hash(project));
  const auto earlier = read_file(project_note);
  if (earlier == repository_) return;
  if (earlier) append_file(unseen_marker(), "");
  replace_file(project_note, repository_);
}

void BranchLog::observe(Who who) {
  const Fd locked = lock();
  look(who);
}

void BranchLog::begin_activity() {
  if (activity_) return;
  // A look that has found no marker must be over before anything confined starts.
  const Fd locked = lock();
  activity_ = lock_file(marker_);
}

void BranchLog::end_activity() {
  const Fd ended = std::move(activity_);
  const Fd locked = lock();
  if (ended) check(rename(marker_.c_str(), unseen_marker().c_str()), "cannot rename {}", marker_);
  look(Who::Agent);
}

std::vector<Tip> BranchLog::history() const { return load().value_or(std::vector<Tip>{}); }

Fd BranchLog::lock() const { return lock_file(directory_ + ".lock"); }

/// Ends the activities whose supervisors are gone, and returns whether any other is left.
bool BranchLog::sweep_activities() const {
  const std::string markers = directory_ + "/active/";
  const Fd listing(check(open_directory(directory_ + "/active").release(), "cannot read {}", markers));
  bool active = false;
  for (const auto& entry : list_directory(listing.get())) {
    const std::string marker = markers + entry.name;
    if (lock_file(marker, Lock::IfFree)) {
      check(rename(marker.c_str(), unseen_marker().c_str()), "cannot rename {}", marker);
    } else {
      active = true;
    }
  }
  return active;
}

/// A branch's file can be written in place, which its directory does not show, so each one has a stamp.
bool BranchLog::looks_unchanged() const { return !stamps_.empty() && stamps_hold(stamps_); }

void BranchLog::look(Who who) {
  const bool active = sweep_activities();
  const bool unseen = exists(unseen_marker());
  // A write through a memory mapping can leave a stamp as it was, so stamps do not count after an activity.
  if (!unseen && looks_unchanged()) return;
  if (active || unseen) who = Who::Agent;
  // What this look fails to read or to store is still the agent's when a later one finds it.
  if (who == Who::Agent && !unseen) append_file(unseen_marker(), "");

  stamps_.clear();
  std::map<std::string, std::string> stamps;
  bool recent = false;
  const auto branches = read_branches(repository_, [&](const std::string& path) {
    stamps[path] = file_stamp(path);
    recent = recent || change_time_ns(examine(path)) > now_ns() - kStampTickNs;
  });
  if (!branches) return;
  if (branches != noted_ || file_stamp(log_file()) != log_stamp_) note(who, *branches);
  noted_ = branches;
  log_stamp_ = file_stamp(log_file());
  if (!recent) stamps_ = std::move(stamps);
  if (who == Who::Agent) check(unlink(unseen_marker().c_str()), "cannot remove {}", unseen_marker());
}

void BranchLog::note(Who who, const Branches& branches) const {
  if (auto tips = load()) {
    const auto changed = changed_tips(*tips, who, branches);
    if (changed.empty()) return;
    tips->insert(tips->end(), changed.begin(), changed.end());
    if (tips->size() <= kMaxTips) return store(std::move(*tips));
  }
  // Dropping only the oldest entries would let the human's later tips pass for the first to have the agent's files.
  store(changed_tips({}, Who::Agent, branches));
}

std::optional<std::vector<Tip>> BranchLog::load() const {
  StoredBranchLog log;
  try {
    read_json(parse_json(read_file(log_file(), kMaxBranchLog).value_or("")), log);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  const auto is_sound = [](const Tip& tip) { return tip.commit.empty() || is_git_id(tip.commit); };
  if (log.version != kBranchLogVersion || log.repository != repository_ ||
      !std::all_of(log.tips.begin(), log.tips.end(), is_sound)) {
    return std::nullopt;
  }
  return std::move(log.tips);
}

void BranchLog::store(std::vector<Tip> tips) const {
  replace_file(log_file(), to_text(json_of(StoredBranchLog{kBranchLogVersion, repository_, std::move(tips)})));
}

}  // namespace cordon
