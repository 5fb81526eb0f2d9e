#include "workspace/review/shown.hpp"

#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"

namespace cordon {
namespace {

/// Of git's own records, only a reference says which commits land.
bool is_compared(const Change& change) {
  return !change.mark.empty() && !S_ISDIR(change.new_mode) && change.new_mode != 0 &&
         (change.group != Change::Group::Git || name_of(change.path) != "index");
}

}  // namespace

Digest digest_for(const Change& change) { return Digest::of_object("mode", change.new_mode); }

// A path need not be UTF-8, so the file has lines of a digest and a path in hexadecimal.
ShownChanges::ShownChanges(const SessionDir& session) : file_(session.file("shown")) {
  for (const auto& line : split(read_file(file_, 256 * kMaxDocument).value_or(""), '\n'))
    digests_[git_raw_id(line.substr(line.find(' ') + 1))] = line.substr(0, line.find(' '));
}

std::string ShownChanges::digest_of(const Change& change) {
  Digest digest = digest_for(change);
  if (const auto& content = change.merged ? change.merged : change.vetted)
    return git_hex_id(digest.add(*content).finish());
  const OpenDirectory above(parent_of(change.source), 0500);
  if (const Fd file = open_regular(above.get(), name_of(change.source)))
    pour(file.get(), [&](std::string_view bytes) { digest.add(bytes); });
  return git_hex_id(digest.add(link_target(above.get(), name_of(change.source))).finish());
}

void ShownChanges::note(const Change& change, const std::function<void()>& show) {
  if (!is_compared(change)) return show();
  const std::string stamp = S_ISLNK(change.new_mode) ? "" : file_stamp(change.source);
  const std::string digest = digest_of(change);
  show();
  const bool stood_still = S_ISLNK(change.new_mode) ? digest_of(change) == digest : file_stamp(change.source) == stamp;
  digests_[change.path] = stood_still ? digest : "-";
}

void ShownChanges::store(const Pending& pending) {
  std::string text;
  for (const Change& change : pending.changes()) {
    if (const auto found = digests_.find(change.path); found != digests_.end() && change.group != Change::Group::Same)
      text += found->second + " " + git_hex_id(change.path) + "\n";
  }
  if (!text.empty() || exists(file_)) replace_file(file_, text);
}

std::optional<std::string> ShownChanges::expected_of(const Change& change) const {
  if (!is_compared(change)) return {};
  if (const auto found = digests_.find(change.path); found != digests_.end()) return found->second;
  // It has come since, beside files that the human has read.
  const auto beside = digests_.lower_bound(change.marked_at + "/");
  return beside != digests_.end() && within(beside->first, change.marked_at) ? std::optional<std::string>("-")
                                                                             : std::nullopt;
}

}  // namespace cordon
