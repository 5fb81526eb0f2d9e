#include "workspace/undo/store_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

constexpr int64_t kKeptMs = int64_t{30} * 24 * 60 * 60 * 1000;
constexpr size_t kAnySize = SIZE_MAX - 1;

TreeEntry top_named(const std::string& hex) {
  const ObjectId id = object_id(hex);
  return id == ObjectId{} ? TreeEntry{} : TreeEntry{S_IFDIR, id};
}

std::string list_file(const std::string& own) { return join_path(own, "list.jsonl"); }

std::string line_for(const Checkpoint& checkpoint) {
  return to_text({{"version", kStateVersion},
                  {"number", checkpoint.number},
                  {"time", checkpoint.time},
                  {"tree", to_hex(checkpoint.top.id)},
                  {"before", checkpoint.before}}) +
         "\n";
}

std::vector<Checkpoint> parse_checkpoints(const std::string& text, const std::string& file) {
  std::vector<Checkpoint> list;
  for (const auto& line : split(text, '\n')) {
    const Json entry = parse_json(line);
    if (!member(entry, "number").is_number_unsigned() || !member(entry, "time").is_number()) continue;
    if (member(entry, "version") != kStateVersion) fail("{} was written by a newer Cordon; upgrade", file);
    list.push_back({entry["number"].get<uint64_t>(), entry["time"].get<int64_t>(), top_named(text_of(entry, "tree")),
                    text_of(entry, "before")});
  }
  return list;
}

bool has_expired(const SessionDir& session) {
  if (!session.exists()) return true;
  return now_ms() - session.last_active() > kKeptMs && !exists(session.file("control.sock"));
}

}  // namespace

std::string store_directory(const std::string& state, const std::string& project) {
  return fmt::format("{}/checkpoints/{}", state, project_key(project));
}

std::string own_directory(const std::string& store, const std::string& session) {
  return fmt::format("{}/sessions/{}", store, session);
}

std::vector<Checkpoint> read_checkpoints(const std::string& own) {
  return parse_checkpoints(read_file(list_file(own), kAnySize).value_or(""), list_file(own));
}

uint64_t append_checkpoint(const std::string& own, Checkpoint checkpoint) {
  constexpr off_t kTail = 16384;
  const Fd lock = lock_file(join_path(own, "list.lock"));
  const Fd file(open(list_file(own).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    checkpoint.number = 1;
    replace_file(list_file(own), line_for(checkpoint));
    return 1;
  }
  lseek(file.get(), std::max<off_t>(lseek(file.get(), 0, SEEK_END) - kTail, 0), SEEK_SET);
  const auto recent = parse_checkpoints(read_all(file.get()), list_file(own));
  checkpoint.number = recent.empty() ? 1 : recent.back().number + 1;
  append_file(list_file(own), line_for(checkpoint));
  return checkpoint.number;
}

TreeEntry read_latest(const std::string& own) { return top_named(read_file(join_path(own, "latest")).value_or("")); }

void write_latest(const std::string& own, const TreeEntry& top) {
  replace_file(join_path(own, "latest"), to_hex(top.id));
}

// Only a cache, so it has no version: anything unexpected reads as empty.
ScanState read_scan_state(const std::string& store) {
  const Strings fields = split(read_file(store + "/last-scan", kAnySize).value_or(""), '\0');
  if (fields.size() < 2) return {};
  ScanState state{top_named(fields[0]), parse_number(fields[1]).value_or(0), {}};
  for (size_t i = 2; i + 1 < fields.size(); i += 2)
    state.directories[fields[i]] = std::strtoull(fields[i + 1].c_str(), nullptr, 10);
  return state;
}

void write_scan_state(const std::string& store, const ScanState& state) {
  Strings fields{to_hex(state.top.id), std::to_string(state.trusted_before)};
  for (const auto& [path, inode] : state.directories) fields.insert(fields.end(), {path, std::to_string(inode)});
  replace_file(store + "/last-scan", join(fields, std::string(1, '\0')));
}

void prune_store(const std::string& store, const std::string& state, const ObjectStore& objects, uint64_t limit) {
  std::set<ObjectId> reachable;
  objects.add_reachable(read_scan_state(store).top, reachable);
  std::map<std::string, std::vector<Checkpoint>> lists;
  std::vector<Checkpoint*> later;
  for (const auto& id : list_names(store + "/sessions")) {
    const std::string own = own_directory(store, id);
    if (!is_session_id(id) || has_expired(SessionDir(state, id))) {
      remove_tree(own);
      continue;
    }
    objects.add_reachable(read_latest(own), reachable);
    for (Checkpoint& checkpoint : lists[own] = read_checkpoints(own)) {
      // The last one also keeps its number from being given out again.
      if (checkpoint.number == 1 || &checkpoint == &lists[own].back()) {
        objects.add_reachable(checkpoint.top, reachable);
      } else {
        later.push_back(&checkpoint);
      }
    }
  }
  std::stable_sort(later.begin(), later.end(), [](const auto* a, const auto* b) { return a->time > b->time; });
  uint64_t used = 0;
  for (Checkpoint* checkpoint : later) {
    // One flood must not take the place of all that came before it.
    std::set<ObjectId> added;
    const uint64_t bytes = objects.add_reachable(checkpoint->top, added, reachable);
    if (used + bytes > limit) {
      checkpoint->number = 0;
      continue;
    }
    used += bytes;
    reachable.merge(added);
  }
  // The lists first, so that none ever names an object that is gone.
  for (const auto& [own, list] : lists) {
    std::string text;
    for (const Checkpoint& checkpoint : list) text += checkpoint.number == 0 ? "" : line_for(checkpoint);
    if (!text.empty()) replace_file(list_file(own), text);
  }
  objects.remove_all_but(reachable);
}

}  // namespace cordon
