#include "workspace/review/apply.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "git/names.hpp"
#include "os/durable.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "workspace/review/commit_files.hpp"
#include "workspace/review/shown.hpp"

namespace cordon {
namespace {

using Group = Change::Group;
using Kind = Outcome::Kind;

bool is_object(const Change& change) { return change.group == Group::Git && is_git_object(change.path + "/"); }

constexpr const char* kNotAsShown = "it has changed since /cordon:diff showed it; look at it again first";

void land(const Change& change, const std::optional<std::string>& shown) {
  Digest digest = digest_for(change);
  const auto still_the_same = [&] {
    if (change.old_mode != 0 && version_stamp(change.path) != change.stamp) fail("you changed it just now");
    const struct stat real = change.own != nullptr ? change.own->examine_real(change.path) : examine(change.path);
    if (change.old_mode == 0 && real.st_mode != 0) fail("something else is in its place");
  };
  if (S_ISDIR(change.new_mode)) return put_directory(change.path, change.new_mode);
  if (change.new_mode == 0) {
    if (!S_ISDIR(change.old_mode)) still_the_same();
    if (!remove_file(change.path)) fail("it still has files in it");
    return;
  }
  // A power cut must not leave the new name with a file that has no content yet.
  const auto last_step = [&] {
    if (shown && git_hex_id(digest.finish()) != *shown) fail("{}", kNotAsShown);
    if (!S_ISLNK(change.new_mode)) make_durable({join_path(parent_of(change.path), kDraftName)});
    still_the_same();
  };
  const auto put = [&](const Content& content) {
    const Content digested = [&](const Sink& sink) {
      content([&](std::string_view bytes) {
        digest.add(bytes);
        sink(bytes);
      });
    };
    put_file(change.path, change.new_mode, digested, last_step);
  };
  if (const auto& content = change.merged ? change.merged : change.vetted)
    return put([&](const Sink& sink) { sink(*content); });
  const OpenDirectory above(parent_of(change.source), 0500);
  const Fd file = open_regular(above.get(), name_of(change.source));
  const std::string target = link_target(above.get(), name_of(change.source));
  if (S_ISLNK(change.new_mode) ? target.empty() : !file) fail("the held version cannot be read");
  put([&](const Sink& sink) { file ? pour(file.get(), sink) : sink(target); });
}

/// The user's branch has moved too, so the layer's commits get a branch of their own, to merge.
std::string rescue_branch(const Change& change) {
  const std::string heads = git_directory_of(change.path) + "/refs/heads";
  const std::string tip(trim(read_untrusted(change.source, 100).value_or("")));
  if (git_branch_in(change.path).empty() || tip.size() < 40 ||
      tip.find_first_not_of("0123456789abcdef") != std::string::npos)
    return "";
  std::string branch = fmt::format("cordon-{}-{}", name_of(change.path), tip.substr(0, 8));
  if (examine(join_path(heads, branch)).st_mode == 0) put_file(join_path(heads, branch), S_IFREG | 0644, tip + "\n");
  return branch;
}

template <typename Work>
void attempt(Outcome& outcome, Progress& progress, const Work& work) {
  if (outcome.kind != Kind::Done) return;
  progress.count();
  try {
    work();
  } catch (const Error& error) {
    outcome.kind = Kind::Failed;
    outcome.detail = error.what();
  }
}

using CommitFiles = std::map<std::string, std::vector<const Change*>>;

/// Holds back the branches and the index of each repository whose commits have a file that does not land.
void hold_back_commits(const CommitFiles& commits, std::vector<Outcome>& plan) {
  std::map<const Change*, const Outcome*> outcomes;
  std::set<std::string> landing;
  for (const Outcome& outcome : plan) {
    outcomes[outcome.change] = &outcome;
    if (outcome.kind == Kind::Done) landing.insert(outcome.change->path);
  }
  for (const auto& [git, files] : commits) {
    const auto missing = std::make_shared<std::vector<Outcome>>();
    for (const Change* file : files) {
      const auto found = outcomes.find(file);
      const Outcome outcome = found == outcomes.end() ? Outcome{file, Kind::Waiting} : *found->second;
      const bool superseded = outcome.kind == Kind::Refused && landing.contains(file->path);
      if (outcome.kind != Kind::Done && !superseded) missing->push_back(outcome);
    }
    if (missing->empty()) continue;
    // Objects alone would be half a repository.
    const bool is_new = examine(git).st_mode == 0;
    for (Outcome& outcome : plan) {
      const Change& change = *outcome.change;
      const bool moves = change.group == Group::Git && (is_new || !is_object(change));
      if (moves && outcome.kind == Kind::Done && within(change.path, git))
        outcome = {&change, Kind::Waiting, "a file that the commits change has not landed", missing};
    }
  }
}

/// What one name lands goes together or not at all.
void refuse_what_was_not_shown(const ShownChanges& shown, const Selection& selection, std::vector<Outcome>& plan) {
  std::set<std::string> changed;
  for (Outcome& outcome : plan) {
    if (outcome.kind != Kind::Done || !selection.names(*outcome.change)) continue;
    outcome.shown = shown.expected_of(*outcome.change);
    if (outcome.shown && *outcome.shown != ShownChanges::digest_of(*outcome.change))
      changed.insert(outcome.change->marked_at);
  }
  for (Outcome& outcome : plan) {
    if (outcome.kind == Kind::Done && changed.contains(outcome.change->marked_at))
      outcome = {outcome.change, Kind::Refused, kNotAsShown};
  }
}

/// Whether only a merge by the user can bring its commits over.
bool needs_rescue(const Outcome& outcome) {
  if (outcome.change->group != Group::Git || git_branch_in(outcome.change->path).empty()) return false;
  if (outcome.kind != Kind::Waiting) return outcome.kind == Kind::Conflict;
  return examine(git_directory_of(outcome.change->path)).st_mode != 0 &&
         std::any_of(outcome.waits_for->begin(), outcome.waits_for->end(),
                     [](const Outcome& file) { return file.kind == Kind::Conflict; });
}

DiscardedItem item_to_keep(const Change& change) {
  return {.path = change.path,
          .source = change.source,
          .stamp = change.conflict || change.merged ? kOutOfDate : change.stamp,
          .base = change.base,
          .ordinary = change.mark.empty()};
}

}  // namespace

bool Selection::covers(const Change& change) const {
  const bool aside = change.group == Group::Ignored || change.group == Group::Cache;
  if (paths.empty()) return all || !aside;
  const std::string git = change.group == Group::Git ? git_directory_of(change.path) : "";
  return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) {
    return within(change.path, path) || (!git.empty() && within(path, git) && name_of(path) == ".git");
  });
}

