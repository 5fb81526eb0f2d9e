#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "os/resolve.hpp"
#include "policy/grant.hpp"
#include "policy/host.hpp"
#include "policy/secret.hpp"

namespace cordon {

/// Where a rule came from, in the words that a verdict shows.
struct Origin {
  std::string text;
  std::string once_grant = {};  ///< the id of the --once grant that using this rule spends
  int rank = 0;                 ///< equal within one profile, and higher for what applies later
  bool narrows_only = false;
};

/// What a `protect` rule does inside a layer.
enum class InLayer {
  Holds,
  Marks,  ///< the write succeeds, and is applied only when the human names it
  Only,   ///< it holds there and nowhere else
};

struct FileRule {
  Effect effect = Effect::Protect;
  std::string path;  ///< resolved
  Strings pattern;   ///< components to match below `path`; empty for a rule on `path` itself
  Origin origin;
  bool locked = false;
  bool tools_only = false;
  bool for_host = false;
  bool spares_directories = false;
  /// git has to create this name in a new repository, so a new one is judged by its content (see git.hpp).
  bool vetted = false;
  InLayer in_layer = InLayer::Holds;
  bool redacts = false;  ///< it hides a file of which commands may see a copy without the credentials

  bool narrows() const { return effect == Effect::Protect || effect == Effect::Hide; }
};

/// In rising order of strictness.
enum class Decision { Allow, Ask, Deny };

/// For a variable, a tool, a socket or a secret.
struct NameRule {
  std::string pattern;
  Decision decision;
  Origin origin;
};

struct NetRule {
  HostPattern pattern;
  Decision decision;
  Origin origin;
  bool registry = false;
};

/// 0 stands for no limit.
struct Limits {
  int64_t memory_mb = 0;
  int64_t processes = 0;
  int64_t temp_mb = 0;
  bool operator==(const Limits&) const = default;
};

/// The keys under "system", each of which opens something that is otherwise closed.
namespace feature {
constexpr const char* kHostProcesses = "host_processes";
constexpr const char* kProfiling = "profiling";
constexpr const char* kNestedSandboxes = "nested_sandboxes";
constexpr const char* kGpu = "gpu";
constexpr const char* kSshAgent = "ssh_agent";
}  // namespace feature

struct Taint {
  std::set<std::string> by;       ///< web, mcp or network
  std::set<std::string> suspend;  ///< secrets, sockets or network
  std::vector<NetRule> trusted;
  std::vector<NetRule> suspended_hosts;
  std::string cause;  ///< empty while the session is clean
};

/// Profiles and grants, compiled. Verdicts and every backend's plan are pure functions of it.
struct Policy {
  std::string project;
  std::string home;
  bool fold_case = false;
  std::vector<FileRule> files;  ///< in the order in which they apply
  std::vector<Link> links;      ///< symlinks that the rules' paths ran through
  std::vector<NetRule> net;
  bool uses_registries = false;
  bool publish_ports = false;
  bool unlisted_fetch = false;  ///< a fetch tool's request for a public host that no rule names is left to the host
  std::vector<NameRule> sockets;
  std::vector<NameRule> env;
  std::map<std::string, std::string> env_set;
  std::vector<NameRule> tools;
  bool auto_approve = false;
  bool confined_files = false;  ///< the host's file tools stay out of the places that commands can change
  std::map<std::string, Secret> secrets;
  std::vector<NameRule> secret_rules;
  Strings redacted;  ///< the paths of the rules that redact
  Taint taint;
  Limits limits;
  std::set<std::string> features;
  Strings mach_services;
  Strings notes;              ///< rules that were left out or weakened, and why
  std::string no_home_layer;  ///< why the home is read-only although the profile asks for a layer
  std::string caches;         ///< in that case, the directory that stands in for the home's caches

  // Derived from `files`.
  std::map<std::string, std::vector<size_t>, std::less<>> rules_at;  ///< by key() of the rule's path
  Strings boundaries;  ///< the rules' paths at which a command's view changes, parents first
  Strings layers;      ///< the boundaries at which a layer starts

  /// The form in which names are compared.
  std::string key(std::string_view name) const;
};

}  // namespace cordon
