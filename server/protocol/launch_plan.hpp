#pragma once

// All that a call does to confine itself. The supervisor makes it, the call carries it out, and `policy show` prints
// it.

#include <cstdint>
#include <set>
#include <string>
#include <variant>

#include "os/fd.hpp"
#include "os/reflect.hpp"

namespace cordon {

/// One operation on a call's view of the file system, which starts out as the machine's, read-only.
struct MountStep {
  enum class Kind {
    Pin,       ///< The name cannot be renamed or removed.
    Writable,  ///< It shows `source`, writable.
    ReadOnly,  ///< It shows `source`, read-only.
    Overlay,   ///< It shows the same files read-only, but no socket among them can be connected to.
    Hide,      ///< It shows an empty directory or an unreadable file.
    Skeleton,  ///< Like Hide, with room for the mount points of later steps.
    Symlink,   ///< It is a symlink to `source`.
  };
  Kind kind = Kind::Hide;
  std::string path;
  std::string source = {};
  bool directory = true;
  bool create = false;  ///< The mount point has to be made first.
  CORDON_FIELDS(kind, path, source, directory, create)
};
CORDON_WORDS(MountStep::Kind, "pin", "writable", "read-only", "overlay", "hide", "hide", "symlink")

/// The names that a call's mounts keep from being renamed or removed.
using Pins = std::shared_ptr<const std::set<std::string>>;

/// What a running call is to see at a protected path, on top of the read-only real file.
struct OwnMount {
  enum class Shows { Real, Own, Nothing };
  std::string path;
  Shows shows = Shows::Real;
  std::string source = {};
  Strings unchanged = {};  ///< These files in an own directory show the real ones, whose inode numbers git remembers.
  CORDON_FIELDS(path, shows, source, unchanged)
};
CORDON_WORDS(OwnMount::Shows, "real", "own", "nothing")

enum class Reach { List, Read, Connect, Write };
CORDON_WORDS(Reach, "list", "read", "connect", "write")

/// What Landlock allows at and below a path. It has no way to take part of that back further down.
struct PathReach {
  std::string path;
  Reach reach = Reach::List;
  CORDON_FIELDS(path, reach)
};

struct LandlockRules {
  int abi = 0;         ///< With 0, Landlock is not applied.
  bool alone = false;  ///< With no namespaces around it, Landlock also limits reading, signals and abstract sockets.
  std::vector<PathReach> paths = {};
  uint16_t tcp_port = 0;    ///< If it is alone, only this port can be connected to.
  bool any_signal = false;  ///< If it is alone, processes outside can be signalled all the same.
  CORDON_FIELDS(abi, alone, paths, tcp_port, any_signal)
};

struct FilterOptions {
  /// Without them, the filter also has to close the network and System V IPC, and what Landlock is too old to close.
  bool namespaces = false;
  int landlock_abi = 0;
  bool tcp = false;  ///< Without namespaces, IPv4 TCP is left to Landlock, which holds it to the gateway's port.
  bool profiling = false;
  bool nested_sandboxes = false;
  CORDON_FIELDS(namespaces, landlock_abi, tcp, profiling, nested_sandboxes)
  auto operator<=>(const FilterOptions&) const = default;
};

struct SystemCallFilter {
  FilterOptions options;
  std::string program = {};  ///< The BPF that seccomp_filter() makes of the options.
  std::string traps = {};    ///< The BPF that stops writes for the listener. It is empty if there can be none.
  CORDON_FIELDS(options, program, traps)
};

struct NamespacePlan {
  Strings layer_views;  ///< Where the session's layers are mounted. A call refreshes each before it takes it.
  std::vector<MountStep> mounts;
  LandlockRules landlock;
  SystemCallFilter filter;
  bool host_processes = false;   ///< The call stays in the machine's pid namespace.
  SharedFd init = {};            ///< A pidfd of the process whose namespaces the call joins.
  SharedFd session_mounts = {};  ///< The mount namespace that the call starts from.
  SharedFd kept_mounts = {};     ///< If set, it has the mounts already, and the call only joins it.
  SharedFd terminals = {};       ///< The session's /dev/pts.
  CORDON_FIELDS(layer_views, mounts, landlock, filter, host_processes, init, session_mounts, kept_mounts, terminals)
};

struct LandlockPlan {
  LandlockRules landlock;
  SystemCallFilter filter;
  uint64_t tag = 0;  ///< The limit on file locks by which the supervisor knows the call's processes.
  CORDON_FIELDS(landlock, filter, tag)
};

struct SeatbeltPlan {
  /// The text opens single ports of the machine's loopback. The call itself adds the rest, by what listens as it
  /// starts.
  struct Loopback {
    enum class Others { Closed, IfUnused, Open };
    Others others = Others::Closed;
    std::vector<uint16_t> open = {};
    std::vector<uint16_t> closed = {};
    uint16_t gateway = 0;
    CORDON_FIELDS(others, open, closed, gateway)
  };

  std::string text;  ///< It holds no path and no pattern, only (param "NAME").
  /// The call adds one more, TERMINAL: its pseudo-terminal, or /dev/null.
  std::vector<std::pair<std::string, std::string>> parameters;
  Loopback loopback = {};
  CORDON_FIELDS(text, parameters, loopback)
};
CORDON_WORDS(SeatbeltPlan::Loopback::Others, "closed", "if unused", "open")

using LaunchPlan = std::variant<NamespacePlan, LandlockPlan, SeatbeltPlan>;

}  // namespace cordon
