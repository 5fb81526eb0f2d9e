#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/json.hpp"
#include "os/text.hpp"
#include "policy/grant.hpp"

namespace cordon {

/// The format of everything that Cordon stores.
constexpr int kStateVersion = 1;

/// A process whose end ends the session.
struct Owner {
  int pid = 0;
  uint64_t started = 0;

  static Owner of(int pid);
  bool alive() const;
  bool operator==(const Owner&) const = default;
};

/// What is stored about a session. The supervisor can be rebuilt from it at any time.
struct SessionState {
  std::string host;  ///< empty for `cordon run`
  std::string project;
  std::string home;
  std::string config;
  std::string profile;  ///< a name, or the absolute path of a file
  Strings addons;
  std::vector<Grant> grants;

  Strings added_roots;       ///< directories that the human added to the host
  Strings worktree_parents;  ///< directories whose children are the host's worktrees
  Strings placeholders;      ///< directories to create empty in each root, so that a mount can guard them
  Strings git_directories;
  Strings repositories;            ///< git directories in the project that are not called ".git"
  std::vector<BuiltinRule> rules;  ///< from the host, the project's set-up and the installation
  Strings search_path;             ///< the PATH of whoever started the session
  Strings unconfined;              ///< what the host runs outside the sandbox

  int64_t tainted_since = 0;  ///< 0 while the session is clean
  std::string taint_cause;

  /// The starter's settings for proxies, certificates and package registries, and where their agents listen.
  std::map<std::string, std::string> user_environment;
  bool registries_known = false;
  Strings registries;
  std::string npm_registry;

  std::string backend;  ///< chosen by the first supervisor, and never weakened afterwards
  std::string temp;
  std::vector<BuiltinRule> backend_rules;
  std::map<std::string, std::string> failed_layers;  ///< directories that cannot have a layer, and why
  std::string caches;                                ///< where tools keep their caches if the home is one of them

  std::vector<Owner> owners;  ///< with none, it lasts until stopped or long idle
  bool stopped = false;
  bool single_use = false;
  bool self_test = false;  ///< one of doctor's scratch sessions

  /// "default +docker"
  std::string profile_text() const;
  void add_rule(const BuiltinRule& rule);
  /// From `user_environment`. Empty if it was not set.
  std::string user_variable(const std::string& name) const;
};

void to_json(Json& json, const Grant& grant);
void from_json(const Json& json, Grant& grant);
void to_json(Json& json, const SessionState& record);
void from_json(const Json& json, SessionState& record);

/// Reads one of Cordon's own files. Null if there is none; throws, ending with `fix`, if it is damaged or too new.
Json read_stored(const std::string& path, const std::string& fix);
void write_stored(const std::string& path, Json content);

}  // namespace cordon
