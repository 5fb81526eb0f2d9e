#include "git/ref_files.hpp"

#include <algorithm>

#include "git/checkout.hpp"
#include "git/digest.hpp"
#include "git/lock.hpp"
#include "git/names.hpp"
#include "git/reftable.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"

namespace cordon {
namespace {

constexpr size_t kMostRefFiles = 50'000;
constexpr size_t kMostRefBytes = size_t{32} << 20;
constexpr const char* kAsFile = " (as a file)";
constexpr const char* kUnreadable = "unreadable";
constexpr const char* kMergeStash = "MERGE_AUTOSTASH";

class RefFileReader {
 public:
  explicit RefFileReader(std::string top) : top_(std::move(top)) {}

  void add(const std::string& name) {
    if (names_left_-- == 0) fail("there are more than {} references", kMostRefFiles);
    if (name.ends_with(".lock")) return;
    const std::string path = join_path(top_, name);
    if (auto text = read_untrusted(path, bytes_left_)) {
      bytes_left_ -= text->size();
      files[name] = std::move(*text);
    } else if (const struct stat info = examine(path); S_ISDIR(info.st_mode)) {
      for (const auto& entry : list_directory(open_directory(path).get())) add(name + "/" + entry.name);
    } else if (static_cast<size_t>(info.st_size) > bytes_left_) {
      fail("the references take more than {} MiB", kMostRefBytes >> 20);
    } else if (S_ISFIFO(info.st_mode) || (S_ISREG(info.st_mode) && (info.st_mode & S_IRUSR) == 0)) {
      // git may be able to read it later.
      files[name] = kUnreadable;
    }
  }

  GitFiles files;

