#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "os/resolve.hpp"
#include "policy/grant.hpp"
#include "policy/host.hpp"
#include "policy/request_rule.hpp"
#include "policy/secret.hpp"

namespace cordon {

/// Where rules come from, in the order in which they apply.
enum class Tier {
  Builtin,           ///< The system, the home, the project, git's files, and each BuiltinRule.
  Baseline,          ///< profiles/baseline.json.
  Profile,           ///< A profile that the human chose, or a project's that they trust.
  UntrustedProject,  ///< A project's profile that they have not trusted. It can only narrow.
  Grant,             ///< What the human has allowed or denied, and what a taint has suspended.
  Ceiling,           ///< A file of the ceiling. It can only narrow, and nothing comes after it.
};

/// The rule behind a verdict.
struct Origin {
  std::string text;  ///< The words that a verdict shows.
  Tier tier = Tier::Builtin;
  int order = 0;                ///< It is equal within one profile, and higher for a later profile or grant.
  std::string once_grant = {};  ///< The id of the --once grant that using this rule spends.
};

/// What a `protect` rule does inside a layer.
enum class InLayer {
  Holds,  ///< The write is refused, as it is outside a layer.
  Marks,  ///< The write succeeds, and is applied only when the human names it.
  Only,   ///< The write is refused inside a layer, and the rule has no effect outside one.
};

/// What a directory is to git.
enum class GitPart { Unsaid, Checkout, Repository };

struct FileRule {
  Effect effect = Effect::Protect;
  std::string path;  ///< It is resolved.
  Strings pattern;   ///< The components to match below `path`. With none, the rule is about `path` itself.
  Origin origin;
  bool locked = false;
  bool tools_only = false;
  bool for_host = false;
  bool spares_directories = false;
  /// git has to create this name in a new repository, so a new one is judged by its content (see git/vetting.hpp).
  bool vetted = false;
  InLayer in_layer = InLayer::Holds;
  bool redacts = false;              ///< Commands may see a copy of the hidden file without its credentials.
  bool spares_dependencies = false;  ///< Its pattern does not reach into a kDependencies directory.
  /// It is one of many, so a backend may guard just the names that exist, and leave new ones to the monitor.
  bool only_if_present = false;
  bool left_to_kernel = false;       ///< The backend applies its pattern by itself, so nothing looks for the matches.
  GitPart starts = GitPart::Unsaid;  ///< What `path` is.

