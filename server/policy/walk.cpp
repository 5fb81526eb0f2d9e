#include "policy/walk.hpp"

#include <algorithm>
#include <set>

#include "os/path.hpp"

namespace cordon {
namespace {

uint64_t bit(size_t position) { return uint64_t{1} << position; }

/// "**" also matches no name at all.
uint64_t skip_double_stars(const Strings& pattern, uint64_t positions) {
  for (size_t i = 0; i < pattern.size(); ++i) {
    if ((positions & bit(i)) != 0 && pattern[i] == "**") positions |= bit(i + 1);
  }
  return positions;
}

/// It spares nearly every name of a project the full comparison.
bool may_match(const std::string& pattern, std::string_view name) {
  return name.empty() || pattern[0] == name[0] || pattern[0] == '*' || pattern[0] == '?';
}

uint64_t advance(const Strings& pattern, uint64_t positions, std::string_view name) {
  uint64_t next = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if ((positions & bit(i)) == 0) continue;
    if (pattern[i] == "**") {
      next |= bit(i);
    } else if (may_match(pattern[i], name) && wildcard_match(pattern[i], name)) {
      next |= bit(i + 1);
    }
  }
  return skip_double_stars(pattern, next);
}

}  // namespace

View Rights::view() const {
  if (read == nullptr || read->effect == Effect::Hide) return View::Hidden;
  if (read->effect == Effect::Private) return View::Private;
  if (write != nullptr && write->effect == Effect::Layer) return View::Layered;
  return write != nullptr && write->effect == Effect::Write ? View::Writable : View::ReadOnly;
}

const FileRule& Rights::reason(Use use) const { return use == Use::Write && view() != View::Hidden ? *write : *read; }

Walk::Walk(const Policy& policy, Via via) : policy_(&policy), via_(via) { arrive({}, FileType::Directory); }

Walk Walk::to(const Policy& policy, const std::string& path, Via via, FileType type) {
  Walk walk(policy, via);
  const Strings names = components(path);
  for (size_t i = 0; i < names.size(); ++i)
    walk = walk.into(names[i], i + 1 < names.size() ? FileType::Directory : type);
  return walk;
}

Walk Walk::into(const std::string& name, FileType type) const {
  Walk next = *this;
  next.path_ = join_path(path_, name);
  next.guard_ = nullptr;
  next.forbids_creation_ = false;
  const std::string key = policy_->key(name);
  next.in_repository_ = in_repository_ || key == ".git";
  std::vector<size_t> matched;
  if (key == kDependencies)
    std::erase_if(next.matches_, [&](const Match& match) { return policy_->files[match.rule].spares_dependencies; });
  for (Match& match : next.matches_) {
    const Strings& pattern = policy_->files[match.rule].pattern;
    match.positions = advance(pattern, match.positions, key);
    if ((match.positions & bit(pattern.size())) != 0) matched.push_back(match.rule);
    match.positions &= ~bit(pattern.size());
  }
  std::erase_if(next.matches_, [](const Match& match) { return match.positions == 0; });
  next.arrive(std::move(matched), type);
  return next;
}

void Walk::arrive(std::vector<size_t> matched, FileType type) {
  if (const auto here = policy_->rules_at.find(policy_->key(path_)); here != policy_->rules_at.end()) {
    for (const size_t index : here->second) {
      const Strings& pattern = policy_->files[index].pattern;
      if (const GitPart starts = policy_->files[index].starts; starts != GitPart::Unsaid)
        in_repository_ = starts == GitPart::Repository;
      if (pattern.empty()) {
        matched.push_back(index);
      } else {
        matches_.push_back({index, skip_double_stars(pattern, bit(0))});
      }
    }
  }
  std::sort(matched.begin(), matched.end());
  for (const size_t index : matched) {
    const FileRule& rule = policy_->files[index];
    if (!(rule.tools_only && via_ == Via::Command) && !(rule.spares_directories && type == FileType::Directory))
      apply(rule);
  }
  if (view() == View::Private) return;
  if (read_lock_ != nullptr) rights_.read = read_lock_;
  if (write_lock_ != nullptr) rights_.write = write_lock_;
}

