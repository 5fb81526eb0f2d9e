#include "guard/git_config_mirror.hpp"

#include <fcntl.h>

#include "git/config.hpp"
#include "git/vetting.hpp"
#include "guard/quarantine.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

constexpr const char* kPlace = "/.cordon-git-config/";

/// A rename would take the mounts of running jobs along with the old file, and leave the new one open to them.
/// False while the user's own git is changing it.
bool overwrite(const std::string& file, const std::string& expected, std::string text) {
  const OpenDirectory parent(parent_of(file));
  const std::string lock = name_of(file) + ".lock";
  if (!Fd(openat(parent.get(), lock.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) return false;
  const Fd real(openat(parent.get(), name_of(file).c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const auto size = static_cast<off_t>(text.size());
  const auto write_at = [&](std::string_view part, size_t at) {
    return pwrite(real.get(), part.data(), part.size(), static_cast<off_t>(at)) == static_cast<ssize_t>(part.size());
  };
  // It is valid at every step: blank lines claim the space, one write changes the content, and the rest is cut off.
  text.resize(std::max(text.size(), expected.size()), '\n');
  const bool done = real && read_all(real.get(), kMaxDocument) == expected &&
                    write_at(std::string(text.size() - expected.size(), '\n'), expected.size()) && write_at(text, 0) &&
                    ftruncate(real.get(), size) == 0;
  unlinkat(parent.get(), lock.c_str(), 0);
  return done;
}

}  // namespace

bool takes_harmless_changes(const Policy& policy, const std::string& file) {
  const Walk parent = Walk::to(policy, parent_of(file));
  const Walk walk = parent.into(name_of(file), FileType::File);
  return parent.view() == View::Writable && walk.view() == View::ReadOnly && walk.rights().write->vetted;
}

std::string GitConfigMirror::path_of(const Copy& copy) const { return temp_ + "/tmp" + kPlace + copy.name; }

std::string GitConfigMirror::link_for(const std::string& file) {
  const std::string name = fmt::format("{:016x}", name_hash(file));
  std::string link = fmt::format("{}/git-config-{}", temp_, name);
  if (copies_.contains(file)) return link;
  const auto text = read_untrusted(file, kMaxDocument);
  if (!text || !parse_git_config(*text)) return "";
  const Copy copy{name, *text};
  try {
    put_file(link, S_IFLNK, [&](const Sink& sink) { sink("/tmp" + (kPlace + name)); });
    put_file(path_of(copy), S_IFREG | 0644, [&](const Sink& sink) { sink(*text); });
  } catch (const Error&) {
    return "";
  }
  copies_[file] = copy;
  return link;
}

std::vector<GitConfigMirror::Refusal> GitConfigMirror::sync(const Policy& policy) {
  std::vector<Refusal> refusals;
  for (auto each = copies_.begin(); each != copies_.end();) {
    try {
      sync(policy, each->first, each->second, refusals);
      ++each;
    } catch (const Error&) {
      // The next call gets a new copy, or the real file read-only.
      each = copies_.erase(each);
    }
  }
  return refusals;
}

void GitConfigMirror::sync(const Policy& policy, const std::string& file, Copy& copy, std::vector<Refusal>& refusals) {
  const std::string real_stamp = file_stamp(file);
  const std::string own_stamp = file_stamp(path_of(copy));
  if (real_stamp == copy.real_stamp && own_stamp == copy.own_stamp) return;
  const auto real = read_untrusted(file, kMaxDocument);
  if (!real || !takes_harmless_changes(policy, file)) fail("it needs no copy any more");
  const auto own = read_untrusted(path_of(copy), kMaxDocument);
  std::string merged = *real;
  if (own && parse_git_config(*own) != parse_git_config(copy.agreed)) {
    const Strings refused = refused_git_settings(copy.agreed, *own, file);
    merged = refused.empty() && *real == copy.agreed ? *own : merge_git_config(copy.agreed, *own, *real, file);
    // Whatever went wrong in the merge, this is what counts.
    if (!refused_git_settings(*real, merged, file).empty()) merged = *real;
    if (merged != *real && !overwrite(file, *real, merged)) return;
    if (!refused.empty()) refusals.push_back({file, refused, quarantine_text(quarantine_, file, *own)});
  }
  const bool rewritten = own != merged;
  if (rewritten) put_file(path_of(copy), S_IFREG | 0644, [&](const Sink& sink) { sink(merged); });
  copy.agreed = merged;
  // After a write the stamps are stale, which costs one more look.
  copy.real_stamp = real_stamp;
  copy.own_stamp = own_stamp;
}

}  // namespace cordon