bool Selection::names(const Change& change) const {
  return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) {
    return within(change.path, path) && within(path, change.marked_at);
  });
}

std::vector<Outcome> plan_apply(const Pending& pending, const Selection& selection) {
  std::set<std::string> contested;
  std::map<std::string, const Change*> newest;
  std::set<std::string> layered;
  for (const Change& change : pending.changes()) {
    if (change.conflict && change.group == Group::Git) contested.insert(git_directory_of(change.path));
    if (change.layer == nullptr) newest[change.path] = &change;
    if (change.layer != nullptr && change.group != Group::Same) layered.insert(change.path);
  }
  std::vector<Outcome> plan;
  for (const Change& change : pending.changes()) {
    if (change.group == Group::Same || !selection.covers(change)) continue;
    Outcome& outcome = plan.emplace_back(Outcome{&change});
    const bool with_contested =
        change.group == Group::Git && !is_object(change) && contested.contains(git_directory_of(change.path));
    if (change.locked) {
      outcome = {&change, Kind::Refused, "it is locked"};
    } else if (change.group == Group::Cache) {
      outcome = {&change, Kind::Refused, "caches never reach the real home"};
    } else if (change.layer == nullptr && newest[change.path] != &change) {
      outcome = {&change, Kind::Refused, "a later version of it is held too"};
    } else if (change.restored && layered.contains(change.path)) {
      outcome = {&change, Kind::Refused, "another version of it is held in the layer, and lands first"};
    } else if (change.conflict || with_contested) {
      outcome.kind = Kind::Conflict;
    } else if (!change.mark.empty() && !selection.names(change) && change.group != Group::Git) {
      outcome.kind = Kind::Marked;
    }
  }
  refuse_what_was_not_shown(ShownChanges(pending.session()), selection, plan);
  hold_back_commits(files_of_commits(pending), plan);
  // That commits wait for a file says more than that they are marked for it.
  for (Outcome& outcome : plan) {
    if (outcome.kind == Kind::Done && !outcome.change->mark.empty() && !selection.names(*outcome.change))
      outcome.kind = Kind::Marked;
  }
  return plan;
}

