#include "git/index.hpp"

#include <algorithm>
#include <tuple>

#include "git/bytes.hpp"
#include "git/digest.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxIndex = size_t{256} << 20;
constexpr unsigned kAssumeUnchanged = 0x8000;
constexpr unsigned kHasExtendedFlags = 0x4000;
constexpr unsigned kNameLengthBits = 0xfff;
constexpr size_t kModeField = 6;

struct IndexFile {
  GitIndex entries;
  std::string_view link;  ///< The extension that makes it a split one.
};

IndexEntry parse_index_entry(GitBytes& bytes, uint64_t version, size_t id_size, const std::string& previous) {
  const size_t size_before = bytes.rest().size();
  IndexEntry entry;
  for (uint32_t& field : entry.seen) field = static_cast<uint32_t>(bytes.number(4));
  entry.mode = entry.seen[kModeField];
  entry.blob = bytes.take(id_size);
  const auto flags = static_cast<unsigned>(bytes.number(2));
  entry.stage = flags >> 12 & 3;
  entry.flags = flags & kAssumeUnchanged;
  if ((flags & kHasExtendedFlags) != 0) entry.flags |= static_cast<unsigned>(bytes.number(2) << 16);
  if (version == 4)
    entry.path = previous.substr(0, previous.size() - std::min<uint64_t>(bytes.varint(), previous.size()));
  entry.path += bytes.take(bytes.rest().find('\0'));
  bytes.take(version == 4 ? 1 : 8 - (size_before - bytes.rest().size()) % 8);
  if (std::min<size_t>(entry.path.size(), kNameLengthBits) != (flags & kNameLengthBits)) fail("a wrong length");
  return entry;
}

IndexFile parse_index_file(std::string_view content, size_t id_size) {
  GitBytes bytes(content);
  const bool signed_right = bytes.take(4) == "DIRC";
  const uint64_t version = bytes.number(4);
  if (!signed_right || version < 2 || version > 4) fail("an unknown version");
  const uint64_t count = bytes.number(4);
  IndexFile file;
  file.entries.reserve(std::min<size_t>(count, content.size() / 64));
  const std::string none;
  // With shared beginnings, a small file could otherwise stand for very many long names.
  for (size_t names = 0; file.entries.size() < count; names += file.entries.back().path.size()) {
    if (names > kMaxIndex) fail("too many names");
    file.entries.push_back(parse_index_entry(bytes, version, id_size, names == 0 ? none : file.entries.back().path));
  }
  while (bytes.rest().size() != id_size) {
    const std::string_view name = bytes.take(4);
    const std::string_view data = bytes.take(bytes.number(4));
    if (name == "link") file.link = data;
    // Only those that start with a capital may be passed over.
    if (std::isupper(static_cast<unsigned char>(name[0])) == 0 && name != "link" && name != "sdir")
      fail("an unknown extension");
  }
  return file;
}

/// Words of 64 bits: each marker gives a run of equal words, and how many literal ones follow.
std::vector<bool> parse_ewah_bitmap(GitBytes& bytes, size_t size) {
  std::vector<bool> bits;
  if (!bytes.rest().empty()) {
    bytes.take(4);
    GitBytes words(bytes.take(8 * bytes.number(4)));
    bytes.take(4);
    while (!words.rest().empty() && bits.size() < size) {
      const uint64_t marker = words.number(8);
      bits.resize(std::min<uint64_t>(size, bits.size() + 64 * (marker >> 1 & 0xffffffff)), (marker & 1) != 0);
      for (uint64_t literal = marker >> 33; literal > 0; --literal) {
        const uint64_t word = words.number(8);
        for (int bit = 0; bit < 64; ++bit) bits.push_back((word >> bit & 1) != 0);
      }
    }
  }
  bits.resize(size);
  return bits;
}

