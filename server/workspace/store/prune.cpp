#include "workspace/store/prune.hpp"

#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "git/digest.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

struct StartOfId {
  size_t operator()(const ObjectId& id) const {
    size_t start = 0;
    std::memcpy(&start, id.data(), sizeof start);
    return start;
  }
};
using ObjectIds = std::unordered_set<ObjectId, StartOfId>;

/// Decides which objects stay. Each offer is taken whole or not at all, so that one flood does not take the place of
/// all that came before it.
class Keeper {
 public:
  Keeper(Store& store, uint64_t limit) : store_(store), room_(limit) {
    store.database.run("SELECT id, length(data), iif(is_list, data, NULL) FROM objects", {}, [&](const auto& row) {
      stored_[object_id(row.bytes(0))] = {static_cast<uint64_t>(row.number(1)) + 64, row.text(2)};
    });
    store.database.run("SELECT id, size FROM files", {}, [&](const Database::Row& row) {
      stored_[object_id(row.bytes(0))] = {static_cast<uint64_t>(row.number(1))};
    });
    for_each_loose([&](const ObjectId& id, const std::string& path) {
      stored_.try_emplace(id, Stored{static_cast<uint64_t>(examine(path).st_blocks) * 512});
    });
  }

  enum class Depth { Trees, Everything };
  void offer(const TreeEntry& entry, Depth depth) {
    if (!entry.is_directory()) {
      if (depth == Depth::Everything && entry.mode != 0 && !entry.is_left_out()) offer_object(entry.id);
      return;
    }
    if (whole_.contains(entry.id) ||
        (depth == Depth::Trees && (kept_.contains(entry.id) || offered_.contains(entry.id))))
      return;
    if (depth == Depth::Everything && !offered_whole_.insert(entry.id).second) return;
    offer_object(entry.id);
    unless_damaged([&] {
      for (const auto& [name, child] : store_.objects.read_tree(entry)) offer(child, depth);
    });
  }

  void offer_changes(const Segment& segment) {
    unless_damaged([&] {
      for (const auto& [path, from, to] : store_.trees.changes(segment.from, segment.to)) {
        for (const TreeEntry& entry : {from, to}) offer(entry.is_directory() ? TreeEntry{} : entry, Depth::Everything);
      }
    });
  }

  enum class Cost { Counts, Free };
  /// Ends an offer. False if there was no room for it.
  bool decide(Cost cost) {
    const uint64_t bytes = cost == Cost::Free ? 0 : offered_bytes_;
    const bool fits = bytes <= room_;
    if (fits) {
      room_ -= bytes;
      kept_.merge(offered_);
      whole_.merge(offered_whole_);
    }
    offered_ = ObjectIds();
    offered_whole_ = ObjectIds();
    offered_bytes_ = 0;
    return fits;
  }

  void remove_the_rest() {
    Database& database = store_.database;
    const bool needs_sources = std::any_of(kept_.begin(), kept_.end(), [&](auto& id) { return !stored_.contains(id); });
    for (const auto& [id, stored] : stored_) {
      if (kept_.contains(id)) continue;
      database.run("DELETE FROM objects WHERE id = ?", {bytes_of(id)});
      database.run("DELETE FROM files WHERE id = ? AND NOT (is_source AND ?)", {bytes_of(id), int64_t{needs_sources}});
    }
    Strings forgotten;
    database.run("SELECT path, tree FROM directories", {}, [&](const Database::Row& row) {
      if (!whole_.contains(object_id(row.bytes(1)))) forgotten.push_back(row.text(0));
    });
    for (const auto& path : forgotten) database.run("DELETE FROM directories WHERE path = ?", {path});
    database.run("PRAGMA incremental_vacuum");
    // The rows first, so that none ever names a file that is gone.
    store_.commit();
    for (const std::string kind : {"large/", "pack/"}) {
      for (const auto& name : list_names(join_path(store_.objects.directory(), kind))) {
        if (database.run("SELECT 1 FROM files WHERE name = ?", {kind + name.substr(0, name.rfind(".part"))}) == 0)
          unlink(join_path(store_.objects.directory(), kind + name).c_str());
      }
    }
    for_each_loose([&](const ObjectId& id, const std::string& path) {
      if (!kept_.contains(id)) unlink(path.c_str());
    });
  }

 private:
  struct Stored {
    uint64_t bytes = 0;
    std::string pieces = {};
  };

