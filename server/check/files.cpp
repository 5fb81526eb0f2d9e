#include "check/files.hpp"

#include <deque>

#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/toolchain.hpp"
#include "workspace/review/caches.hpp"
#include "workspace/review/installs.hpp"

namespace cordon {

void visit_readable_files(const Policy& policy, const std::string& top, size_t deepest, size_t most_names,
                          const std::function<void(const std::string& path)>& visit) {
  const auto is_left_out = [&](const std::string& path) {
    const Strings& rebuilt = toolchains().rebuilt;
    return name_of(path) == ".git" || (top != policy.project && path == policy.project) ||
           is_cache(path, policy.home) || is_install(path, policy.home) ||
           std::any_of(rebuilt.begin(), rebuilt.end(),
                       [&](const auto& each) { return wildcard_match(each, name_of(path)); });
  };
  for (std::deque<std::pair<Walk, size_t>> queue{{Walk::to(policy, top), 1}}; !queue.empty(); queue.pop_front()) {
    const auto [directory, depth] = queue.front();
    std::vector<DirectoryEntry> entries = list_directory(open_directory(directory.path()).get());
    std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    for (const auto& [name, type] : entries) {
      if (most_names-- == 0) return;
      const Walk file = directory.into(name, type);
      if (file.view() == View::Hidden || file.view() == View::Private) continue;
      if (type == FileType::File) visit(file.path());
      if (type == FileType::Directory && depth < deepest && !is_left_out(file.path()))
        queue.emplace_back(file, depth + 1);
    }
  }
}

std::string small_text(const std::string& path) { return read_untrusted(path, 256 << 10).value_or(""); }

bool is_dotenv(const std::string& path) {
  const std::string name = name_of(path);
  return (name.starts_with(".env") || name.ends_with(".env")) && !contains(name, "example") &&
         !contains(name, "sample") && !contains(name, "template") && !name.ends_with(".dist");
}

}  // namespace cordon
