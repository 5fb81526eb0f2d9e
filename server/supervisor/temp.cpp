#include "supervisor/temp.hpp"

#include <sys/stat.h>

#include "os/file.hpp"

namespace cordon {

std::string prepare_temp(const std::string& known) {
  struct stat info {};
  const bool ours = !known.empty() && lstat(known.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
                    info.st_uid == geteuid() && (info.st_mode & 077) == 0;
  std::string temp = ours ? known : make_unique_directory("/tmp/cordon-");
  for (const char* name : {"/tmp", "/var-tmp", "/bin"}) make_directories(temp + name);
  return temp;
}

}  // namespace cordon