 private:
  std::string top_;
  size_t names_left_ = kMostRefFiles;
  size_t bytes_left_ = kMostRefBytes;
};

void add_ids(const GitRefs& refs, Variables& ids) {
  constexpr std::string_view kSymbolic = "ref: ";
  constexpr int kLongestChain = 5;
  for (const auto& [name, ref] : refs) {
    std::string value = ref.value;
    for (int step = 0; step < kLongestChain && value.starts_with("ref: refs/"); ++step) {
      const auto target = refs.find(value.substr(kSymbolic.size()));
      value = target == refs.end() ? "" : target->second.value;
    }
    if (!value.starts_with("ref:")) value = lower(value.substr(0, value.find_first_of(" \t\n")));
    if (!value.empty() && ids.try_emplace(name, value).first->second != value) ids[name + kAsFile] = value;
  }
}

/// Each linked worktree has a stack of its own.
GitRefs refs_in_reftables(const GitFiles& files) {
  GitRefs refs;
  for (const auto& [path, content] : files) {
    if (path != kReftableList && !wildcard_match(std::string("worktrees/*/") + kReftableList, path)) continue;
    const std::string prefix = path.substr(0, path.size() - std::string_view(kReftableList).size());
    for (auto& [name, ref] : parse_reftables(files, prefix)) {
      if (contains(name, "/") || !is_git_note(name)) refs[prefix + name] = std::move(ref);
    }
  }
  return refs;
}

/// git reads more kinds of line in `packed-refs` than it writes.
bool is_packed_by_git(const std::string& line) {
  const size_t digits = line.find_first_not_of("0123456789abcdef");
  return line[0] == '#' || line[0] == '^' ||
         ((digits == 2 * kSha1Size || digits == 2 * kSha256Size) && line.substr(digits).starts_with(" refs/"));
}

bool is_packed_stash(const std::string& line) { return line.ends_with(kMergeStash) && !is_packed_by_git(line); }

/// Under git's lock on `list`, writes the files that `change` makes of what is stored there. False if there are none.
bool rewrite_list(const std::string& own, const std::string& list, int64_t until_ms,
                  const std::function<GitFiles(const GitFiles&)>& change) try {
  const std::string path = join_path(own, list);
  if (!exists(path)) return false;
  const OpenDirectory parent(parent_of(path));
  const GitLock lock(parent.get(), name_of(path), until_ms);
  if (!lock) return false;
  RefFileReader reader(own);
  reader.add(list.substr(0, list.find('/')));
  const GitFiles changed = reader.files.contains(list) ? change(reader.files) : GitFiles{};
  const mode_t mode = examine(path).st_mode;
  // A table comes before the list that names it.
  for (const auto& file : changed) put_file(join_path(own, file.first), mode, file.second);
  return !changed.empty();
} catch (const Error&) {
  return false;
}

}  // namespace

std::string stored_name(const std::string& ref) {
  return ref.ends_with(kAsFile) ? ref.substr(0, ref.rfind(kAsFile)) : ref;
}

bool is_autostash(const std::string& ref) {
  return !ref.starts_with("refs/") && lower(stored_name(ref)).ends_with("autostash");
}

bool is_applied_by_commit(const std::string& ref) {
  const Strings names = split(stored_name(ref), '/');
  return !names.empty() && names.back() == kMergeStash &&
         (names.size() == 1 || (names.size() == 3 && names[0] == "worktrees"));
}

GitFiles read_ref_files(const std::string& common_directory) {
  RefFileReader reader(common_directory);
  // git packs a reference before it removes the loose file, so in this order none is missed.
  for (const char* name : {"refs", kPackedRefs}) reader.add(name);
  for (const auto& checkout : checkout_prefixes(common_directory)) {
    for (const char* name : {"reftable", "HEAD", kMergeStash, "rebase-merge/autostash", "rebase-apply/autostash"})
      reader.add(checkout + name);
  }
  return std::move(reader.files);
}

Variables ids_of_refs(const GitFiles& files) {
  // Anybody can make either kind of storage, and git reads just one of them. So both count.
  Variables ids;
  if (const auto packed = files.find(kPackedRefs); packed != files.end()) {
    const Strings lines = split(packed->second, '\n');
    if (!std::all_of(lines.begin(), lines.end(), is_packed_by_git)) fail("packed-refs is damaged");
  }
  add_ids(refs_in_reftables(files), ids);
  GitFiles plain = files;
  std::erase_if(plain, [](const auto& file) {
    return file.first.starts_with("reftable/") || wildcard_match("worktrees/*/reftable/*", file.first);
  });
  // This is what git leaves there for its older versions.
  if (files.contains(kReftableList)) plain.erase("refs/heads");
  GitRefs refs = parse_git_refs(plain);
  for (const auto& [name, content] : plain) {
    if (is_autostash(name) || name.starts_with("worktrees/")) refs[name].value = trim(content);
  }
  add_ids(refs, ids);
  return ids;
}

Variables ids_of_merge_stashes(const std::string& common_directory) {
  constexpr size_t kLongestStash = 256;
  Variables ids;
  for (const auto& checkout : checkout_prefixes(common_directory)) {
    const std::string file = join_path(common_directory, checkout + kMergeStash);
    if (exists(file)) ids[checkout + kMergeStash] = trim(read_untrusted(file, kLongestStash).value_or(kUnreadable));
  }
  const Strings lines =
      split(read_untrusted(join_path(common_directory, kPackedRefs), kMostRefBytes).value_or(""), '\n');
  if (std::any_of(lines.begin(), lines.end(), is_packed_stash)) ids[kMergeStash] = kUnreadable;
  return ids;
}

bool drop_listed_stash(const std::string& common_directory, const std::string& ref, const std::string& id,
                       int64_t until_ms) {
  const std::string own = parent_of(join_path(common_directory, ref));
  const bool was_packed = rewrite_list(own, kPackedRefs, until_ms, [](const GitFiles& files) {
    Strings lines = split(files.at(kPackedRefs), '\n');
    if (std::erase_if(lines, is_packed_stash) == 0) return GitFiles{};
    return GitFiles{{kPackedRefs, lines.empty() ? "" : join(lines, "\n") + "\n"}};
  });
  const bool was_in_table = rewrite_list(own, kReftableList, until_ms, [&](const GitFiles& files) {
    const std::string value = parse_reftables(files)[kMergeStash].value;
    return value == id || value.starts_with("ref:") ? delete_in_reftable(kMergeStash, files) : GitFiles{};
  });
  return was_packed || was_in_table;
}

}  // namespace cordon