// Rules arrive from shallow paths to deep ones, and on one path in the policy's order, and each overrides what came
// before it. So the most specific path wins, and on one path the later rule. Reading and writing are decided apart:
//
//   Read                    takes over reading
//   Protect                 takes over writing
//   Write, Layer, Hide      take over both, as does Private
//
// There are three exceptions. A locked rule comes back after each later one, in arrive(). Nothing at all applies below
// a locked Private place. And inside a layer, a Protect rule does what its `in_layer` says.
void Walk::apply(const FileRule& rule) {
  if (sealed_) return;
  if (rule.in_layer == InLayer::Only) {
    if (view() == View::Layered) rights_.write = &rule;
    return;
  }
  if (rule.effect != Effect::Read && rule.effect != Effect::Protect)
    layer_ = rule.effect == Effect::Layer ? &rule : nullptr;
  if (rule.effect == Effect::Write || rule.effect == Effect::Layer) mark_ = nullptr;
  if (rule.narrows() && (rule.in_layer == InLayer::Marks || rule.origin.tier != Tier::Builtin || rule.locked)) {
    if (mark_ == nullptr) mark_length_ = path_.size();
    mark_ = &rule;
  }
  if (rule.effect == Effect::Protect && rule.in_layer == InLayer::Marks && view() == View::Layered) return;
  if (rule.narrows()) {
    if (rule.locked) write_lock_ = &rule;
    if (rule.locked && rule.effect == Effect::Hide) read_lock_ = &rule;
    // The real file is out of sight there already.
    if (view() == View::Private) return;
    guard_ = &rule;
    forbids_creation_ = forbids_creation_ || rule.effect == Effect::Protect || rule.pattern.empty();
  }
  sealed_ = rule.locked && rule.effect == Effect::Private;
  if (rule.effect != Effect::Protect) rights_.read = &rule;
  if (rule.effect != Effect::Read) rights_.write = &rule;
}

std::vector<std::pair<const FileRule*, Strings>> Walk::remaining_patterns() const {
  std::vector<std::pair<const FileRule*, Strings>> remaining;
  for (const Match& match : matches_) {
    const FileRule& rule = policy_->files[match.rule];
    for (size_t i = 0; i < rule.pattern.size(); ++i) {
      const bool implied = i > 0 && rule.pattern[i - 1] == "**" && (match.positions & bit(i - 1)) != 0;
      if ((match.positions & bit(i)) == 0 || implied) continue;
      remaining.emplace_back(&rule, Strings(rule.pattern.begin() + static_cast<ptrdiff_t>(i), rule.pattern.end()));
    }
  }
  return remaining;
}

Strings Walk::literals_below() const {
  const std::string prefix = policy_->key(join_path(path_, ""));
  const size_t depth = components(path_).size();
  std::set<std::string> names;
  for (auto at = policy_->rules_at.upper_bound(prefix); at != policy_->rules_at.end(); ++at) {
    if (!at->first.starts_with(prefix)) break;
    names.insert(components(policy_->files[at->second.front()].path)[depth]);
  }
  return {names.begin(), names.end()};
}

bool Walk::searched_patterns_below() const {
  return std::any_of(matches_.begin(), matches_.end(),
                     [&](const Match& match) { return !policy_->files[match.rule].left_to_kernel; });
}

bool Walk::only_default_patterns_below() const {
  return std::all_of(matches_.begin(), matches_.end(), [&](const Match& match) {
    return policy_->files[match.rule].effect == Effect::Protect &&
           policy_->files[match.rule].in_layer == InLayer::Marks;
  });
}

bool Walk::leads_to_protected() const {
  if (in_repository_) return true;
  for (const Match& match : matches_) {
    const FileRule& rule = policy_->files[match.rule];
    const auto named = std::find_if_not(rule.pattern.begin(), rule.pattern.end(), has_wildcard);
    const auto past_a_name = match.positions >> (named - rule.pattern.begin() + 1);
    if (rule.effect == Effect::Protect && past_a_name != 0) return true;
  }
  const std::string prefix = policy_->key(join_path(path_, ""));
  for (auto at = policy_->rules_at.upper_bound(prefix); at != policy_->rules_at.end(); ++at) {
    if (!at->first.starts_with(prefix)) break;
    if (policy_->files[at->second.back()].narrows()) return true;
  }
  return false;
}

void index_rules(Policy& policy) {
  policy.rules_at.clear();
  policy.boundaries = policy.layers = {};
  std::set<std::string> paths;
  for (size_t i = 0; i < policy.files.size(); ++i) {
    FileRule& rule = policy.files[i];
    for (auto& component : rule.pattern) component = policy.key(component);
    policy.rules_at[policy.key(rule.path)].push_back(i);
    if (rule.pattern.empty()) paths.insert(rule.path);
  }
  std::map<std::string, Walk> parents;
  for (const auto& path : paths) {
    if (path == "/") {
      policy.boundaries.push_back(path);
      continue;
    }
    const std::string above = parent_of(path);
    if (!parents.contains(above)) parents.emplace(above, Walk::to(policy, above));
    const Walk& parent = parents.at(above);
    const Walk directory = parent.into(name_of(path), FileType::Directory);
    const bool starts_layer = directory.layer() != nullptr && directory.layer()->path == path;
    if (starts_layer) policy.layers.push_back(path);
    if (starts_layer || directory.view() != parent.view() ||
        parent.into(name_of(path), FileType::File).view() != parent.view())
      policy.boundaries.push_back(path);
  }
}

}  // namespace cordon
