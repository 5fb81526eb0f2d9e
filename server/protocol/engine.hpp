#pragma once

// What the supervisor says to the processes of a session's container engine. The keeper is Cordon's own, and trusted.
// Whoever uses the engine's API can take over all that runs below the keeper, so the runtime's requests count as
// hostile.

#include "protocol/control.hpp"

namespace cordon {

/// The ids that the engine has besides its root.
struct IdRange {
  uint32_t first = 0;
  uint32_t count = 0;
  CORDON_FIELDS(first, count)
};

/// The machine's programs and ids that an engine is made of.
struct EngineSetup {
  std::string podman;
  std::string runtime;
  std::string map_users = {};  ///< newuidmap and newgidmap. Root needs neither.
  std::string map_groups = {};
  IdRange users = {};
  IdRange groups = {};
  std::string why_one_id = {};  ///< It is set if the ranges are empty.
  CORDON_FIELDS(podman, runtime, map_users, map_groups, users, groups, why_one_id)
};

// The keeper's requests.

struct KeeperReady {
  SharedFd user_namespace;
  SharedFd ended;  ///< A pipe that closes when all of the engine has ended, and the user has the files that it made.
  CORDON_FIELDS(user_namespace, ended)
};

/// The first message, after the protocol's version.
struct StartEngine {
  using Reply = KeeperReady;
  EngineSetup setup;
  std::string store;
  SharedFd store_lock;
  SharedFd api;  ///< The listening socket for podman.
  std::string api_path;
  std::string certificates = {};
  std::string filter = {};
  CallLimits limits = {};
  CORDON_FIELDS(setup, store, store_lock, api, api_path, certificates, filter, limits)
};

/// One mount of a loan, which sandbox/lender.hpp explains. A part with no path starts a new loan.
struct LoanPart {
  using Reply = Done;
  enum class Kind {
    Plain,              ///< The tree is mounted as it is.
    Cover,              ///< Likewise, and the loan fails if it cannot be.
    Sealed,             ///< It is shown through a read-only overlay.
    WritableFile,       ///< It is mounted as it is.
    WritableDirectory,  ///< The directory `name` in it is shown through an overlay that writes straight to it.
    Stray,              ///< It belongs to no loan. The engine may have it open, so the user gets its files at the end.
  };
  Kind kind = Kind::Plain;
  std::string path;  ///< What follows the loan's own.
  SharedFd tree;
  std::string id;  ///< The device and inode of what is shown.
  std::string name = {};
  CORDON_FIELDS(kind, path, tree, id, name)
};
CORDON_WORDS(LoanPart::Kind, "plain", "cover", "sealed", "writable file", "writable directory", "stray")

/// Gives the engine the loan that has been put together.
struct AttachLoan {
  using Reply = std::string;     ///< Where the engine finds it.
  std::string system_path = {};  ///< Where it is to be, for the loans that come before LaunchEngine.
  CORDON_FIELDS(system_path)
};

struct LaunchEngine {
  using Reply = SharedFd;  ///< The listening socket at which the runtime's requests arrive.
};

/// Has the loans show the files as they are now.
struct RefreshLoans {
  using Reply = Done;
};

struct MakeEngineSocket {
  using Reply = SharedFd;
  int family = 0;
  int type = 0;
  int protocol = 0;
  CORDON_FIELDS(family, type, protocol)
};

struct DetachLoan {
  using Reply = Done;
  std::string place;
  CORDON_FIELDS(place)
};

/// It is about the files in some pieces that belong to the engine's other ids.
struct TendOwners {
  enum class Job {
    Find,  ///< For the pieces of a loan that is not attached yet.
    GiveToUser,
    GiveBack,  ///< To the ids that they had.
  };
  /// A pipe that closes when it is done. For Find, it brings a line with each piece that has no such file.
  using Reply = SharedFd;
  Job job = Job::Find;
  Strings pieces;
  CORDON_FIELDS(job, pieces)
};
CORDON_WORDS(TendOwners::Job, "find", "give to user", "give back")

/// Asks all the engine's processes to end. Closing the channel kills them.
struct EndContainers {
  using Reply = Done;
};

using KeeperRequest = std::variant<LoanPart, AttachLoan, LaunchEngine, RefreshLoans, MakeEngineSocket, DetachLoan,
                                   TendOwners, EndContainers>;

/// The remover's only message, after the protocol's version.
struct RemoveStore {
  using Reply = uint64_t;  ///< The bytes that it took.
  EngineSetup setup;
  std::string store;
  CORDON_FIELDS(setup, store)
};

// The runtime's requests.

struct WantedMount {
  std::string source;  ///< It is empty for a volume, or something else of the engine's own.
  std::string target;
  bool read_only = false;
  bool is_file = false;  ///< This is known only of the engine's own.
  CORDON_FIELDS(source, target, read_only, is_file)
};

struct StartContainer {
  using Reply = Strings;  ///< For each mount with a source, where that is in the engine.
  std::string name;
  std::string image;
  std::vector<WantedMount> mounts = {};
  CORDON_FIELDS(name, image, mounts)
};

/// It follows StartContainer on the same connection.
struct ContainerCreated {
  using Reply = Done;
  std::string id;
  SharedFd process;  ///< It becomes readable when the container has ended.
  CORDON_FIELDS(id, process)
};

/// It comes instead of ContainerCreated. podman keeps the reason from a client that has attached to the container.
struct ContainerFailed {
  using Reply = Done;
  std::string reason;
  CORDON_FIELDS(reason)
};

/// A command is about to run in a container, as with `docker exec`.
struct EnterContainer {
  using Reply = Done;
  std::string id;
  CORDON_FIELDS(id)
};

using RuntimeRequest = std::variant<StartContainer, ContainerCreated, ContainerFailed, EnterContainer>;

}  // namespace cordon
