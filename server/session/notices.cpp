#include "session/notices.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "os/error.hpp"
#include "os/file.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxNotices = 20;
constexpr off_t kMaxNoticeBytes = 65'536;

std::string notice_file(const SessionDir& session, Audience audience) {
  return session.file(audience == Audience::Model ? "notices-model" : "notices-user");
}

}  // namespace

void leave_notice(const SessionDir& session, Audience audience, const std::string& text) {
  // Without an agent, nobody collects them.
  struct stat info {};
  if (stat(notice_file(session, audience).c_str(), &info) == 0 && info.st_size > kMaxNoticeBytes) return;
  try {
    append_file(notice_file(session, audience), text + "\n");
  } catch (const Error&) {
    // On a full disk the next call is refused with the cause.
  }
}

std::string take_notices(const SessionDir& session, Audience audience) {
  const Fd file(open(notice_file(session, audience).c_str(), O_RDWR | O_CLOEXEC));
  if (!file || flock(file.get(), LOCK_EX) != 0) return "";
  Strings lines = split(read_all(file.get(), kMaxDocument), '\n');
  if (lines.empty() || ftruncate(file.get(), 0) != 0) return "";
  // A job that keeps trying repeats itself. The last of equal lines stays, so that "allowed, revoked, allowed" ends
  // right.
  std::set<std::string> seen;
  std::reverse(lines.begin(), lines.end());
  std::erase_if(lines, [&](const std::string& line) { return !seen.insert(line).second; });
  std::reverse(lines.begin(), lines.end());
  if (lines.size() > kMaxNotices) {
    const size_t more = lines.size() - kMaxNotices;
    lines.resize(kMaxNotices);
    lines.push_back(fmt::format("... and {} more; /cordon:log lists them", more));
  }
  return join(lines, "\n");
}

}  // namespace cordon