  bool narrows() const { return effect == Effect::Protect || effect == Effect::Hide; }
};

/// Packages ship their authors' settings, and nobody starts a tool among them.
constexpr const char* kDependencies = "node_modules";

/// A tool's configuration that is hidden for the credentials in it.
struct Redaction {
  std::string usual;  ///< Where the tool usually finds it, or the file that includes it. That tells its format.
  Origin origin;
  bool always = false;  ///< The profile hides it too, so commands get a copy even if it has no credentials.
  bool in_use = false;  ///< It is the one that the tool starts from.
  bool needed = false;  ///< The copy is also there in a hidden directory.
  bool parses = true;
  bool only_logins = false;  ///< The file is a store of credentials, so the copy has only those that are switched on.
};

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

/// One profile's rules for requests. A host that any of them names gets only what one of its rules admits.
struct RequestRules {
  std::vector<RequestRule> any_of;
  Origin origin;
};

/// 0 stands for no limit.
struct Limits {
  int64_t memory_mb = 0;
  int64_t processes = 0;
  int64_t temp_mb = 0;
  bool operator==(const Limits&) const = default;
};

/// The keys under "system", each of which opens something that is otherwise closed.
enum class Feature { Gpu, HostProcesses, NestedSandboxes, Profiling, SshAgent, GpgAgent, Containers };
CORDON_WORDS(Feature, "gpu", "host_processes", "nested_sandboxes", "profiling", "ssh_agent", "gpg_agent", "containers")

enum class TaintSource { Web, Mcp, Network };
CORDON_WORDS(TaintSource, "web", "mcp", "network")
enum class Suspended { Network, Secrets, Sockets };
CORDON_WORDS(Suspended, "network", "secrets", "sockets")

struct Taint {
  std::set<TaintSource> by;
  std::set<Suspended> suspend;
  std::vector<NetRule> trusted;
  std::vector<NetRule> suspended_hosts;
  std::string cause;  ///< What the agent took in. It is empty while the session is clean.
};

struct Bound;
/// The files of the ceiling, compiled. See policy/ceiling.hpp.
using Ceiling = std::vector<std::shared_ptr<const Bound>>;

/// Something that a policy asks for and the ceiling refuses.
struct Excess {
  std::string what;
  std::string rule;
  CORDON_FIELDS(what, rule)
};

/// Profiles and grants, compiled. Verdicts are pure functions of it. A plan also needs a Survey.
struct Policy {
  std::string project;
  std::string home;
  std::string gpg_home;
  Strings listed;  ///< Hidden directories in which a tool has to find its readable files by a pattern.
  /// It is null where case counts. As a pointer, it keeps Unicode's tables out of cordon-hook.
  std::string (*fold)(std::string_view) = nullptr;
  std::vector<FileRule> files;      ///< They stand in the order in which they apply.
  std::vector<Link> links;          ///< The symlinks that the rules' paths ran through.
  std::set<std::string> checkouts;  ///< The roots, and the tops of the other checkouts that are known.
  std::set<std::string> granted;    ///< The directories outside the roots that a profile or a grant makes writable.
  std::vector<NetRule> net;
  std::vector<RequestRules> requests;  ///< A request has to pass all of them.
  bool uses_registries = false;
  bool publish_ports = false;
  bool shares_loopback = false;  ///< The session's servers are on the machine's loopback, so "localhost:*" is a rule.
  bool unlisted_fetch = false;   ///< A fetch tool's request for a public host that no rule names is left to the agent.
  std::vector<NameRule> sockets;
  std::vector<NameRule> env;
  std::map<std::string, std::string> env_set;
  std::vector<NameRule> tools;
  bool headless = false;  ///< Nobody is there to answer a question, or to grant anything.
  bool auto_approve = false;
  bool confined_files = false;  ///< The agent's file tools stay out of the places that commands can change.
  std::map<std::string, Secret> secrets;
  std::vector<NameRule> secret_rules;
  std::vector<Login> logins;
  Strings authority_files;  ///< The certificates that the settings of the user's tools tell them to trust.
  std::map<std::string, Redaction> redacted;
  Taint taint;
  Limits limits;
  std::string needs_guards;  ///< The profile that must not run where protected files can be changed, if there is one.
  std::set<Feature> features;
  Strings mach_services;
  Strings notes;              ///< The rules that were left out or weakened, and why.
  std::string no_home_layer;  ///< Why the home is read-only although the profile asks for a layer.
  bool wants_caches = false;  ///< Tools fetch packages, and cannot write to the home.
  std::string caches;         ///< Without a home layer, the directory where tools keep their caches.
  bool wants_clone = false;   ///< The project is a layer, which nothing can mount.
  std::string clone;          ///< The directory in which commands then work.

  // clamp() fills these in.
  Ceiling ceiling;
  std::vector<Excess> held_back;  ///< The switches that it has turned off.

  /// What this would be if the ceiling's files in audit mode applied. It is null if there are none.
  std::shared_ptr<const Policy> audited;

  // Derived from `files`.
  std::map<std::string, std::vector<size_t>, std::less<>> rules_at;  ///< The key is key() of the rule's path.
  Strings boundaries;  ///< The rules' paths at which a command's view changes, parents first.
  Strings layers;      ///< The boundaries at which a layer starts.

  /// The form in which names are compared.
  std::string key(std::string_view name) const { return fold == nullptr ? std::string(name) : fold(name); }
};

using PolicyPtr = std::shared_ptr<const Policy>;

}  // namespace cordon
