#include "supervisor/ref_watch.hpp"

#include <algorithm>

#include "git/branches.hpp"
#include "git/checkout.hpp"
#include "git/names.hpp"
#include "loop/workers.hpp"
#include "os/error.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "policy/judge.hpp"
#include "protocol/events.hpp"

namespace cordon {
namespace {

std::string index_of(const std::string& checkout) { return own_git_directory(checkout) + "/index"; }

}  // namespace

RefWatch::RefWatch(PolicyCache& cache, CallTable& calls, Notifier& notifier, PathGuard& guard)
    : cache_(cache), calls_(calls), notifier_(notifier), guard_(guard) {
  checkout_ = checkout_of(cache.record().project, cache.record().home);
  if (checkout_.empty()) checkout_ = cache.record().project;
  repository_ = common_git_directory(own_git_directory(checkout_));
}

void RefWatch::add_repositories() {
  const auto add = [this](const std::string& checkout) {
    if (!checkouts_.insert(checkout).second) return;
    const std::string repository = common_git_directory(own_git_directory(checkout));
    const auto [each, is_new] =
        watched_.try_emplace(repository, Watched{repository == repository_ ? checkout_ : checkout});
    each->second.indexes[checkout] = file_stamp(index_of(checkout));
    if (is_new) take_as_humans(repository, each->second);
  };
  add(checkout_);
  if (const PolicyPtr policy = cache_.loaded().policy)
    std::for_each(policy->checkouts.begin(), policy->checkouts.end(), add);
}

bool RefWatch::read_refs(const std::string& repository, Watched& watched) {
  // A git that is writing reftables can spoil one reading.
  constexpr int kTries = 3;
  for (int tries = 0; tries < kTries; ++tries) {
    try {
      watched.last = ids_of_refs(read_ref_files(repository));
      return true;
    } catch (const Error&) {
      continue;
    }
  }
  for (const auto& [name, id] : ids_of_merge_stashes(repository)) watched.last[name] = id;
  return false;
}

void RefWatch::take_as_humans(const std::string& repository, Watched& watched) {
  const Variables before = watched.last;
  if (read_refs(repository, watched)) watched.was_whole = true;
  for (const auto& [name, id] : watched.last) {
    if (!before.contains(name) || before.at(name) != id) watched.humans[name] = id;
  }
  watched.planned = planned_commands(repository);
  for (auto& [checkout, stamp] : watched.indexes) stamp = file_stamp(index_of(checkout));
}

void RefWatch::before_call() {
  if (cache_.record().scratch) return;
  looks_last_ = false;
  if (!std::exchange(active_, true) && has_changed()) {
    seen_changes_ = guard_.monitor().ref_changes();
    for (auto& [repository, watched] : watched_) take_as_humans(repository, watched);
  }
  add_repositories();
}

void RefWatch::before_tool(const std::string& path) {
  if (!within(path, repository_) && !is_in_git(path)) return;
  before_call();
  tool_may_write_ = true;
}

void RefWatch::before_verb(const std::string& path) {
  if (auto taken = taken_stashes_.extract(path)) applied_stashes_.emplace(path, taken.mapped());
}

void RefWatch::after_agent() {
  if (Watcher::lags()) seen_changes_.reset();
}

bool RefWatch::is_due() {
  if (!has_changed() && !calls_.busy() && !tool_may_write_) active_ = false;
  return active_ && has_changed() && cache_.loaded().policy;
}

Async<std::vector<RiskyRef>> RefWatch::ask(std::string repository, MovedRefsQuestion question) {
  constexpr int kComparisonSeconds = 10;
  std::vector<RiskyRef> risky;
  if (question.is_empty()) co_return risky;
  question.object_directories = {repository + "/objects"};
  const SessionDir& session = cache_.session();
  const std::string file = session.file("moved-refs.json");
  replace_file(file, to_text(json_of(question)));
  const Command command{.arguments = {sibling_program("cordon"), "moved-refs", session.state(), session.id(), file},
                        .environment = {},
                        .seconds = kComparisonSeconds};
  const Output output = co_await run_program(command);
  remove_file(file);
  const Json answer = parse_json(output.status == 0 ? output.text : "");
  if (answer.is_array()) {
    read_json(answer, risky);
    co_return risky;
  }
  for (const auto& [name, id] : question.moved) risky.push_back({name, {}});
  if (!question.index.empty()) risky.push_back({kStaged, {}});
  co_return risky;
}

Async<> RefWatch::check() {
  const Turn::Held turn = co_await turn_.take();
  if (!is_due()) co_return;
  seen_changes_ = guard_.monitor().ref_changes();
  looks_last_ = !calls_.busy() && !tool_may_write_;
  for (auto& each : watched_) co_await check(each.first, each.second);
  if (looks_last_) active_ = false;
}

Async<> RefWatch::check(std::string repository, Watched& watched) {
  check_plans(repository, watched);
  const Variables before = watched.last;
  const bool is_whole = read_refs(repository, watched);
  if (std::exchange(watched.was_whole, is_whole) && !is_whole)
    announce(watched.checkout, {RiskyRef{"the repository", {}}});
  for (auto& index : watched.indexes) {
    const std::string& checkout = index.first;
    const bool is_main = checkout == watched.checkout;
    MovedRefsQuestion question = question_about(is_main ? before : watched.last, watched.last, watched.humans);
    question.checkout = checkout;
    const std::string own = own_git_directory(checkout);
    if (const auto head = watched.last.find("worktrees/" + name_of(own) + "/HEAD"); head != watched.last.end())
      question.head = head->second;
    const std::string stamp = file_stamp(index_of(checkout));
    if (std::exchange(index.second, stamp) != stamp) question.index = index_of(checkout);
    if (question.is_empty()) continue;
    const std::vector<RiskyRef> risky = co_await ask(repository, question);
    act_on(risky, repository, checkout, watched);
  }
}

void RefWatch::act_on(const std::vector<RiskyRef>& risky, const std::string& repository, const std::string& checkout,
                      Watched& watched) {
  if (risky.empty()) return;
  // Every `git status` renews the index, and every commit moves a reference whose objects Cordon may never read.
  const bool is_foreign = watched.humans.contains("HEAD") && !is_git_id(watched.humans.at("HEAD"));
  const bool may_repeat = is_foreign || (risky.size() == 1 && risky[0].name == kStaged);
  const std::string news = is_foreign ? "foreign" : to_text(json_of(risky));
  if (std::exchange(watched.told, news) != news || !may_repeat) announce(checkout, risky);
  // The wait for git's locks stops the supervisor, so all stashes share it.
  constexpr int64_t kLockWaitMs = 500;
  const int64_t until_ms = now_ms() + kLockWaitMs;
  // A rebase's stash stays: it is more often the human's, and git applies it only when told to go on.
  for (const RiskyRef& ref : risky) {
    if (is_applied_by_commit(ref.name) && !is_foreign) take_stash(repository, ref.name, watched, until_ms);
  }
}

void RefWatch::take_stash(const std::string& repository, const std::string& name, Watched& watched, int64_t until_ms) {
  const std::string why = "your next commit would apply that stash";
  const std::string ref = stored_name(name);
  const std::string file = join_path(repository, ref);
  const std::string id = watched.last[name];
  if (applied_stashes_.contains({file, id})) return;
  // If a job puts it back, that is news again.
  watched.last.erase(name);
  taken_stashes_[file] = id;
  const bool is_file = exists(file);
  if (is_file) guard_.quarantine({file}, why);
  if (drop_listed_stash(repository, ref, id, until_ms)) {
    notifier_.tell_both(escape_controls(ref) + " was dropped, because " + why +
                        (is_git_id(id) ? ". If it is yours, `git stash apply " + id + "` brings it back" : ""));
  } else if (!is_file) {
    notifier_.tell_both(escape_controls(ref) + " could not be dropped, and " + why +
                        ". Run `git update-ref --no-deref -d MERGE_AUTOSTASH` in that checkout first");
  }
}

void RefWatch::check_plans(const std::string& repository, Watched& watched) {
  constexpr size_t kNamed = 3;
  constexpr size_t kLongestCommand = 100;
  const PolicyPtr policy = cache_.loaded().policy;
  if (!policy) return;
  const auto before = std::exchange(watched.planned, planned_commands(repository));
  MovedRefEvent event;
  Strings parts;
  for (const PlannedCommand& each : watched.planned) {
    if (before.contains(each)) continue;
    if (event.paths.empty() || event.paths.back() != each.file) event.paths.push_back(each.file);
    if (parts.size() == kNamed) continue;
    const std::string command = escape_controls(each.command.substr(0, kLongestCommand));
    parts.push_back(display_path(*policy, each.file) +
                    (command.empty() ? " cannot be checked for commands" : " makes git run `" + command + "`"));
  }
  if (parts.empty()) return;
  notifier_.announce(
      event,
      join(parts, "; ") + ". Read all of that file before you continue the rebase or cherry-pick outside the sandbox");
}

void RefWatch::announce(const std::string& checkout, const std::vector<RiskyRef>& risky) {
  const PolicyPtr policy = cache_.loaded().policy;
  if (!policy) return;
  MovedRefEvent event;
  for (const RiskyRef& ref : risky) {
    event.refs.push_back(ref.name);
    for (const auto& path : ref.paths) add_once(event.paths, path);
  }
  const std::string where = checkout == checkout_ ? "" : "in " + display_path(*policy, checkout) + ", ";
  notifier_.announce(event,
                     where + describe_risk(*policy, risky) +
                         ". Read that before you check it out or merge it outside the sandbox, where it can run");
}

Async<std::string> RefWatch::risk_of_new_worktree() {
  const Turn::Held turn = co_await turn_.take();
  if (!watched_.contains(repository_)) co_return "";
  Variables starts = ids_of_refs(read_ref_files(repository_));
  // A worktree starts from one of these.
  const std::string branch = "refs/heads/" + current_branch(own_git_directory(checkout_));
  std::erase_if(starts, [&](const auto& ref) {
    return !is_one_of(ref.first, {"HEAD", branch, "refs/remotes/origin/HEAD", "refs/remotes/origin/main",
                                  "refs/remotes/origin/master"});
  });
  const PolicyPtr policy = cache_.loaded().policy;
  const Variables& humans = watched_.at(repository_).humans;
  MovedRefsQuestion question = question_about(humans, starts, humans);
  question.checkout = checkout_;
  const std::vector<RiskyRef> risky = co_await ask(repository_, question);
  co_return describe_risk(*policy, risky);
}

}  // namespace cordon
