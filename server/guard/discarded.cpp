#include "guard/discarded.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <functional>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "session/directory.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

constexpr const char* kDiscardFix = "move its directory away";
constexpr size_t kItemFields = 4;

/// A discard in the making. It has no number until it is whole.
class DiscardDraft {
 public:
  explicit DiscardDraft(std::string store) : store_(std::move(store)) {
    make_directories(store_);
    directory_ = make_unique_directory(store_ + "/draft-");
  }
  ~DiscardDraft() {
    if (!directory_.empty()) remove_tree(directory_);
  }
  DiscardDraft(const DiscardDraft&) = delete;
  DiscardDraft& operator=(const DiscardDraft&) = delete;

  enum class By { Copy, Link };

  // Records of four fields, each ended by a NUL: the path, the mode, "ordinary" or "-", and the stamp or "-".
  void add(const DiscardedItem& item, By way) {
    const std::string kept = join_path(directory_, std::to_string(count_++));
    unsigned mode = 0;
    if (!item.source.empty()) {
      const struct stat info = examine(item.source);
      if (info.st_mode == 0) fail("{} has gone, or cannot be reached", escape_controls(item.path));
      mode = info.st_mode & (S_IFMT | 0777);
      // Through a second name, the kept file could still be changed.
      const bool linked = way == By::Link && S_ISREG(mode) && info.st_nlink == 1 && link_to(item.source, kept);
      if (!linked && !S_ISDIR(mode)) copy_version(item.source, kept);
    }
    if (!item.base.empty()) copy_version(item.base, kept + ".base");
    records_ += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', item.path, mode, item.ordinary ? "ordinary" : "-",
                            item.stamp.empty() ? "-" : item.stamp);
  }

  void add_tree(const std::string& path, const std::string& source, int depth) {
    constexpr int kDeepest = 256;
    const FileType type = type_of_mode(examine(source).st_mode);
    // Sockets and FIFOs hold nothing.
    if (type == FileType::Other && examine(source).st_mode != 0) return;
    if (depth > kDeepest) fail("{} is nested too deeply to keep", escape_controls(path));
    add({path, source}, By::Copy);
    if (type != FileType::Directory) return;
    const OpenDirectory directory(source, 0500);
    if (!directory) fail_errno("cannot read {}", escape_controls(path));
    for (const auto& entry : list_directory(directory.get()))
      add_tree(join_path(path, entry.name), join_path(source, entry.name), depth + 1);
  }

  uint64_t finish(const std::string& cause) {
    replace_file(directory_ + "/items", records_);
    write_stored(directory_ + "/discard.json", {{"time", now_ms()}, {"cause", escape_controls(cause)}});
    const Fd lock = lock_file(store_ + "/lock");
    int64_t last = parse_number(read_file(store_ + "/last").value_or("")).value_or(0);
    for (const auto& name : list_names(store_)) last = std::max(last, parse_number(name).value_or(0));
    const std::string number = std::to_string(last + 1);
    replace_file(store_ + "/last", number);
    check(rename(directory_.c_str(), join_path(store_, number).c_str()), "cannot write in {}", store_);
    directory_.clear();
    return static_cast<uint64_t>(last + 1);
  }

 private:
  static bool link_to(const std::string& source, const std::string& kept) {
    const OpenDirectory above(parent_of(source), 0500);
    return linkat(above.get(), name_of(source).c_str(), AT_FDCWD, kept.c_str(), 0) == 0;
  }

  std::string store_;
  std::string directory_;
  std::string records_;
  size_t count_ = 0;
};

}  // namespace

void copy_version(const std::string& source, const std::string& copy, const std::function<void()>& last_check) {
  const OpenDirectory above(parent_of(source), 0500);
  const std::string name = name_of(source);
  const mode_t mode = examine(above.get(), name).st_mode;
  const std::string target = link_target(above.get(), name);
  const Fd file = open_despite_mode(above.get(), name);
  if (S_ISLNK(mode) ? target.empty() : !file) fail("cannot read {}", escape_controls(source));
  put_file(
      copy, mode, [&](const Sink& sink) { file ? pour(file.get(), sink) : sink(target); }, last_check);
}

