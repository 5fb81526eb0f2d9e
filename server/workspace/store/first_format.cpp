#include "workspace/store/first_format.hpp"

#include "git/digest.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

std::string first_format_file(const std::string& directory, const std::string& session, const char* name) {
  return fmt::format("{}/sessions/{}/{}", directory, session, name);
}

/// It changes when a supervisor of that release, which may still be running, adds to a list.
std::string sizes_of_lists(const std::string& directory) {
  std::string sizes;
  for (const auto& id : first_format_lists(directory))
    sizes += fmt::format("{}:{} ", id, examine(first_format_file(directory, id, "list.jsonl")).st_size);
  return sizes;
}

std::vector<Checkpoint> parse_first_format(const std::string& file, const std::string& session) {
  std::vector<Checkpoint> list;
  for (const auto& line : split(read_file(file, SIZE_MAX - 1).value_or(""), '\n')) {
    const Json entry = parse_json(line);
    if (!member(entry, "number").is_number_unsigned() || !member(entry, "time").is_number_integer()) continue;
    if (member(entry, "version") != kStateVersion) fail("{} was written by a newer Cordon; upgrade", file);
    const std::string before = text_of(entry, "before");
    list.push_back({.session = session,
                    .number = entry["number"].get<uint64_t>(),
                    .time = entry["time"].get<int64_t>(),
                    .top = top_from(git_raw_id(text_of(entry, "tree"))),
                    .before = before,
                    .by_verb = before.starts_with("/cordon:")});
  }
  return list;
}

}  // namespace

Strings first_format_lists(const std::string& directory) {
  Strings ids = list_names(directory + "/sessions");
  std::erase_if(ids, [&](const auto& id) { return !exists(first_format_file(directory, id, "list.jsonl")); });
  return ids;
}

bool has_imported_first_format(Database& database, const std::string& directory) {
  return database.text("SELECT value FROM settings WHERE name = ?", {"imported"}) == sizes_of_lists(directory);
}

void import_first_format(Store& store, const std::string& directory) {
  if (has_imported_first_format(store.database, directory)) return;
  for (const auto& id : first_format_lists(directory)) {
    const auto list = parse_first_format(first_format_file(directory, id, "list.jsonl"), id);
    const auto known = store.checkpoints.of(id);
    const TreeEntry latest = top_from(git_raw_id(read_file(first_format_file(directory, id, "latest")).value_or("")));
    for (size_t i = 0; i < list.size(); ++i) {
      if (!known.empty() && list[i].number <= known.back().number) continue;
      store.checkpoints.add(list[i]);
      store.checkpoints.put_segment(id, {.number = list[i].number,
                                         .from = list[i].top,
                                         .to = i + 1 < list.size() ? list[i + 1].top : latest,
                                         .certainty = Segment::Certainty::FirstFormat});
    }
  }
  store.set("imported", sizes_of_lists(directory));
  store.set("incomplete", "yes");
}

void complete_first_format(Store& store, const TreeEntry& present) {
  if (store.setting("incomplete").empty()) return;
  store.database.run("UPDATE segments SET top_to = ? WHERE length(top_to) = 0", {bytes_of(present.id)});
  store.set("incomplete", "");
}

}  // namespace cordon
