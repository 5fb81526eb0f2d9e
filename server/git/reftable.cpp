#include "git/reftable.hpp"

#include <zlib.h>

#include <algorithm>
#include <set>

#include "git/bytes.hpp"
#include "git/digest.hpp"

namespace cordon {
namespace {

constexpr std::string_view kSymbolic = "ref: ";
constexpr size_t kLargestBlock = 0xffffff;
constexpr size_t kFooterFields = 5 * 8 + 4;
enum RefRecord { kRefDeleted, kRefId, kRefPeeled, kRefSymbolic };

struct TableHeader {
  explicit TableHeader(std::string_view table) {
    GitBytes bytes(table);
    const bool signed_right = bytes.take(4) == "REFT";
    const uint64_t version = bytes.number(1);
    if (!signed_right || (version != 1 && version != 2)) fail("a reftable has an unknown version");
    bytes.take(3 + 8);
    last_update = bytes.number(8);
    if (version == 2 && bytes.take(4) == "s256") id_size = kSha256Size;
    size = table.size() - bytes.rest().size();
  }
  size_t size = 0;
  size_t id_size = kSha1Size;
  uint64_t last_update = 0;
};

std::string_view take_text(GitBytes& bytes) { return bytes.take(bytes.varint()); }

void append_text(std::string& bytes, std::string_view text) {
  append_git_varint(bytes, text.size());
  bytes += text;
}

class StackReader {
 public:
  void read(std::string_view table) {
    const TableHeader header(table);
    id_size_ = header.id_size;
    const size_t end = table.size() - std::min(table.size(), header.size + kFooterFields);
    // The first block's length counts the header too. A block may be followed by zeros.
    for (size_t start = 0, at = header.size; at < end; start = at = table.find_first_not_of('\0', at)) {
      GitBytes bytes(table.substr(at, end - at));
      const char type = bytes.take(1)[0];
      const uint64_t length = bytes.number(3);
      at += 4;
      if (length < at - start) fail("a reftable is damaged");
      uLongf size = length - (at - start);
      uLong stored = size;
      if (type == 'g') {
        std::string block(size, '\0');
        stored = bytes.rest().size();
        if (uncompress2(reinterpret_cast<Bytef*>(block.data()), &size,
                        reinterpret_cast<const Bytef*>(bytes.rest().data()), &stored) != Z_OK)
          fail("a reftable is damaged");
        read_block(block, type);
      }
      if (type == 'r') read_block(bytes.take(size), type);
      at += stored;
    }
  }

  GitRefs finish() {
    // The keys put each reference's latest line first.
    for (auto line = logs_.rbegin(); line != logs_.rend(); ++line)
      refs_[line->first.substr(0, line->first.find('\0'))].log.push_back(line->second);
    return std::move(refs_);
  }

 private:
  void read_block(std::string_view block, char type) {
    const size_t restarts = 2 + 3 * GitBytes(block.substr(std::max<size_t>(block.size(), 2) - 2)).number(2);
    GitBytes bytes(GitBytes(block).take(block.size() - restarts));
    for (std::string key; !bytes.rest().empty();) {
      key.resize(std::min<uint64_t>(bytes.varint(), key.size()));
      const uint64_t length_and_kind = bytes.varint();
      key += bytes.take(length_and_kind >> 3);
      type == 'r' ? read_ref(bytes, key, length_and_kind & 7) : read_log(bytes, key, length_and_kind & 7);
    }
  }

  std::string take_id(GitBytes& bytes) const { return git_hex_id(bytes.take(id_size_)); }

  void read_ref(GitBytes& bytes, const std::string& name, uint64_t kind) {
    bytes.varint();
    if (kind == kRefDeleted) return void(refs_.erase(name));
    GitRef& ref = refs_[name];
    ref.value = kind == kRefSymbolic ? std::string(kSymbolic).append(take_text(bytes)) : take_id(bytes);
    ref.peeled = kind == kRefPeeled ? take_id(bytes) : "";
  }

  void read_log(GitBytes& bytes, const std::string& key, uint64_t kind) {
    if (kind == 0) return void(logs_.erase(key));
    const std::string from = take_id(bytes);
    const std::string to = take_id(bytes);
    const std::string_view name = take_text(bytes);
    const std::string_view address = take_text(bytes);
    const uint64_t time = bytes.varint();
    const auto zone = static_cast<int16_t>(bytes.number(2));
    logs_[key] = fmt::format("{} {} {} <{}> {} {:+05}\t{}", from, to, name, address, time, zone, take_text(bytes));
  }

