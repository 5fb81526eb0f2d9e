#pragma once

// What session.json holds. The supervisor can be rebuilt from it at any time.

#include <map>
#include <string>
#include <vector>

#include "policy/aliases.hpp"
#include "policy/grant.hpp"

namespace cordon {

/// A process whose end ends the session.
struct Owner {
  int pid = 0;
  uint64_t started = 0;
  CORDON_FIELDS(pid, started)

  static Owner of(int pid);
  bool alive() const;
  bool operator==(const Owner&) const = default;
};

/// What the human has decided, and what only they can undo. A forked conversation starts with a copy.
struct Decisions {
  std::string profile;  ///< A name, or the absolute path of a file.
  Strings addons;
  std::vector<Grant> grants;
  int64_t tainted_since = 0;  ///< It is 0 while the session is clean.
  std::string taint_cause;
};

/// A file from which the agent's host takes its settings.
struct HostSettings {
  std::string path;
  Strings keys = {};  ///< If there are any, only the settings whose dotted key starts like one of these count.
  CORDON_FIELDS(path, keys)
  bool operator==(const HostSettings&) const = default;
};

enum class Starter { Run, Mcp, McpWrap, Agent };

/// What was found out when the session started, or when an agent joined it.
struct Discoveries {
  Starter starter = Starter::Run;
  std::string agent;  ///< The agent's name, if one is the starter. Only hooks/ gives it a meaning.
  Strings agent_gaps;
  std::string headless;  ///< The id of the `cordon headless` that has started it. Nobody can be asked then.
  std::string project;
  std::string home;
  std::string config;

  Strings added_roots;       ///< The directories that the human added to the agent.
  Strings worktree_parents;  ///< The children of these directories are the agent's worktrees.
  Strings placeholders;      ///< These directories are created empty in each root, so that a mount can guard them.
  Strings git_directories;   ///< The repositories outside the project that its commits go to.
  Strings repositories;      ///< The git directories in the project that are not called ".git".
  Strings checkouts;         ///< The tops of the other checkouts in writable places.
  std::vector<BuiltinRule> rules;  ///< They follow from the agent, git's set-up and the installation.
  std::vector<HostSettings> host_settings;
  Strings search_path;  ///< The PATH of whoever started the session.
  Strings unconfined;   ///< What the agent runs outside the sandbox.

  /// The starter's settings for proxies, certificates and package registries, and where their ssh agent listens.
  Variables user_environment;
  bool registries_known = false;
  Strings registries;
  Variables main_registries;  ///< For each variable that names a tool's main registry, that registry.
};

/// What a supervisor has set up, and who keeps the session alive.
struct Runtime {
  std::string backend;  ///< The first supervisor chooses it, and it is never weakened. Only sandbox/ reads the name.
  std::string temp;
  std::vector<BuiltinRule> backend_rules;
  std::map<std::string, std::string> failed_layers;  ///< For each directory that cannot have a layer, the reason.
  std::string caches;                                ///< Where tools keep their caches if the home is one of those.
  std::string clone;                                 ///< Where the project's clone is, once a profile has needed one.

  std::vector<Owner> owners;  ///< With none, the session lasts until it is stopped or has long been idle.
  bool stopped = false;
  bool single_use = false;  ///< The session is forgotten when it ends, unless it holds something.
  bool scratch = false;     ///< It serves `doctor` or `policy show`, and has no checkpoints, caches or self-test.
  bool trial = false;       ///< It runs only the probes of `doctor`, on files of their own, so no ceiling applies.
};

/// The three parts share one file, so that one write changes them together.
struct SessionState : Decisions, Discoveries, Runtime {
  /// "default +docker"
  std::string profile_text() const;
  /// The starter as JSON has it under "host": an agent's name, "mcp", "mcp-wrap", or "" for `cordon run`.
  std::string starter_name() const;
  void add_rule(const BuiltinRule& rule);
  /// For each file that the path matches. Without a wildcard, the file need not exist.
  void add_host_settings(const std::string& directory, const std::string& pattern, const Strings& keys = {});
  /// What the user's variables move.
  std::vector<Alias> moves() const { return moves_by_variables(user_environment, home, project); }
  std::string gpg_home() const { return gpg_home_of(moves(), home); }
  /// From `user_environment`. Empty if it was not set.
  std::string user_variable(const std::string& name) const;
};

}  // namespace cordon
