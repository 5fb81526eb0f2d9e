#include "workspace/undo/revert_refs.hpp"

#include "git/checkout.hpp"
#include "git/digest.hpp"
#include "git/index_merge.hpp"
#include "git/names.hpp"
#include "git/packs.hpp"
#include "git/ref_merge.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "workspace/undo/stored_git.hpp"

namespace cordon {
namespace {

constexpr const char* kBuiltOn = "it belongs to a commit that has been built on since";

std::string index_in(const std::string& git) { return git + "/index"; }

class RefReverter {
 public:
  explicit RefReverter(DraftPlan& plan) : plan_(plan), store_(plan.store) {}

  void run() {
    for (const Segment& segment : plan_.segments) {
      for (const PathChange& change : store_.trees.changes(segment.from, segment.to)) {
        const std::string git = home_of_refs(store_.trees, segment.from, segment.to, change.path);
        if (!git.empty() && plan_.scope.covers(git)) add_once(changed_by_[git], &segment);
      }
    }
    for (const auto& [git, segments] : changed_by_) {
      wanted_[git] = refs(plan_.present, git);
      find_round_trips(git, segments);
    }
    find_checkouts();
    for (const Segment& segment : plan_.segments) take_back(segment);
    for (const auto& [git, segments] : changed_by_) {
      try {
        store_refs(git);
      } catch (const Error& error) {
        if (error.code == EBADMSG) throw;
        plan_.left[git] = {fmt::format("its references cannot be put back: {}", error.what())};
      }
    }
    spare_objects();
    for (const auto& [git, segments] : changed_by_) restore_lost_objects(common_git_directory(git));
  }

 private:
  /// Damaged ones count as none, so that they can only be put back byte for byte.
  const GitRefs& refs(const TreeEntry& top, const std::string& git) {
    const auto [known, is_new] = parsed_.try_emplace({store_.trees.at(top, git).id, git});
    try {
      if (is_new) known->second = parse_git_refs(stored_ref_files(store_, top, git));
    } catch (const Error& error) {
      if (error.code == EBADMSG) throw;
      unreadable_.insert(git);
    }
    return known->second;
  }

  /// Moves that cancel each other, such as a commit and its undo, are no conflict with what somebody did afterwards.
  void find_round_trips(const std::string& git, const std::vector<const Segment*>& segments) {
    struct Move {
      const Segment* segment;
      std::string before;
      std::string after;
    };
    std::map<std::string, std::vector<Move>> runs;
    for (const Segment* segment : segments) {
      const GitRefs& before = refs(segment->from, git);
      const GitRefs& after = refs(segment->to, git);
      for (const auto& name : changed_refs(before, after)) {
        const Move move{segment, ref_named(before, name).value, ref_named(after, name).value};
        std::vector<Move>& run = runs[name];
        if (!run.empty() && run.back().before != move.after) run.clear();
        run.push_back(move);
        if (run.front().after != move.before) continue;
        for (const Move& each : run) round_trips_.emplace(each.segment, git, name);
      }
    }
  }

  bool moves_for_good(const Segment& segment, const std::string& git, const std::string& name) {
    return ref_named(refs(segment.from, git), name).value != ref_named(refs(segment.to, git), name).value &&
           !round_trips_.contains({&segment, git, name});
  }

  /// A commit in a linked worktree moves a branch of the common directory, and may change nothing else.
  void find_checkouts() {
    for (const auto& [root, entry] : store_.trees.of(plan_.present)) checkouts_[own_git_directory(root)] = root;
    for (const auto& [git, segments] : changed_by_) {
      if (name_of(git) == ".git") checkouts_[git] = parent_of(git);
      const std::string pointer(trim(stored_text(store_, plan_.now(git + "/gitdir"))));
      if (pointer.starts_with('/')) checkouts_[git] = parent_of(pointer);
    }
  }

  const GitRefs& wanted(const std::string& git) {
    return wanted_.contains(git) ? wanted_[git] : refs(plan_.present, git);
  }

  void take_back(const Segment& segment) {
    for (const auto& [git, checkout] : checkouts_) {
      if (is_built_on(segment, git)) keep_commit(segment, git, checkout);
    }
    for (const auto& [git, segments] : changed_by_) {
      if (std::count(segments.begin(), segments.end(), &segment) == 0) continue;
      const GitRefs& before = refs(segment.from, git);
      const GitRefs& after = refs(segment.to, git);
      for (const auto& name : changed_refs(before, after)) take_back_ref(segment, git, name);
    }
  }