  size_t id_size_ = kSha1Size;
  GitRefs refs_;
  std::map<std::string, std::string> logs_;
};

void append_key(std::string& block, const std::string& key, unsigned kind) {
  append_git_varint(block, 0);
  append_git_varint(block, key.size() << 3 | kind);
  block += key;
}

void append_ref(std::string& block, const std::string& name, const GitRef& ref) {
  const bool symbolic = ref.value.starts_with(kSymbolic);
  append_key(block, name, symbolic ? kRefSymbolic : (ref.peeled.empty() ? kRefId : kRefPeeled));
  append_git_varint(block, 0);
  if (symbolic) return append_text(block, ref.value.substr(kSymbolic.size()));
  block += git_raw_id(ref.value) + git_raw_id(ref.peeled);
}

void append_log(std::string& block, std::string key, uint64_t update, std::string_view line) {
  const auto until = [&line](std::string_view end) {
    const std::string_view part = line.substr(0, line.find(end));
    line.remove_prefix(std::min(line.size(), part.size() + end.size()));
    return part;
  };
  append_git_number(key += '\0', ~update, 8);
  append_key(block, key, 1);
  for (int id = 0; id < 2; ++id) block += git_raw_id(until(" "));
  append_text(block, until(" <"));
  append_text(block, until("> "));
  append_git_varint(block, parse_number(until(" ")).value_or(0));
  append_git_number(block, std::strtol(std::string(until("\t")).c_str(), nullptr, 10), 2);
  append_text(block, line);
}

/// `before` is how much of the block's length lies ahead of it in the file.
std::string make_block(char type, std::string records, size_t before) {
  // It has one restart point, at its first record.
  append_git_number(records, before + 4, 3);
  append_git_number(records, 1, 2);
  if (before + 4 + records.size() > kLargestBlock) fail("the repository has too many references for one reftable");
  std::string block(1, type);
  append_git_number(block, before + 4 + records.size(), 3);
  if (type != 'g') return block + records;
  uLongf size = compressBound(records.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(records.data()),
               records.size()) != Z_OK)
    fail("cannot compress a reftable");
  return block + packed.substr(0, size);
}

Strings tables_in(const GitFiles& files, const std::string& prefix = "") {
  Strings tables;
  const auto list = files.find(prefix + kReftableList);
  if (list == files.end()) fail("the list of reftables is missing");
  // A name that is listed twice would multiply the work.
  const Strings names = split(list->second, '\n');
  if (std::set(names.begin(), names.end()).size() != names.size()) fail("the list of reftables is damaged");
  for (const auto& name : names) {
    const auto table = files.find(prefix + "reftable/" + name);
    if (table == files.end()) fail("a reftable is missing");
    tables.push_back(table->second);
  }
  return tables;
}

std::string newest_table(const GitFiles& files) {
  const Strings tables = tables_in(files);
  if (tables.empty()) fail("a reftable is missing");
  return tables.back();
}

/// The name and the content of a table in the format of `newest`.
std::pair<std::string, std::string> make_table(const std::string& newest, uint64_t first_update, uint64_t last_update,
                                               const std::string& refs, const std::string& logs) {
  // A block size of 0 means that no block is padded.
  std::string header = newest.substr(0, 5).append(3, '\0');
  append_git_number(header, first_update, 8);
  append_git_number(header, last_update, 8);
  header += newest.substr(header.size(), TableHeader(newest).size - header.size());
  std::string table = header + (refs.empty() ? "" : make_block('r', refs, header.size()));
  const size_t logs_at = refs.empty() ? 0 : table.size();
  if (!logs.empty()) table += make_block('g', logs, table.size() - logs_at);

  std::string footer = header;
  for (const size_t position : {size_t{0}, size_t{0}, size_t{0}, logs.empty() ? 0 : logs_at, size_t{0}})
    append_git_number(footer, position, 8);
  append_git_number(footer, crc32(0, reinterpret_cast<const Bytef*>(footer.data()), static_cast<uInt>(footer.size())),
                    4);
  table += footer;
  return {fmt::format("0x{:012x}-0x{:012x}-{:.8}.ref", first_update, last_update, git_hex_id(git_blob_id(table))),
          table};
}

}  // namespace

GitRefs parse_reftables(const GitFiles& files, const std::string& prefix) {
  StackReader reader;
  for (const auto& table : tables_in(files, prefix)) reader.read(table);
  return reader.finish();
}

GitFiles store_in_reftable(const GitRefs& wanted, GitFiles files) {
  const std::string newest = newest_table(files);
  uint64_t last_update = TableHeader(newest).last_update + 1;
  std::string refs;
  std::string logs;
  for (const auto& [name, ref] : wanted) {
    if (!ref.value.empty()) append_ref(refs, name, ref);
    for (size_t line = ref.log.size(); line > 0; --line) append_log(logs, name, line, ref.log[line - 1]);
    last_update = std::max<uint64_t>(last_update, ref.log.size());
  }
  const auto [name, table] = make_table(newest, 1, last_update, refs, logs);
  files["reftable/" + name] = table;
  files[kReftableList] = name + "\n";
  return files;
}

GitFiles delete_in_reftable(const std::string& ref, const GitFiles& files) {
  const std::string newest = newest_table(files);
  const uint64_t update = TableHeader(newest).last_update + 1;
  std::string record;
  append_key(record, ref, kRefDeleted);
  append_git_varint(record, 0);
  const auto [name, table] = make_table(newest, update, update, record, "");
  return {{"reftable/" + name, table},
          {kReftableList, join(split(files.at(kReftableList), '\n'), "\n") + "\n" + name + "\n"}};
}

}  // namespace cordon
