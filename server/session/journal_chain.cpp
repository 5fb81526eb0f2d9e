#include "session/journal_chain.hpp"

#include <fcntl.h>

#include <fstream>

#include "git/digest.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"

namespace cordon {
namespace {

constexpr std::string_view kSeqKey = R"(,"seq":)";
constexpr std::string_view kHashKey = R"(,"chain":")";
constexpr size_t kHashDigits = 2 * kSha256Size;
/// The two keys, their values, and the end of the line.
constexpr off_t kLongestSeal = 128;

struct Seal {
  uint64_t seq = 0;
  std::string hash = {};
  size_t covered = 0;  ///< How much of the line the hash is about.
};

/// It holds the end of the latest entry. Nothing else could tell that entries are missing at the journal's end.
std::string head_file(const SessionDir& session) { return session.file("journal.head"); }

Seal seal_of(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  const size_t seq = text.rfind(kSeqKey);
  const size_t hash = text.rfind(kHashKey);
  if (seq == kNone || hash == kNone || hash < seq || !text.ends_with("\"}") ||
      text.size() != hash + kHashKey.size() + kHashDigits + 2)
    return {};
  const int64_t number = parse_number(text.substr(seq + kSeqKey.size(), hash - seq - kSeqKey.size())).value_or(0);
  return {static_cast<uint64_t>(std::max<int64_t>(number, 0)),
          std::string(text.substr(hash + kHashKey.size(), kHashDigits)), hash};
}

std::string chained_hash(const std::string& previous, std::string_view covered) {
  return git_hex_id(Digest(kSha256Size).add(previous).add(covered).finish());
}

std::string end_of(const Fd& file) {
  lseek(file.get(), std::max<off_t>(lseek(file.get(), 0, SEEK_END) - kLongestSeal, 0), SEEK_SET);
  return read_all(file.get());
}

/// For an entry that is not the one which was due. `rest` are the lines after it.
std::string describe_jump(uint64_t due, uint64_t found, std::istream& rest) {
  if (found < due) return fmt::format("entry {} stands where entry {} belongs: it was repeated or moved", found, due);
  for (std::string line; std::getline(rest, line);) {
    if (seal_of(line).seq == due)
      return fmt::format("entry {} stands before entry {}: they were reordered", found, due);
  }
  return found == due + 1 ? fmt::format("entry {} is missing", due)
                          : fmt::format("entries {} to {} are missing", due, found - 1);
}

std::string problem_at_end(const ChainReport& report, const std::optional<std::string>& head) {
  const uint64_t written = seal_of(head.value_or("")).seq;
  if (written > report.entries)
    return fmt::format("the journal ends after entry {}, and {} were written", report.entries, written);
  if (written == report.entries && written > 0 && seal_of(*head).hash != report.hash)
    return "the journal was rewritten: its last entry is not the one that was written";
  return written == 0 && report.entries > 0 ? "journal.head is gone or damaged, so entries may be missing at the end"
                                            : "";
}

}  // namespace

void append_chained(const SessionDir& session, std::string entry) {
  const Fd lock = lock_file(head_file(session));
  const Fd file(open(session.journal_file().c_str(), O_RDONLY | O_CLOEXEC));
  const std::string end = file ? end_of(file) : "";
  // A power cut can leave half a line.
  const std::string mending = end.empty() || end.ends_with('\n') ? "" : "\n";
  // After a crash the head is one behind. If the journal has been cut, the next entry shows the gap.
  Seal last = seal_of(read_file(head_file(session)).value_or(""));
  if (Seal in_file = seal_of(end); in_file.seq > last.seq) last = std::move(in_file);
  if (last.seq == 0) {
    lseek(file.get(), 0, SEEK_SET);
    last.hash = chained_hash(session.id(), (file ? read_all(file.get()) : "") + mending);
  }
  entry.pop_back();
  const size_t fields = entry.size();
  entry += fmt::format("{}{}", kSeqKey, last.seq + 1);
  entry += fmt::format("{}{}\"}}\n", kHashKey, chained_hash(last.hash, entry));
  append_file(session.journal_file(), mending + entry);
  write_all(lock.get(), std::string_view(entry).substr(fields));
}

ChainReport verify_chain(const SessionDir& session) {
  // Entries may be added meanwhile, but each is whole while the lock is free.
  std::optional<std::string> head;
  off_t size = 0;
  {
    const Fd lock = exists(head_file(session)) ? lock_file(head_file(session)) : Fd();
    head = read_file(head_file(session));
    size = examine(session.journal_file()).st_size;
  }
  std::ifstream journal(session.journal_file());
  if (!journal && size > 0) fail_errno("cannot read {}", session.journal_file());
  ChainReport report;
  Digest before(kSha256Size);
  before.add(session.id());
  uint64_t number = 0;
  for (std::string line; size > 0 && report.problem.empty() && std::getline(journal, line);) {
    size -= static_cast<off_t>(line.size() + 1);
    ++number;
    const Seal seal = seal_of(line);
    if (seal.seq == 0 && report.entries == 0) {
      before.add(line).add("\n");
      ++report.older;
    } else if (seal.seq == 0) {
      report.problem = fmt::format("line {} has no hash: it was added or damaged", number);
    } else if (seal.seq != report.entries + 1) {
      report.problem = fmt::format("at line {}, {}", number, describe_jump(report.entries + 1, seal.seq, journal));
    } else if (chained_hash(report.entries == 0 ? git_hex_id(before.finish()) : report.hash,
                            line.substr(0, seal.covered)) != seal.hash) {
      report.problem =
          fmt::format("line {}{} was changed", number, report.entries == 0 && number > 1 ? ", or one before it," : "");
    } else {
      report.entries = seal.seq;
      report.hash = seal.hash;
    }
  }
  if (report.problem.empty()) report.problem = problem_at_end(report, head);
  return report;
}

}  // namespace cordon
