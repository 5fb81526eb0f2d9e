#include "supervisor/temp.hpp"

#include <sys/stat.h>

#include "os/error.hpp"
#include "os/file.hpp"

namespace cordon {
namespace {

/// It is the oldest file and is never read, so a cleaner that goes by age takes it first.
constexpr const char* kWitness = "/whole";

bool is_ours(const std::string& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
         (info.st_mode & 077) == 0;
}

/// Returns whether it had been cleaned.
bool furnish_temp(const std::string& temp) {
  for (const char* name : {"/tmp", "/var-tmp", "/bin"}) make_directories(temp + name);
  if (exists(temp + kWitness)) return false;
  replace_file(temp + kWitness, "");
  return true;
}

}  // namespace

std::string prepare_temp(const std::string& known) {
  std::string temp = !known.empty() && is_ours(known) ? known : make_unique_directory("/tmp/cordon-");
  furnish_temp(temp);
  return temp;
}

bool restore_temp(const std::string& temp) {
  if (!is_ours(temp) && (mkdir(temp.c_str(), 0700) != 0 || !is_ours(temp)))
    fail("the session's temp directory {} was removed, and something else has taken its place; restart the agent",
         temp);
  return furnish_temp(temp);
}

}  // namespace cordon
