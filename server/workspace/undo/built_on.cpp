#include "workspace/undo/built_on.hpp"

#include "git/checkout.hpp"
#include "git/index_merge.hpp"
#include "git/names.hpp"
#include "os/path.hpp"
#include "workspace/undo/stored_git.hpp"

namespace cordon {

void BuiltOn::consider(const Segment& segment) {
  for (const auto& [git, checkout] : draft_.checkouts) {
    const bool changed = draft_.has_changed(segment, git) || draft_.has_changed(segment, common_git_directory(git));
    if (!changed || draft_.belongs_to_another_worktree(git + "/HEAD")) continue;
    Tree& operation = operations_.try_emplace(git, operation_in(plan_.present, git)).first->second;
    is_built_on(segment, git) ? keep_checkout(segment, git, checkout) : keep_index_if_committed(segment, git);
    if (operation == operation_in(segment.to, git)) operation = operation_in(segment.from, git);
  }
}

Tree BuiltOn::operation_in(const TreeEntry& top, const std::string& git) const {
  Tree found;
  for (const auto& each : plan_.store.trees.of(plan_.store.trees.at(top, git))) {
    if (is_git_operation(each.first)) found.insert(each);
  }
  return found;
}

bool BuiltOn::is_built_on(const Segment& segment, const std::string& git) {
  const std::string common = common_git_directory(git);
  const std::pair before(draft_.position(segment.from, git), operation_in(segment.from, git));
  const std::pair after(draft_.position(segment.to, git), operation_in(segment.to, git));
  const std::pair now(position_of(draft_.wanted(git), draft_.wanted(common)), operations_[git]);
  const std::string branch = after.first.branch();
  const auto comes_back = [&](const auto& each) { return plan_.wanted.contains(join_path(git, each.first)); };
  const bool operates = before.second != after.second &&
                        (!now.second.empty() || std::any_of(before.second.begin(), before.second.end(), comes_back));
  const bool moves = draft_.moves_for_good(segment, git, "HEAD") || draft_.moves_for_good(segment, common, branch);
  if ((!operates && !moves) || now == before || after.first.head.empty() || now.first.head.empty()) return false;
  return now != after || draft_.is_taken_up(segment, common, branch);
}

void BuiltOn::keep_checkout(const Segment& segment, const std::string& git, const std::string& checkout) {
  const std::string common = common_git_directory(git);
  const std::string branch = draft_.position(segment.to, git).branch();
  const bool moved = draft_.moves_for_good(segment, common, branch);
  draft_.kept.insert({git, "HEAD"});
  draft_.keep_ref(moved ? common : git, moved ? branch : "HEAD",
                  {"it has been built on, or switched away from, since"});
  if (!plan_.store.trees.at(segment.from, git).is_directory()) draft_.keep_repository(git);
  for (const TreeEntry& top : {plan_.present, segment.from}) {
    for (const auto& [name, entry] : plan_.store.trees.of(plan_.store.trees.at(top, git))) {
      if (name == "index" || is_git_operation(name) || is_git_note(name)) plan_.keep(join_path(git, name));
    }
  }
  plan_.left.erase(git + "/index");
  // Earlier calls may have staged what this one has committed.
  const Segment* first = &segment;
  while (first != &plan_.segments.back() &&
         draft_.position((first + 1)->from, git) == draft_.position(segment.from, git))
    ++first;
  for (const auto& name : staged_between(first->from, segment.to, git)) {
    const std::string path = join_path(checkout, name);
    if (const auto wanted = plan_.wanted.find(path); wanted != plan_.wanted.end())
      plan_.left[path] = {"it belongs to a commit that stays", true, wanted->second};
    plan_.keep(path);
  }
}

/// Unstaging what somebody has committed would stage the reverse of their commit.
void BuiltOn::keep_index_if_committed(const Segment& segment, const std::string& git) {
  const std::string index = git + "/index";
  const GitPosition now = position_of(draft_.wanted(git), draft_.wanted(common_git_directory(git)));
  const auto is_at = [&](const TreeEntry& top) { return draft_.position(top, git).commit == now.commit; };
  if (!plan_.wanted.contains(index) || now.head.empty() || is_at(segment.from) || is_at(segment.to) ||
      staged_between(segment.from, segment.to, git).empty())
    return;
  plan_.keep(index);
  plan_.left[index] = {"there has been a commit or a switch since, so what is staged stays", false};
}

Strings BuiltOn::staged_between(const TreeEntry& from, const TreeEntry& to, const std::string& git) const {
  return index_differences(stored_index_in(plan_.store, from, git), stored_index_in(plan_.store, to, git));
}

}  // namespace cordon
