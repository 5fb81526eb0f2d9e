#include "workspace/store/store.hpp"

#include "git/digest.hpp"
#include "os/durable.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "session/directory.hpp"
#include "workspace/store/first_format.hpp"

namespace cordon {
namespace {

constexpr int64_t kStoreVersion = 1;

constexpr const char* kStoreSchema = R"(
  PRAGMA auto_vacuum = INCREMENTAL;
  PRAGMA journal_mode = WAL;
  BEGIN;
  CREATE TABLE settings (name PRIMARY KEY, value) WITHOUT ROWID;
  CREATE TABLE objects (id UNIQUE, is_list, data);
  CREATE TABLE files (id PRIMARY KEY, name UNIQUE, size, is_source DEFAULT 0) WITHOUT ROWID;
  CREATE TABLE directories (path UNIQUE, tree, stamps);
  CREATE TABLE recorders (session PRIMARY KEY, base) WITHOUT ROWID;
  CREATE TABLE checkpoints (session, number, time, top, cause, writer, by_verb, only_by_number, pruned,
                            unfinished, PRIMARY KEY (session, number)) WITHOUT ROWID;
  CREATE INDEX writers ON checkpoints (session, writer);
  CREATE TABLE segments (position INTEGER PRIMARY KEY, session, number, top_from, top_to, certainty, shared, lost,
                         listed, count);
  CREATE INDEX sessions ON segments (session);
  CREATE INDEX certainties ON segments (certainty);
  PRAGMA user_version = 1;
  COMMIT;
)";

std::string database_in(const std::string& directory) { return directory + "/objects/store.db"; }
/// It is there once the database has been.
std::string marker_in(const std::string& directory) { return directory + "/created"; }

Fd take_store(const std::string& directory) {
  // A store is removed under its lock, so that may be gone by the time it is granted.
  while (true) {
    make_directories(directory);
    Fd lock = lock_file(directory + "/lock");
    struct stat held {};
    check(fstat(lock.get(), &held), "cannot lock {}", directory);
    if (held.st_nlink == 0) continue;
    for (const char* name : {"/objects/large", "/objects/pack"}) make_directories(directory + name);
    return lock;
  }
}

/// False if it has no tables yet.
bool check_version(Database& database, const std::string& directory) {
  const int64_t version = database.number("PRAGMA user_version");
  if (version > kStoreVersion) fail("{} was written by a newer Cordon; upgrade", database_in(directory));
  return version != 0;
}

}  // namespace

std::string store_directory(const std::string& state, const std::string& project) {
  return fmt::format("{}/checkpoints/{}", state, project_key(project));
}

std::string store_stamp(const std::string& directory) { return file_stamp(database_in(directory)); }

Store::Store(const std::string& directory)
    : directory_(directory),
      lock_(take_store(directory)),
      was_lost(exists(marker_in(directory)) && examine(database_in(directory)).st_size == 0),
      database(database_in(directory)) {
  if (!check_version(database, directory)) {
    database.run_script(kStoreSchema);
    replace_file(marker_in(directory), "");
    make_durable({directory + "/objects", directory, parent_of(directory), parent_of(parent_of(directory))});
  }
  database.run_script("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -32000; BEGIN IMMEDIATE");
  if (setting("id").empty()) set("id", random_hex(8));
  import_first_format(*this, directory);
}

void Store::erase(const std::string& directory) {
  const Fd lock = take_store(directory);
  for (const char* name : {"/objects", "/sessions"}) remove_tree(directory + name);
  replace_file(marker_in(directory), "");
}

Store::~Store() {
  for (const auto& path : objects.take_new_files()) unlink(path.c_str());
}

void Store::commit() {
  if (objects.has_met_damage()) set("damaged", "yes");
  Strings files = objects.take_new_files();
  try {
    // A pack that has no name here yet is made durable by its copy.
    std::erase_if(files, [](const std::string& path) { return !exists(path); });
    Strings paths = files;
    for (const auto& path : files) add_once(paths, parent_of(path));
    make_durable(paths);
    database.run_script("COMMIT; BEGIN IMMEDIATE");
  } catch (const Error&) {
    for (const auto& path : files) unlink(path.c_str());
    throw;
  }
}

bool Store::heal() {
  // Reading everything takes long, so that waits until a read has met damage.
  const bool thorough = !setting("damaged").empty();
  const auto is_readable = [&](const ObjectId& id) {
    return !thorough || objects.try_read(id, [](std::string_view) {});
  };
  Strings damaged;
  database.run("SELECT id, name, size FROM files", {}, [&](const Database::Row& row) {
    const std::string path = join_path(objects.directory(), row.bytes(1));
    if (!is_being_copied(path) && (examine(path).st_size != row.number(2) || !is_readable(object_id(row.bytes(0)))))
      damaged.push_back(row.text(0));
  });
  if (thorough) {
    database.run("SELECT id, data FROM objects", {}, [&](const Database::Row& row) {
      const auto fits = [&](const char* type) {
        return Digest::of_object(type, row.bytes(1).size()).add(row.bytes(1)).finish() == row.bytes(0);
      };
      if (!fits("blob") && !fits("tree") && !fits("pieces")) damaged.push_back(row.text(0));
    });
    set("damaged", "");
  }
  if (damaged.empty()) return false;
  for (const auto& id : damaged) {
    database.run("DELETE FROM files WHERE id = ?", {id});
    database.run("DELETE FROM objects WHERE id = ?", {id});
  }
  database.run("DELETE FROM directories");
  set("healed", random_hex(8));
  return true;
}

std::string Store::setting(const std::string& name) {
  return database.text("SELECT value FROM settings WHERE name = ?", {name});
}

void Store::set(const std::string& name, std::string_view value) {
  if (setting(name) != value) database.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", {name, value});
}

void read_checkpoints(const std::string& directory, const std::function<void(const Checkpoints&)>& read) {
  try {
    const auto is_up_to_date = [&] {
      if (!exists(database_in(directory))) return first_format_lists(directory).empty();
      Database database(database_in(directory));
      if (!check_version(database, directory)) return first_format_lists(directory).empty();
      if (!has_imported_first_format(database, directory)) return false;
      database.run_script("BEGIN");
      read(Checkpoints(database));
      return true;
    };
    if (is_up_to_date()) return;
    Store store(directory);
    store.commit();
    read(store.checkpoints);
  } catch (const Error& error) {
    // The next checkpoint replaces it, and says so.
    if (error.code != EBADMSG) throw;
  }
}

}  // namespace cordon
