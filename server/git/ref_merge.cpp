#include "git/ref_merge.hpp"

#include <cstring>
#include <set>

namespace cordon {
namespace {

/// Dropping a line rewrites the id with which the next one begins, so that is no part of what tells them apart.
std::string log_key(const std::string& line) { return line.substr(line.find(' ') + 1); }

std::multiset<std::string> log_keys(const Strings& log) {
  std::multiset<std::string> keys;
  for (const auto& line : log) keys.insert(log_key(line));
  return keys;
}

bool take_log_key(std::multiset<std::string>& keys, const std::string& line) {
  return !keys.extract(log_key(line)).empty();
}

/// The lines of `before` that nobody else has dropped, and then those that others have added.
Strings revert_log(const Strings& before, const Strings& after, const Strings& now) {
  auto dropped = log_keys(after);
  Strings added;
  for (const auto& line : now) {
    if (!take_log_key(dropped, line)) added.push_back(line);
  }
  Strings log;
  for (const auto& line : before) {
    if (!take_log_key(dropped, line)) log.push_back(line);
  }
  auto restored = log_keys(before);
  for (const auto& line : after) take_log_key(restored, line);
  for (const auto& line : added) {
    if (!take_log_key(restored, line)) log.push_back(line);
  }
  return log;
}

}  // namespace

GitRef ref_named(const GitRefs& refs, const std::string& name) {
  const auto found = refs.find(name);
  return found == refs.end() ? GitRef{} : found->second;
}

Strings changed_refs(const GitRefs& one, const GitRefs& other) {
  std::set<std::string> names;
  for (const auto& [these, those] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    for (const auto& [name, ref] : *these) {
      const GitRef theirs = ref_named(*those, name);
      if (ref.value != theirs.value || ref.log != theirs.log) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

GitRef revert_ref(const std::string& name, const GitRef& before, const GitRef& after, const GitRef& now) {
  if (now.value == after.value && now.log == after.log) return before;
  GitRef ref = before.value != after.value ? before : now;
  ref.log = revert_log(before.log, after.log, now.log);
  // The stashes are the lines of this log, and each stands by itself.
  if (name == "refs/stash") return GitRef{ref.log.empty() ? "" : new_id_in_log(ref.log.back()), ref.log};
  if (ref.value.empty()) ref.log.clear();
  return ref;
}

GitPosition position_of(const GitRefs& own, const GitRefs& common) {
  GitPosition position{ref_named(own, "HEAD").value, ""};
  position.commit = position.branch().empty() ? position.head : ref_named(common, position.branch()).value;
  return position;
}

bool is_known_commit(const GitRefs& refs, const std::string& commit) {
  return std::any_of(refs.begin(), refs.end(), [&](const auto& each) {
    const Strings& log = each.second.log;
    return each.second.value == commit ||
           std::any_of(log.begin(), log.end(), [&](const auto& line) { return new_id_in_log(line) == commit; });
  });
}

bool has_taken_up(const std::string& branch, const GitRefs& then, const GitRefs& now) {
  const std::string commit = ref_named(then, branch).value;
  const std::string merge = "\tmerge " + branch.substr(std::strlen("refs/heads/")) + ":";
  return std::any_of(now.begin(), now.end(), [&](const auto& each) {
    const auto& [name, ref] = each;
    if (name == branch || (!name.starts_with("refs/heads/") && !name.starts_with("refs/remotes/"))) return false;
    auto known = log_keys(ref_named(then, name).log);
    return std::any_of(ref.log.begin(), ref.log.end(), [&](const std::string& line) {
      return !take_log_key(known, line) &&
             (old_id_in_log(line) == commit || new_id_in_log(line) == commit || contains(line, merge));
    });
  });
}

bool clashes_with_another_ref(const GitRefs& refs, const std::string& name) {
  for (size_t end = name.find('/'); end != kNone; end = name.find('/', end + 1)) {
    if (refs.contains(name.substr(0, end))) return true;
  }
  const auto below = refs.lower_bound(name + "/");
  return below != refs.end() && below->first.starts_with(name + "/");
}

}  // namespace cordon
