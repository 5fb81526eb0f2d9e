#pragma once

// What the session's own commands ask of the supervisor. A command writes its request into a file, and then that file's
// number into a FIFO. Anything in the sandbox can do the same, so no request can have more than the policy allows.

#include <variant>

#include "os/reflect.hpp"
#include "os/tcp_sockets.hpp"

namespace cordon {

/// Paths below the session's temp directory. Commands can write only below "tmp".
struct BrokerPaths {
  std::string temp;

  std::string commands() const { return temp + "/bin"; }
  std::string requests() const { return temp + "/tmp/.cordon-requests"; }
  std::string request(int64_t number) const { return temp + "/tmp/.cordon-request-" + std::to_string(number); }
  /// A FIFO that gets "y" or "n".
  std::string answer(int64_t number) const { return request(number) + ".answer"; }
  /// After ListJobs, it has a list of ListedJob.
  std::string jobs() const { return commands() + "/.jobs"; }
  /// The session's version of a repository's configuration, if that differs from the real one.
  std::string own_git_config(const std::string& real) const {
    return commands() + "/.git-config-" + std::to_string(name_hash(real));
  }
  /// Every git in the session includes it, and so gets the settings that have not landed.
  std::string own_git_settings() const { return commands() + "/.git-settings"; }
};

/// As for kill(2), a negative target is a process group.
struct SignalJobs {
  int64_t target = 0;
  int number = 0;
  CORDON_FIELDS(target, number)
};

struct ListJobs {
  bool with_sockets = false;
  CORDON_FIELDS(with_sockets)
};

/// git has made this change to a copy of the repository's configuration.
struct ChangeGitConfig {
  std::string file;
  std::string before;
  std::string after;
  CORDON_FIELDS(file, before, after)
};

using BrokerRequest = std::variant<SignalJobs, ListJobs, ChangeGitConfig>;

struct ListedJob {
  int pid = 0;
  int parent = 0;
  int group = 0;
  std::string program;
  std::string command;
  std::vector<TcpSocket> sockets;
  CORDON_FIELDS(pid, parent, group, program, command, sockets)
};

}  // namespace cordon
