#include "sandbox/namespaces/linux/system_files.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "session/ssh_setup.hpp"

namespace cordon {

Variables write_own_system_files(const std::string& temp) {
  Variables names;
  const auto replace = [&](const std::string& file, const std::string& content) {
    const std::string name = fmt::format("system-{}-{}", names.size(), name_of(file));
    replace_file(join_path(temp, names[file] = name), content, 0644);
  };
  const auto content_of = [](const std::string& file) { return read_untrusted(resolve(file).path, 16 * kMaxDocument); };
  // Every other name goes to the gateway's resolver, which has to see it to know it again.
  utsname system{};
  uname(&system);
  replace("/etc/hosts", fmt::format("127.0.0.1 localhost {}\n::1 localhost ip6-localhost\n", system.nodename));
  replace("/etc/resolv.conf", "nameserver 127.0.0.1\n");

  // The socket of a directory service is out of reach, and git and ssh give up on a user without a name.
  const auto add_entry = [&](const std::string& file, const std::string& name, const std::string& rest) {
    const std::string known = content_of(file).value_or("");
    if (!contains("\n" + known, "\n" + name + ":")) replace(file, fmt::format("{}:x:{}\n{}", name, rest, known));
  };
  if (const passwd* user = getpwuid(geteuid())) {
    add_entry("/etc/passwd", user->pw_name,
              fmt::format("{}:{}:{}:{}:{}", user->pw_uid, user->pw_gid, user->pw_gecos, user->pw_dir, user->pw_shell));
  }
  if (const group* own = getgrgid(getegid())) add_entry("/etc/group", own->gr_name, fmt::format("{}:", own->gr_gid));

  // root's files seem to be nobody's here, and ssh gives up on an included file that is neither root's nor the user's.
  const Strings configs = geteuid() == 0 ? Strings{} : read_ssh_setup("/etc/ssh/ssh_config", "/").configs;
  for (size_t i = 1; i < configs.size(); ++i) {
    if (const auto content = content_of(configs[i])) replace(configs[i], *content);
  }
  return names;
}

}  // namespace cordon
