#include "policy/places.hpp"

#include <algorithm>

#include "os/path.hpp"

namespace cordon {
namespace {

bool protects_by_default(const FileRule& rule) {
  return rule.effect == Effect::Protect && rule.in_layer == InLayer::Marks && !rule.locked;
}

bool has_other_rules_below(const Policy& policy, const std::string& directory) {
  const std::string prefix = policy.key(join_path(directory, ""));
  for (auto at = policy.rules_at.upper_bound(prefix); at != policy.rules_at.end() && at->first.starts_with(prefix);
       ++at) {
    if (!std::all_of(at->second.begin(), at->second.end(),
                     [&](size_t rule) { return protects_by_default(policy.files[rule]); }))
      return true;
  }
  return false;
}

}  // namespace

PlaceWalk PlaceWalk::to(const Policy& policy, const std::string& path, FileType type, Via via) {
  PlaceWalk at(policy, via);
  const Strings names = components(path);
  for (size_t i = 0; i < names.size(); ++i) at = at.into(names[i], i + 1 < names.size() ? FileType::Directory : type);
  return at;
}

PlaceWalk PlaceWalk::into(const std::string& name, FileType type) const {
  PlaceWalk next(*policy_, walk_.into(name, type));
  const bool writable = walk_.view() == View::Writable;
  next.below_writable_ = below_writable_ || writable;
  if (next.walk_.view() != View::ReadOnly || !protects_by_default(*next.walk_.rights().write)) return next;
  next.place_ = place_;
  if (!writable && !holds_places_) return next;
  next.holds_places_ = has_other_rules_below(*policy_, next.walk_.path());
  if (!next.holds_places_) next.place_ = next.walk_.path();
  return next;
}

bool is_vetted_place(const Policy& policy, const std::string& place) {
  const PlaceWalk at = PlaceWalk::to(policy, place, FileType::File);
  return at.place() == place && at.walk().rights().write->vetted;
}

bool takes_harmless_changes(const Policy& policy, const std::string& file) {
  return is_one_of(name_of(file), {"config", "config.worktree"}) && is_vetted_place(policy, file);
}

}  // namespace cordon