/// The first entries of `own` replace shared ones, and have no names. The rest are additions.
GitIndex join_split_index(GitIndex own, GitIndex shared, GitBytes bitmaps) {
  const std::vector<bool> deleted = parse_ewah_bitmap(bitmaps, shared.size());
  const std::vector<bool> replaced = parse_ewah_bitmap(bitmaps, shared.size());
  GitIndex all;
  auto next = own.begin();
  for (size_t i = 0; i < shared.size(); ++i) {
    if (replaced[i] && next == own.end()) fail("too few entries");
    if (replaced[i]) {
      next->path = std::move(shared[i].path);
      shared[i] = std::move(*next++);
    }
    if (!deleted[i]) all.push_back(std::move(shared[i]));
  }
  all.insert(all.begin(), next, own.end());
  const auto key = [](const IndexEntry& entry) { return std::tie(entry.path, entry.stage); };
  std::stable_sort(all.begin(), all.end(), [&](const auto& a, const auto& b) { return key(a) < key(b); });
  all.erase(std::unique(all.begin(), all.end(), [&](const auto& a, const auto& b) { return key(a) == key(b); }),
            all.end());
  return all;
}

}  // namespace

bool IndexEntry::describes(const struct stat& info) const {
  constexpr int64_t kSecond = 1'000'000'000;
  const auto low = [](auto value) { return static_cast<uint32_t>(value); };
  const int64_t changed = change_time_ns(info);
  const timespec modified = times_of(info)[1];
  return std::array{seen[0], seen[1], seen[2], seen[3], seen[5], seen[9]} ==
         std::array{low(changed / kSecond), low(changed % kSecond), low(modified.tv_sec),
                    low(modified.tv_nsec),  low(info.st_ino),       low(info.st_size)};
}

std::optional<GitIndex> parse_git_index(std::string_view content,
                                        const std::function<std::string(const std::string&)>& read_beside) {
  // The file does not say which kind of id it has, but only one of them makes its lengths add up.
  for (const size_t id_size : {kSha1Size, kSha256Size}) {
    try {
      IndexFile file = parse_index_file(content, id_size);
      if (file.link.find_first_not_of('\0') >= id_size) return std::move(file.entries);
      GitBytes link(file.link);
      const std::string shared = read_beside("sharedindex." + git_hex_id(link.take(id_size)));
      return join_split_index(std::move(file.entries), parse_index_file(shared, id_size).entries, link);
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

std::optional<GitIndex> read_git_index(const std::string& file) {
  const auto read = [&](const std::string& name) {
    return read_untrusted(join_path(parent_of(file), name), kMaxIndex).value_or("");
  };
  return parse_git_index(read(name_of(file)), read);
}

std::string format_git_index(const GitIndex& index, size_t id_size) {
  const auto is_extended = [](const IndexEntry& entry) { return entry.flags >> 16 != 0; };
  std::string bytes = "DIRC";
  append_git_number(bytes, std::any_of(index.begin(), index.end(), is_extended) ? 3 : 2, 4);
  append_git_number(bytes, index.size(), 4);
  for (const IndexEntry& entry : index) {
    const size_t start = bytes.size();
    for (const uint32_t field : entry.seen) append_git_number(bytes, field, 4);
    bytes += entry.blob;
    append_git_number(bytes,
                      (entry.flags & kAssumeUnchanged) | (is_extended(entry) ? kHasExtendedFlags : 0) |
                          entry.stage << 12 | std::min<size_t>(entry.path.size(), kNameLengthBits),
                      2);
    if (is_extended(entry)) append_git_number(bytes, entry.flags >> 16, 2);
    bytes += entry.path;
    bytes.append(8 - (bytes.size() - start) % 8, '\0');
  }
  if (std::any_of(index.begin(), index.end(), [](const IndexEntry& entry) { return S_ISDIR(entry.mode); }))
    bytes.append("sdir").append(4, '\0');
  return bytes + Digest(id_size).add(bytes).finish();
}

}  // namespace cordon
