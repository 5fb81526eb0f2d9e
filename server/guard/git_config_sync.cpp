#include "guard/git_config_sync.hpp"

#include <fcntl.h>

#include "git/harmless.hpp"
#include "git/lock.hpp"
#include "git/vetting.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"

namespace cordon {
namespace {

/// A rename would take the mounts of running jobs along with the old file, and leave the new one open to them.
bool overwrite(const std::string& file, const std::string& expected, std::string text, ConfigLock held) {
  const OpenDirectory parent(parent_of(file));
  std::optional<GitLock> lock;
  if (held == ConfigLock::Free && !lock.emplace(parent.get(), name_of(file))) return false;
  const Fd real(openat(parent.get(), name_of(file).c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const auto size = static_cast<off_t>(text.size());
  const auto write_at = [&](std::string_view part, size_t at) {
    return pwrite(real.get(), part.data(), part.size(), static_cast<off_t>(at)) == static_cast<ssize_t>(part.size());
  };
  // It is valid at every step: blank lines claim the space, one write changes the content, and the rest is cut off.
  text.resize(std::max(text.size(), expected.size()), '\n');
  return real && read_all(real.get(), kMaxDocument) == expected &&
         write_at(std::string(text.size() - expected.size(), '\n'), expected.size()) && write_at(text, 0) &&
         ftruncate(real.get(), size) == 0;
}

}  // namespace

bool sync_git_config(const Policy& policy, const OwnVersion& version, ConfigLock lock) {
  const std::string& file = version.place();
  const auto real = read_untrusted(file, kMaxDocument);
  const auto base = read_untrusted(version.base_of(file), kMaxDocument);
  const auto own = read_untrusted(version.own_of(file), kMaxDocument);
  if (!real || !base || !own || !parse_git_config(*own) || !parse_git_config(*real)) return true;
  const bool all_harmless = refused_git_settings(policy, *base, *own, file).empty();
  const auto harmless = [&](const GitSetting& setting) { return may_change(policy, setting, file, *real); };
  const bool as_it_is = all_harmless && *real == *base && parse_git_config(*own) != parse_git_config(*base);
  std::string shared = as_it_is ? *own : merge_git_config(*base, *own, *real, harmless);
  // Whatever went wrong in the merge, this is what counts.
  if (!refused_git_settings(policy, *real, shared, file).empty()) shared = *real;
  if (shared != *real && !overwrite(file, *real, shared, lock)) return false;

  std::string ours = *own;
  if (*real != *base)
    ours = all_harmless ? shared : merge_git_config(*base, *own, shared, [](const auto&) { return true; });
  const mode_t mode = examine(file).st_mode;
  if (ours != *own) put_file(version.own_of(file), mode, ours);
  if (shared != *base) put_file(version.base_of(file), mode, shared);
  return true;
}

}  // namespace cordon