  void take_back_ref(const Segment& segment, const std::string& git, const std::string& name) {
    const GitRef before = ref_named(refs(segment.from, git), name);
    const GitRef after = ref_named(refs(segment.to, git), name);
    GitRef& ref = wanted_[git][name];
    const bool moved = before.value != after.value;
    const bool unsure = segment.certainty != Segment::Certainty::Heard;
    if (kept_.contains({git, name}) || (unsure && name == "HEAD" && is_shared(git + "/HEAD"))) return;
    if (!ref.value.empty() && (unsure || before.value.empty()) && is_checked_out_elsewhere(name)) {
      if (moved) keep_ref(git, name, {"another worktree is on this branch", !unsure});
      return;
    }
    const bool shared = std::count(segment.shared.begin(), segment.shared.end(), join_path(git, name)) > 0;
    const auto reverted = shared ? std::nullopt : revert_ref(name, before, after, ref);
    if (!reverted && moves_for_good(segment, git, name)) keep_ref(git, name, {"it has been moved since"});
    if (!reverted) return;
    ref = *reverted;
    if (moved) restored_ids_[common_git_directory(git)].insert(git_raw_id(ref.value));
  }

  bool is_shared(const std::string& path) const {
    return std::count(plan_.scope.shared.begin(), plan_.scope.shared.end(), path) > 0;
  }

  bool is_checked_out_elsewhere(const std::string& branch) {
    return std::any_of(plan_.scope.shared.begin(), plan_.scope.shared.end(), [&](const std::string& path) {
      return name_of(path) == "HEAD" && ref_named(wanted(parent_of(path)), "HEAD").value == "ref: " + branch;
    });
  }

  /// Whether the segment has moved a checkout's HEAD, and somebody else has gone on from there.
  bool is_built_on(const Segment& segment, const std::string& git) {
    const std::string common = common_git_directory(git);
    const auto has_changed = [&](const std::string& each) {
      return changed_by_.contains(each) && std::count(changed_by_[each].begin(), changed_by_[each].end(), &segment) > 0;
    };
    if ((!has_changed(git) && !has_changed(common)) || is_shared(git + "/HEAD")) return false;
    const GitPosition before = position_of(refs(segment.from, git), refs(segment.from, common));
    const GitPosition after = position_of(refs(segment.to, git), refs(segment.to, common));
    const GitPosition now = position_of(wanted(git), wanted(common));
    if (!moves_for_good(segment, git, "HEAD") && !moves_for_good(segment, common, after.branch())) return false;
    if (now == before || after.head.empty() || now.head.empty()) return false;
    return now != after ||
           (before.commit != after.commit && !is_known_commit(refs(segment.from, common), after.commit) &&
            has_branched_from(after.commit, refs(segment.to, common), wanted(common)));
  }

  void keep_commit(const Segment& segment, const std::string& git, const std::string& checkout) {
    const std::string common = common_git_directory(git);
    const std::string branch = position_of(refs(segment.to, git), refs(segment.to, common)).branch();
    const bool moved = moves_for_good(segment, common, branch);
    kept_.insert({git, "HEAD"});
    keep_ref(moved ? common : git, moved ? branch : "HEAD", {"it has been built on since"});
    const bool is_new = !store_.trees.at(segment.from, git).is_directory();
    plan_.keep(is_new ? git : index_in(git));
    plan_.left.erase(index_in(git));
    if (is_new) whole_.insert(git);
    if (is_new && !within(git, checkout)) plan_.keep(checkout + "/.git");
    for (const auto& name : staged_by(segment, git)) {
      const std::string path = join_path(checkout, name);
      const auto wanted = plan_.wanted.find(path);
      if (wanted != plan_.wanted.end()) plan_.left[path] = {kBuiltOn, true, wanted->second};
      plan_.keep(path);
    }
  }

  /// The paths that the segment's commits may have, which earlier segments may have staged.
  Strings staged_by(const Segment& segment, const std::string& git) {
    const std::string common = common_git_directory(git);
    const auto position = [&](const TreeEntry& top) { return position_of(refs(top, git), refs(top, common)); };
    const Segment* first = &segment;
    while (first != &plan_.segments.back() && position((first + 1)->from) == position(segment.from)) ++first;
    const auto index = [&](const TreeEntry& top) {
      return stored_index(store_, top, index_in(git), store_.trees.at(top, index_in(git))).value_or(GitIndex{});
    };
    return index_differences(index(first->from), index(segment.to));
  }

