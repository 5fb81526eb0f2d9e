#include "git/branches.hpp"

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/json.hpp"

namespace cordon {
namespace {

constexpr size_t kGitIdLength = 40;
constexpr size_t kMaxBranchName = 255;
constexpr size_t kMaxReferenceFile = 1024;
constexpr size_t kMaxPackedReferences = size_t{32} << 20;
constexpr std::string_view kBranchPrefix = "refs/heads/";

/// Names are stored as JSON, which keeps only UTF-8 as it is.
bool is_storable_branch(const std::string& name) {
  return !name.empty() && name.size() <= kMaxBranchName && parse_json(to_text(name)) == name;
}

/// Each step returns false if it meets something that it does not understand.
struct BranchReader {
  const std::function<void(const std::string&)>& before_reading;
  Branches found = {};
  size_t names_left = 2 * kMaxBranches;

  bool read_loose(const std::string& path, const std::string& prefix) {
    before_reading(path);
    const Fd directory = open_directory(path);
    if (!directory) return false;
    for (const auto& entry : list_directory(directory.get())) {
      if (names_left-- == 0) return false;
      // git passes over these names too.
      if (entry.name.starts_with('.') || entry.name.ends_with(".lock")) continue;
      const std::string name = prefix + entry.name;
      const std::string below = path + "/" + entry.name;
      if (!is_storable_branch(name)) return false;
      if (!(entry.type == FileType::Directory ? read_loose(below, name + "/") : read_one(below, name))) return false;
    }
    return true;
  }

  bool read_one(const std::string& path, const std::string& name) {
    before_reading(path);
    const std::string text(trim(read_untrusted(path, kMaxReferenceFile).value_or("")));
    // Even without a commit of its own, the file hides a packed branch of the same name.
    found[name] = is_git_id(text) ? text : "";
    return is_git_id(text) || text.starts_with("ref: ");
  }

  bool read_packed(const std::string& path) {
    before_reading(path);
    if (examine(path).st_mode == 0) return true;
    const auto text = read_untrusted(path, kMaxPackedReferences);
    if (!text) return false;
    Branches packed;
    for (std::string_view rest = *text; !rest.empty();) {
      const size_t end = rest.find('\n');
      if (end == kNone) return false;
      const std::string_view line = rest.substr(0, end);
      rest.remove_prefix(end + 1);
      if (line.starts_with("# pack-refs with:") || (line.starts_with('^') && is_git_id(line.substr(1)))) continue;
      const std::string_view id = line.substr(0, kGitIdLength);
      if (!is_git_id(id) || !line.substr(kGitIdLength).starts_with(" refs/")) return false;
      const std::string_view reference = line.substr(kGitIdLength + 1);
      if (!reference.starts_with(kBranchPrefix)) continue;
      const std::string name(reference.substr(kBranchPrefix.size()));
      if (!is_storable_branch(name) || !packed.emplace(name, id).second || packed.size() > kMaxBranches) return false;
    }
    found.merge(packed);
    return true;
  }
};

}  // namespace

bool is_git_id(std::string_view text) {
  return text.size() == kGitIdLength && text.find_first_not_of("0123456789abcdef") == kNone;
}

std::optional<Branches> read_branches(const std::string& common_directory,
                                      const std::function<void(const std::string&)>& before_reading) {
  before_reading(common_directory + "/reftable");
  if (examine(common_directory + "/reftable").st_mode != 0) return std::nullopt;
  BranchReader reader{before_reading};
  // git packs a branch before it removes the loose file, so in this order none is missed.
  if (!reader.read_loose(common_directory + "/refs/heads", "") ||
      !reader.read_packed(common_directory + "/packed-refs") || reader.found.size() > kMaxBranches) {
    return std::nullopt;
  }
  std::erase_if(reader.found, [](const auto& branch) { return branch.second.empty(); });
  return std::move(reader.found);
}

std::string current_branch(const std::string& own_directory) {
  constexpr std::string_view kPrefix = "ref: refs/heads/";
  const std::string head(trim(read_untrusted(own_directory + "/HEAD", kMaxReferenceFile).value_or("")));
  return head.starts_with(kPrefix) ? head.substr(kPrefix.size()) : "";
}

}  // namespace cordon