  void offer_object(const ObjectId& id) {
    if (kept_.contains(id) || !offered_.insert(id).second) return;
    const auto found = stored_.find(id);
    if (found == stored_.end()) return;
    offered_bytes_ += found->second.bytes;
    const std::string_view pieces = found->second.pieces;
    for (size_t at = 0; at < pieces.size(); at += id.size()) offer_object(object_id(pieces.substr(at)));
  }

  /// One damaged checkpoint must not keep the store from being pruned.
  static void unless_damaged(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code != EBADMSG) throw;
    }
  }

  void for_each_loose(const std::function<void(const ObjectId&, const std::string& path)>& visit) const {
    for (const auto& group : list_names(store_.objects.directory())) {
      const std::string path = join_path(store_.objects.directory(), group);
      for (const auto& name : group.size() == 2 ? list_names(path) : Strings{})
        visit(object_id(git_raw_id(group + name)), join_path(path, name));
    }
  }

  Store& store_;
  uint64_t room_;
  std::unordered_map<ObjectId, Stored, StartOfId> stored_;
  ObjectIds kept_;
  ObjectIds whole_;  ///< The trees that are kept with all that is in them.
  ObjectIds offered_;
  ObjectIds offered_whole_;
  uint64_t offered_bytes_ = 0;
};

struct PruneCandidate {
  Checkpoint checkpoint;
  std::vector<Segment> segments = {};
  bool favoured = false;
};

/// Newest first.
std::vector<PruneCandidate> prune_candidates(const Checkpoints& checkpoints, const Strings& favoured) {
  std::vector<PruneCandidate> all;
  for (const auto& session : checkpoints.sessions()) {
    std::map<uint64_t, std::vector<Segment>> segments;
    for (Segment& each : checkpoints.segments(session, 1)) segments[each.number].push_back(std::move(each));
    const auto list = checkpoints.of(session);
    for (const Checkpoint& each : list) {
      const bool at_an_end = each.number == 1 || each.number == list.back().number;
      all.push_back(
          {each, segments[each.number], at_an_end && std::count(favoured.begin(), favoured.end(), session) > 0});
    }
  }
  std::reverse(all.begin(), all.end());
  std::stable_sort(all.begin(), all.end(),
                   [](const auto& a, const auto& b) { return a.checkpoint.time > b.checkpoint.time; });
  return all;
}

}  // namespace

void prune_store(Store& store, const Strings& favoured, uint64_t limit) {
  using Depth = Keeper::Depth;
  using Cost = Keeper::Cost;
  Keeper keeper(store, limit);
  auto candidates = prune_candidates(store.checkpoints, favoured);
  const auto offer_tops = [&](const PruneCandidate& candidate, Depth depth) {
    keeper.offer(candidate.checkpoint.top, depth);
    for (const Segment& segment : candidate.segments) {
      for (const TreeEntry& top : {segment.from, segment.to}) keeper.offer(top, depth);
    }
  };
  keeper.offer(top_from(store.setting("present")), Depth::Everything);
  store.database.run("SELECT base FROM recorders", {},
                     [&](const Database::Row& row) { keeper.offer(top_from(row.bytes(0)), Depth::Everything); });
  for (const PruneCandidate& candidate : candidates) {
    if (candidate.favoured) offer_tops(candidate, Depth::Everything);
  }
  keeper.decide(Cost::Free);

  // With its trees alone, a call can still be taken back together with earlier ones that changed the same files.
  for (PruneCandidate& candidate : candidates) {
    offer_tops(candidate, Depth::Trees);
    if (keeper.decide(Cost::Counts)) continue;
    store.checkpoints.remove(candidate.checkpoint.session, candidate.checkpoint.number);
    candidate = {{.session = candidate.checkpoint.session, .number = candidate.checkpoint.number, .pruned = true}};
    store.checkpoints.add(candidate.checkpoint);
  }
  for (PruneCandidate& candidate : candidates) {
    if (candidate.checkpoint.pruned) continue;
    for (const Segment& segment : candidate.segments) keeper.offer_changes(segment);
    candidate.checkpoint.pruned = !keeper.decide(Cost::Counts);
    if (candidate.checkpoint.pruned) store.checkpoints.add(candidate.checkpoint);
  }
  // The rest serves only `--exact`, and commits that git has thrown away since.
  for (const PruneCandidate& candidate : candidates) {
    if (!candidate.checkpoint.pruned) offer_tops(candidate, Depth::Everything);
    keeper.decide(Cost::Counts);
  }
  keeper.remove_the_rest();
}

}  // namespace cordon