DiscardStore::DiscardStore(std::string state, const std::string& project)
    : state_(std::move(state)), directory_(state_ + "/discarded/" + project_key(project)) {}

uint64_t DiscardStore::keep(const std::vector<FileToKeep>& files, const std::string& cause) const {
  prune_discarded(state_);
  DiscardDraft draft(directory_);
  for (const FileToKeep& file : files) draft.add_tree(file.path, file.source, 0);
  return draft.finish(cause);
}

uint64_t DiscardStore::take(const std::vector<DiscardedItem>& items, const std::string& cause,
                            Progress& progress) const {
  prune_discarded(state_);
  DiscardDraft draft(directory_);
  for (const DiscardedItem& item : items) {
    progress.pulse();
    draft.add(item, DiscardDraft::By::Link);
  }
  return draft.finish(cause);
}

std::vector<Discard> DiscardStore::list() const {
  prune_discarded(state_);
  std::vector<Discard> discards;
  for (const auto& name : list_names(directory_)) {
    const auto number = parse_number(name);
    const Json stored = number ? read_stored(join_path(directory_, name) + "/discard.json", kDiscardFix) : Json();
    if (number && !stored.is_null())
      discards.push_back({static_cast<uint64_t>(*number), stored.value("time", int64_t{0}), text_of(stored, "cause")});
  }
  std::sort(discards.begin(), discards.end(), [](const Discard& a, const Discard& b) { return a.number < b.number; });
  return discards;
}

std::vector<DiscardedItem> DiscardStore::items(uint64_t number) const {
  prune_discarded(state_);
  const std::string place = join_path(directory_, std::to_string(number));
  if (read_stored(place + "/discard.json", kDiscardFix).is_null())
    reject("there is no discard {}; /cordon:discard --list shows them", number);
  const Strings fields = split(read_file(place + "/items", SIZE_MAX - 1).value_or(""), '\0');
  if (fields.size() % kItemFields != 0) fail("{}/items is damaged; {}", place, kDiscardFix);
  std::vector<DiscardedItem> found;
  for (size_t i = 0; i < fields.size(); i += kItemFields) {
    const auto mode = parse_number(fields[i + 1]);
    if (!mode || !fields[i].starts_with('/')) fail("{}/items is damaged; {}", place, kDiscardFix);
    const std::string kept = join_path(place, std::to_string(found.size()));
    found.push_back({.path = fields[i],
                     .source = *mode == 0 ? "" : kept,
                     .mode = static_cast<unsigned>(*mode),
                     .stamp = fields[i + 3] == "-" ? "" : fields[i + 3],
                     .base = exists(kept + ".base") ? kept + ".base" : "",
                     .ordinary = fields[i + 2] == "ordinary"});
  }
  return found;
}

void prune_discarded(const std::string& state) {
  const int64_t oldest = now_ms() - int64_t{kDiscardedDays} * 24 * 3600 * 1000;
  for (const auto& project : list_names(state + "/discarded")) {
    const std::string store = fmt::format("{}/discarded/{}", state, project);
    for (const auto& name : list_names(store)) {
      const std::string place = join_path(store, name);
      const struct stat info = examine(place);
      if (!S_ISDIR(info.st_mode)) continue;
      // A draft whose process was killed has no description.
      const Json stored = parse_json(read_untrusted(place + "/discard.json", kMaxDocument).value_or(""));
      const Json& time = member(stored, "time");
      if ((time.is_number_integer() ? time.get<int64_t>() : int64_t{info.st_mtime} * 1000) < oldest) remove_tree(place);
    }
  }
}

}  // namespace cordon
