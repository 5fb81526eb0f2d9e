#include "workspace/review/pending.hpp"

#include <algorithm>

#include "guard/quarantine.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/overlay.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"
#include "policy/walk.hpp"
#include "workspace/review/caches.hpp"
#include "workspace/review/classify.hpp"
#include "workspace/review/merging.hpp"
#include "workspace/review/own_changes.hpp"
#include "workspace/review/project_clone.hpp"

namespace cordon {
namespace {

Strings names_in(const std::string& path) {
  Strings names;
  for (auto& entry : list_directory(open_directory(path).get())) {
    if (entry.name != kDraftName) names.push_back(std::move(entry.name));
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// Compares a layer's upper directory, or a tree in quarantine, with the real files.
class Comparison {
 public:
  Comparison(const Policy& policy, const OwnWrites& own_writes, std::vector<Change>& changes)
      : policy_(policy), own_writes_(own_writes), changes_(changes) {}

  void of_layer(const Layer& layer, const Bases& bases, Caches caches) {
    layer_ = &layer;
    bases_ = &bases;
    skips_caches_ = caches == Caches::LeftOut && layer.root() == policy_.home;
    for (const auto& name : names_in(layer.place().upper()))
      compare(join_path(layer.root(), name), join_path(layer.place().upper(), name), std::nullopt);
  }

  void of_quarantined(const QuarantineEntry& held) {
    quarantined_ = &held;
    compare(held.path, held.content(), held.since);
  }

 private:
  /// `covered` is since when a directory above has hidden the real files, if one does.
  void compare(const std::string& path, const std::string& own, std::optional<int64_t> covered) {
    if (skips_caches_ && is_cache(path, policy_.home)) return;
    if (layer_ != nullptr && layer_->is_provided(path)) return;
    const struct stat ours = examine(own);
    const struct stat real = examine(path);
    Change change{path, own, mode_of(real), mode_of(ours)};
    change.layer = layer_;
    if (quarantined_ != nullptr) {
      change.quarantined_in = quarantined_->directory;
      change.restored = quarantined_->restored;
      change.ordinary = quarantined_->ordinary;
    }
    // Sockets and FIFOs are no changes, and the user's are never removed.
    const bool deletes = is_whiteout(ours) && layer_ != nullptr && layer_->has_overlay();
    if ((change.new_mode == 0 && !deletes) || (change.old_mode == 0 && real.st_mode != 0)) return;
    change.stamp = version_stamp(path);
    if (S_ISREG(change.new_mode)) change.base = base_text_of(path, covered);
    change.conflict = conflicts(change, real, covered);

    if (change.old_mode != 0 && S_ISDIR(change.old_mode) != S_ISDIR(change.new_mode) &&
        (layer_ == nullptr || !layer_->has_overlay())) {
      change.conflict = true;
    } else if (change.old_mode != 0 && (change.new_mode == 0 || S_ISDIR(change.old_mode) != S_ISDIR(change.new_mode))) {
      add_deletion(path, covered.value_or(covered_since(*layer_, *bases_, path)), change.conflict);
      if (change.new_mode == 0) return;
      change.old_mode = 0;
    }
    const bool same_mode = change.old_mode == change.new_mode;
    if (!S_ISDIR(change.new_mode)) {
      const bool same = change.new_mode == 0 || (ours.st_size == real.st_size && same_content(own, path)) ||
                        (change.stamp.starts_with("index ") && change.stamp == version_stamp(own));
      if (same_mode && same) change.group = Change::Group::Same;
      changes_.push_back(std::move(change));
      return;
    }
    const OpenDirectory directory(own, 0500);
    const Strings names = names_in(own);
    const bool opaque = layer_ != nullptr && layer_->has_overlay() && is_opaque(directory.get());
    // A directory that the layer has only for the sake of its files follows what the user does to the real one.
    if (same_mode || (change.conflict && !opaque)) change.group = Change::Group::Same;
    change.implied = change.old_mode == 0 && !names.empty();
    const bool was_directory = change.old_mode != 0;
    changes_.push_back(std::move(change));
    if (opaque && !covered) covered = covered_since(*layer_, *bases_, path);
    for (const auto& name : was_directory&& covered&& layer_ != nullptr ? names_in(path) : Strings{}) {
      if (!std::binary_search(names.begin(), names.end(), name)) add_deletion(join_path(path, name), *covered);
    }
    for (const auto& name : names) compare(join_path(path, name), join_path(own, name), covered);
  }

  /// Empty if there is none.
  std::string base_text_of(const std::string& path, std::optional<int64_t> covered) const {
    std::string file;
    if (layer_ == nullptr) {
      if (path == quarantined_->path) file = quarantined_->base();
    } else if (const auto base = bases_->find(path); base != bases_->end()) {
      // The agent has never seen what was written below a directory that it had replaced.
      if (!covered || stamped_by(base->second.stamp, *covered)) file = layer_->base_text_file(path, base->second.stamp);
    }
    return !file.empty() && exists(file) ? file : "";
  }

  bool is_own_write(const Change& change, const Base& base) const {
    return own_writes_.explain(change.path, change.stamp, base, layer_ != nullptr ? HeldIn::Layer : HeldIn::Quarantine);
  }

  bool user_changed(const Change& change, const struct stat& real, int64_t since) const {
    return !S_ISDIR(real.st_mode) && change_time_ns(real) > since && !is_own_write(change, {since, ""});
  }

  bool conflicts(const Change& change, const struct stat& real, std::optional<int64_t> covered) const {
    if (layer_ == nullptr) {
      const Base base{quarantined_->since, quarantined_->stamp};
      if (base.stamp.empty()) return user_changed(change, real, base.since);
      return base.stamp != change.stamp && !is_own_write(change, base);
    }
    if (covered && !change.stamp.starts_with("index ") && user_changed(change, real, *covered)) return true;
    const auto base = bases_->find(change.path);
    if (base == bases_->end()) return user_changed(change, real, covered_since(*layer_, *bases_, change.path));
    // An apply that was cut short has removed the old file or directory already.
    const bool replaces = S_ISDIR(change.new_mode) != base->second.stamp.starts_with("directory");
    return base->second.stamp != change.stamp && !(replaces && real.st_mode == 0) &&
           !is_own_write(change, base->second);
  }

  void add_deletion(const std::string& path, int64_t since, bool conflict = false) {
    const struct stat real = examine(path);
    if (mode_of(real) == 0 || Walk::to(policy_, path, Via::Command, type_of_mode(real.st_mode)).view() == View::Hidden)
      return;
    const Strings names = S_ISDIR(real.st_mode) ? names_in(path) : Strings{};
    Change change{path, "", mode_of(real), 0, version_stamp(path)};
    change.conflict = !S_ISDIR(real.st_mode) && (conflict || user_changed(change, real, since));
    change.implied = !names.empty();
    change.layer = layer_;
    changes_.push_back(std::move(change));
    for (const auto& name : names) add_deletion(join_path(path, name), since);
  }

  const Policy& policy_;
  const OwnWrites& own_writes_;
  std::vector<Change>& changes_;
  const Layer* layer_ = nullptr;
  const Bases* bases_ = nullptr;
  bool skips_caches_ = false;
  const QuarantineEntry* quarantined_ = nullptr;
};

}  // namespace

unsigned mode_of(const struct stat& info) {
  if (S_ISLNK(info.st_mode)) return S_IFLNK;
  return S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) ? info.st_mode & (S_IFMT | 0777) : 0;
}

bool same_content(const std::string& a, const std::string& b) {
  constexpr size_t kPiece = 1 << 16;
  const Fd above_a = open_directory(parent_of(a));
  const Fd above_b = open_directory(parent_of(b));
  const Fd first = open_regular(above_a.get(), name_of(a));
  const Fd second = open_regular(above_b.get(), name_of(b));
  if (!first || !second) {
    const std::string target = link_target(above_a.get(), name_of(a));
    return !target.empty() && target == link_target(above_b.get(), name_of(b));
  }
  for (std::string piece = "."; !piece.empty();) {
    piece = read_all(first.get(), kPiece);
    if (piece != read_all(second.get(), kPiece)) return false;
  }
  return true;
}

bool is_copy_of_protected(const Policy& policy, const std::string& file, const std::string& original) {
  const auto kind_of_file = [](const std::string& path) { return examine(path).st_mode & (S_IFMT | S_IXUSR); };
  return Walk::to(policy, original, Via::Command, FileType::File).view() == View::ReadOnly &&
         kind_of_file(file) == kind_of_file(original) && same_content(file, original);
}

Pending::Pending(const SessionDir& session, const SessionState& record, const Policy& policy, Caches caches)
    : session_(session), layers_(Layer::all(session)), own_(OwnVersion::all(session)) {
  const OwnWrites own_writes(session);
  for (const Layer& layer : layers_)
    Comparison(policy, own_writes, changes_).of_layer(layer, bases_[&layer] = layer.load_bases(), caches);
  for (const QuarantineEntry& held : quarantine_entries(session.file("held")))
    Comparison(policy, own_writes, changes_).of_quarantined(held);
  for (const OwnVersion& version : own_) add_own_changes(version, changes_);
  std::stable_sort(changes_.begin(), changes_.end(), [](const Change& a, const Change& b) { return a.path < b.path; });
  classify(changes_, session, record, policy);
  for (Change& change : changes_) {
    if (!change.conflict || change.base.empty() || change.group == Change::Group::Same) continue;
    if (const auto base = read_untrusted(change.base, kLargestBase))
      merge_change(change, *base, mode_of(examine(change.base)));
  }
}

void Pending::drop(const Change& change, OwnWriteLog& log) const {
  if (change.layer != nullptr) {
    change.layer->drop(change.path, bases_.at(change.layer));
    const bool matters = change.group != Change::Group::Cache && !S_ISDIR(examine(change.path).st_mode);
    if (matters && !change.layer->differs_at(change.path)) log.shown(change.path);
    return;
  }
  if (change.own != nullptr) return change.own->drop(change.path);
  remove_file(change.source);
  if (!exists(change.quarantined_in + "/content")) remove_tree(change.quarantined_in);
}

bool may_hold_changes(const SessionDir& session, const std::string& home) {
  const auto layers = Layer::all(session);
  const auto own = OwnVersion::all(session);
  return !quarantine_entries(session.file("held")).empty() || has_left_a_clone(session) ||
         std::any_of(own.begin(), own.end(), [](const OwnVersion& each) { return !each.differences().empty(); }) ||
         std::any_of(layers.begin(), layers.end(),
                     [&](const Layer& layer) { return layer.has_own_files(layer.root(), home); });
}

}  // namespace cordon
