#include "workspace/review/clone_manifest.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

// The file has records that each end in a NUL: two numbers and a name, with blanks between them. Later ones count. One
// without a name has the time.

namespace cordon {
namespace {

constexpr Version kFileBit = Version{1} << 63;

std::string record_of(const std::string& name, CloneManifest::Entry entry) {
  return fmt::format("{} {} {}{}", entry.copy, entry.source, name, '\0');
}

}  // namespace

Version version_of(std::string_view description) { return name_hash(description) | kFileBit; }

Version version_of(const struct stat& info) {
  if (S_ISDIR(info.st_mode)) return info.st_mode & (S_IFMT | 0777);
  if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode)) return kNoVersion;
  const timespec modified = times_of(info)[1];
  return version_of(fmt::format("{} {} {} {} {} {}", info.st_ino, info.st_mode, info.st_size, change_time_ns(info),
                                modified.tv_sec, modified.tv_nsec));
}

bool is_directory_version(Version version) { return version != kNoVersion && (version & kFileBit) == 0; }

CloneManifest::CloneManifest(std::string file) : file_(std::move(file)) {
  const std::string text = read_file(file_, SIZE_MAX - 1).value_or("");
  for (size_t start = 0, end = 0; (end = text.find('\0', start)) != kNone; start = end + 1) {
    char* rest = nullptr;
    const Version copy = std::strtoull(text.c_str() + start, &rest, 10);
    const Version source = std::strtoull(rest, &rest, 10);
    const std::string name = *rest == ' ' ? rest + 1 : "";
    if (name.empty()) {
      complete_as_of_ = static_cast<int64_t>(copy);
    } else {
      enter(name, {copy, source});
    }
  }
  // Its last record may be cut short.
  if (!text.empty()) save(complete_as_of_);
}

CloneManifest::Entry CloneManifest::at(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? Entry{} : found->second;
}

Strings CloneManifest::names_in(const std::string& directory) const {
  Strings names;
  const std::string prefix = directory + "/";
  for (auto at = entries_.upper_bound(prefix); at != entries_.end() && at->first.starts_with(prefix);) {
    const size_t slash = at->first.find('/', prefix.size());
    if (slash == kNone) names.push_back(at->first.substr(prefix.size()));
    // "0" is the character after "/".
    at = slash == kNone ? std::next(at) : entries_.lower_bound(at->first.substr(0, slash) + "0");
  }
  return names;
}

void CloneManifest::enter(const std::string& name, Entry entry) {
  if (!is_directory_version(entry.copy)) erase_below(entries_, name);
  entries_[name] = entry;
  if (entry.copy == kNoVersion && entry.source == kNoVersion) entries_.erase(name);
}

void CloneManifest::set(const std::string& name, Entry entry) {
  enter(name, entry);
  if (records_ == 0) return;
  append_file(file_, record_of(name, entry));
  ++records_;
}

void CloneManifest::save(int64_t complete_as_of) {
  constexpr size_t kSlack = 1000;
  complete_as_of_ = complete_as_of;
  const std::string time = record_of("", {static_cast<Version>(complete_as_of), kNoVersion});
  if (records_ != 0 && records_ < 2 * entries_.size() + kSlack) {
    append_file(file_, time);
    ++records_;
    return;
  }
  std::string text;
  for (const auto& [name, entry] : entries_) text += record_of(name, entry);
  replace_file(file_, text + time);
  records_ = entries_.size() + 1;
}

}  // namespace cordon