  void keep_ref(const std::string& git, const std::string& name, LeftPath why) {
    kept_.insert({git, name});
    plan_.left.try_emplace(join_path(git, name), std::move(why));
  }

  /// Starts from the files as revert_files() wants them, so that it changes nothing where that is right.
  void store_refs(const std::string& git) {
    if (whole_.contains(git) || unreadable_.contains(git)) return;
    GitRefs wanted = wanted_[git];
    for (const auto& [home, name] : kept_) {
      if (home == git) wanted[name] = ref_named(refs(plan_.present, git), name);
    }
    std::erase_if(wanted, [](const auto& each) { return each.second.value.empty() && each.second.log.empty(); });
    const auto own = plan_.wanted.find(git);
    if (own != plan_.wanted.end() && own->second.mode == 0) {
      if (wanted.empty()) return;
      plan_.keep(git);
      plan_.left[git] = {"the repository has been used since"};
      return;
    }
    // A git that is running may still list a table that is no longer needed.
    std::erase_if(plan_.wanted,
                  [&](const auto& each) { return each.second.mode == 0 && within(each.first, git + "/reftable"); });
    const TreeEntry planned = store_.trees.with(plan_.present, plan_.wanted);
    const GitFiles files = stored_ref_files(store_, planned, git);
    if (changed_refs(parse_git_refs(files), wanted).empty()) return;
    const GitFiles corrected = store_git_refs(wanted, files);
    for (const auto& [name, content] : files) {
      if (!corrected.contains(name)) plan_.wanted[join_path(git, name)] = {};
    }
    const TreeEntry head = store_.trees.at(planned, git + "/HEAD");
    for (const auto& [name, content] : corrected) {
      if (files.contains(name) && files.at(name) == content) continue;
      const TreeEntry now = plan_.now(join_path(git, name));
      const unsigned mode = now.is_file() ? now.mode : (head.is_file() ? head.mode : S_IFREG | 0644);
      plan_.wanted[join_path(git, name)] = {mode, store_.objects.write_blob(content)};
    }
  }

  /// Others may have come to use a call's objects, so those are left to git's own gc, unless the repository goes.
  void spare_objects() {
    std::set<std::string> leaving;
    for (const auto& [path, entry] : plan_.wanted) {
      if (entry.mode == 0 && is_in_git(path) && name_of(path) == "objects") leaving.insert(path);
    }
    std::erase_if(plan_.wanted, [&](const auto& each) {
      const std::string& path = each.first;
      const auto holds_it = [&](const std::string& objects) { return within(path, objects); };
      return each.second.mode == 0 && is_git_object(path) && !contains(path, "/objects/info/") &&
             std::none_of(leaving.begin(), leaving.end(), holds_it);
    });
  }

  /// After a call has dropped a branch, `git gc` may have thrown its commits away.
  void restore_lost_objects(const std::string& git) {
    const std::string objects = git + "/objects";
    const auto is_there = [&](const std::string& id) { return id.empty() || has_git_object(objects, id); };
    const auto ids = std::exchange(restored_ids_[git], {});
    if (whole_.contains(git) || !changed_by_.contains(git) || std::all_of(ids.begin(), ids.end(), is_there)) return;
    for (const Segment* segment : changed_by_[git]) {
      std::vector<PathChange> missing;
      store_.trees.add_changes({objects, plan_.now(objects), store_.trees.at(segment->from, objects)}, missing);
      for (const auto& [path, now, kept] : missing) {
        const bool is_cache = within(path, objects + "/info") || name_of(path).starts_with("multi-pack-index");
        if (now.mode == 0 && !kept.is_left_out() && !is_cache) plan_.wanted.try_emplace(path, kept);
      }
    }
  }

  DraftPlan& plan_;
  Store& store_;
  std::map<std::string, std::vector<const Segment*>> changed_by_;
  std::map<std::string, std::string> checkouts_;  ///< For each git directory, its work tree.
  std::map<std::pair<ObjectId, std::string>, GitRefs> parsed_;
  std::map<std::string, GitRefs> wanted_;
  std::set<std::pair<std::string, std::string>> kept_;  ///< These references stay as they are.
  std::set<std::string> whole_;                         ///< So does everything in these git directories.
  std::set<std::tuple<const Segment*, std::string, std::string>> round_trips_;
  std::set<std::string> unreadable_;
  std::map<std::string, std::set<std::string>> restored_ids_;
};

}  // namespace

void revert_refs(DraftPlan& plan) { RefReverter(plan).run(); }

}  // namespace cordon
