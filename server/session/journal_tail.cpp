#include "session/journal_tail.hpp"

#include <fcntl.h>

#include "os/error.hpp"

namespace cordon {

JournalTail::JournalTail(const SessionDir& session, off_t start)
    : file_(check(open(session.journal_file().c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600), "cannot read {}",
                  session.journal_file())) {
  lseek(file_.get(), start, SEEK_SET);
}

void JournalTail::read_on(const std::function<void(const std::string&)>& take) {
  constexpr size_t kChunk = 1 << 16;
  for (std::string chunk; !(chunk = read_all(file_.get(), kChunk)).empty();) {
    partial_ += chunk;
    const size_t whole = partial_.rfind('\n') + 1;
    for (const auto& line : split(std::string_view(partial_).substr(0, whole), '\n')) take(line);
    partial_.erase(0, whole);
  }
}

}  // namespace cordon