Strings apply_changes(const Pending& pending, std::vector<Outcome>& plan, Progress& progress) {
  const CommitFiles commits = files_of_commits(pending);
  OwnWriteLog log(pending.session());
  bool objects_landed = true;
  const auto land_one = [&](Outcome& outcome) {
    const Change& change = *outcome.change;
    attempt(outcome, progress, [&] {
      if (change.group == Group::Git && !is_object(change) && !objects_landed)
        fail("some of git's objects could not be written");
      log.before({change.path});
      land(change, outcome.shown);
      log.after();
    });
    objects_landed = objects_landed && (!is_object(change) || outcome.kind != Kind::Failed);
  };
  // Files first, and then the repositories whose commits have them.
  for (const bool repositories : {false, true}) {
    if (repositories) hold_back_commits(commits, plan);
    const auto is_due = [&](const Change& change) {
      return commits.contains(git_directory_of(change.path)) == repositories;
    };
    for (auto outcome = plan.rbegin(); outcome != plan.rend(); ++outcome) {
      if (outcome->change->new_mode == 0 && is_due(*outcome->change)) land_one(*outcome);
    }
    // Objects before the branches that lead to them, and no branch if one of them failed.
    for (const bool objects : {true, false}) {
      for (Outcome& outcome : plan) {
        const Change& change = *outcome.change;
        if (change.new_mode != 0 && is_object(change) == objects && is_due(change)) land_one(outcome);
      }
    }
  }
  Strings branches;
  std::set<std::string> unfinished;
  std::set<std::string> directories;
  for (const Outcome& outcome : plan) {
    if (outcome.kind == Kind::Done) directories.insert(parent_of(outcome.change->path));
    if (outcome.kind != Kind::Done) unfinished.insert(outcome.change->path);
    if (!objects_landed || !needs_rescue(outcome)) continue;
    if (auto branch = rescue_branch(*outcome.change); !branch.empty()) branches.push_back(std::move(branch));
  }
  make_durable({directories.begin(), directories.end()});
  // Only now, so that a run that is cut short leaves the layer as it was. The next finds the files the same.
  std::vector<const Change*> settled;
  for (const Outcome& outcome : plan) {
    if (!unfinished.contains(outcome.change->path)) settled.push_back(outcome.change);
  }
  for (const Change& change : pending.changes()) {
    if (change.group == Group::Same && !change.locked) settled.push_back(&change);
  }
  std::sort(settled.begin(), settled.end(), std::greater<>());
  for (const Change* change : settled) {
    // Where a file and a directory swap places, the one that arrives settles both.
    const bool replaced = change->new_mode == 0 && examine(change->path).st_mode != 0;
    if (!replaced &&
        (change->new_mode != 0 || change->layer == nullptr || !exists(change->layer->upper_of(change->path)) ||
         file_type(change->layer->upper_of(change->path)) == FileType::Other)) {
      progress.pulse();
      pending.drop(*change, log);
    }
  }
  return branches;
}

Discarded discard_changes(const Pending& pending, const Selection& selection, const DiscardStore& store,
                          Progress& progress) {
  std::vector<Outcome> outcomes;
  for (const Change& change : pending.changes()) {
    const bool ignored = selection.paths.empty() && change.group == Group::Ignored;
    if ((ignored || selection.covers(change)) && !(change.group == Group::Same && change.locked))
      outcomes.push_back({&change});
  }
  std::vector<DiscardedItem> items;
  for (const Outcome& outcome : outcomes) {
    const Change& change = *outcome.change;
    if (change.group != Group::Same && change.group != Group::Cache) items.push_back(item_to_keep(change));
  }
  uint64_t number = 0;
  try {
    if (!items.empty()) number = store.take(items, "discarded", progress);
  } catch (const Error& error) {
    fail("nothing was discarded, because the changes could not be kept first: {}", error.what());
  }
  OwnWriteLog log(pending.session());
  const auto drop = [&](Outcome& outcome) { attempt(outcome, progress, [&] { pending.drop(*outcome.change, log); }); };
  // What is new goes from the inside out, and what was deleted comes back from the outside in.
  for (auto outcome = outcomes.rbegin(); outcome != outcomes.rend(); ++outcome) {
    if (outcome->change->new_mode != 0) drop(*outcome);
  }
  for (Outcome& outcome : outcomes) {
    if (outcome.change->new_mode == 0) drop(outcome);
  }
  std::erase_if(outcomes, [](const Outcome& outcome) { return outcome.change->group == Group::Same; });
  return {std::move(outcomes), number};
}

}  // namespace cordon
