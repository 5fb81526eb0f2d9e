#include <fcntl.h>

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "policy/address.hpp"
#include "policy/duration.hpp"
#include "policy/login.hpp"
#include "policy/objections.hpp"
#include "session/ceiling_audit.hpp"
#include "session/link.hpp"
#include "session/requests.hpp"
#include "session/risk.hpp"
#include "session/settings.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/target_list.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

void create_without_links(const std::string& path, Shape shape) {
  if (!exists(parent_of(path))) create_without_links(parent_of(path), Shape::Directory);
  const Fd parent = open_without_links(parent_of(path), O_RDONLY | O_DIRECTORY);
  const std::string name = name_of(path);
  const bool made = shape == Shape::Directory
                        ? mkdirat(parent.get(), name.c_str(), 0777) == 0
                        : static_cast<bool>(Fd(openat(parent.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666)));
  if (!parent || !made) fail_errno("nothing was granted: cannot create {}", escape_controls(path));
}

/// The kernel can open up only what exists, and the agent cannot create it in a read-only directory.
std::string create_if_missing(const Policy& policy, const Target& target, const GrantOptions& options) {
  const std::string& path = target_of(target.access);
  if (exists(path) || Walk::to(policy, parent_of(path)).view() == View::Writable) return "";
  if (!is<WriteFile>(target.access)) return "\nIt does not exist yet.";
  const bool directory = !options.file && (target.directory || !contains(name_of(path), "."));
  create_without_links(path, directory ? Shape::Directory : Shape::File);
  return directory ? "\nIt did not exist, so it was created as an empty directory. For a file, add --file."
                   : "\nIt did not exist, so it was created as an empty file. For a directory, end the path with /.";
}

std::string check_host_grant(const SessionSnapshot& live, const std::string& host) {
  const HostPattern pattern = parse_host_pattern(host).value();
  if (is_localhost(pattern.host) && pattern.any_port && live.status.has_gap(GapId::Loopback))
    return "\nThat is every server on this machine, yours too.";
  if (is_localhost(pattern.host) && pattern.port == 0) reject("name the service's port too, as in localhost:5432");
  if (live.status.has_gap(GapId::NoNetwork))
    return "\nThis backend keeps the network closed to commands, so that is only for fetch tools.";
  return pattern.host == "*"
             ? "\nThat is every public host. This machine and private networks still need rules of their own."
             : "";
}

std::string describe_login_grant(const LoginSecretName& name, const Policy& policy) {
  const Secret secret = login_secret(name, policy.logins).value();
  std::string text = fmt::format("\nThe login from {} now works towards {}. Commands see only a placeholder.",
                                 describe_source(secret, policy.home), name.host.host);
  if (name.writes) return text + "\nIt serves every kind of request, also to publish or to delete.";
  if (secret.from_helper) return text + "\nIt serves git alone, to fetch and to push.";
  const std::string wider = name.text() + std::string(kWithWrites);
  return text + "\nIt can only read." +
         (ceiling_on_secret(policy, wider) ? "" : " For more: /cordon:allow secret " + wider);
}

std::string check_secret_grant(const SessionSnapshot& live, const std::string& name) {
  if (name == kSshSecret) {
    if (live.status.has_gap(GapId::OwnSockets)) reject("this backend has no Unix sockets, and so no ssh agent");
    if (live.record.user_variable("SSH_AUTH_SOCK").empty())
      reject("SSH_AUTH_SOCK was not set when this session began; start an ssh agent, add your key, and start again");
    return "\nThe agent can sign with any key in your ssh agent, and never sees one.";
  }
  const auto policy = live.policy().policy;
  if (name == kGpgSecret && !policy->secrets.contains(name)) {
    if (live.status.has_gap(GapId::OwnSockets)) reject("this backend has no Unix sockets, and so no GnuPG agent");
    if (!exists(live.record.gpg_home()))
      reject("you have no GnuPG keys: there is no {}", display_path(*policy, live.record.gpg_home()));
    return "\nThe agent can sign with any key in your GnuPG agent. It cannot decrypt, and never sees a key.";
  }
  Strings names{kSshSecret, kGpgSecret};
  Strings hosts;
  for (const auto& [known, secret] : policy->secrets) names.push_back(known);
  const auto login = parse_login_secret(name);
  const bool is_profiles = policy->secrets.contains(name) && !policy->secrets.at(name).is_login();
  if (login && !is_profiles && login_secret(*login, policy->logins)) return describe_login_grant(*login, *policy);
  if (!policy->secrets.contains(name))
    reject(
        "no profile in use defines the secret {}, and none of your tools has such a login; there are {}. To use a "
        "variable as a login, name it with its host: allow secret VARIABLE@HOST",
        name, join(names, ", "));
  for (const HostPattern& host : policy->secrets.at(name).hosts) hosts.push_back(host.text());
  return fmt::format("\nFrom the next call on, ${} holds a placeholder that works only towards {}.", name,
                     join(hosts, ", "));
}

std::string check_socket_grant(const SessionSnapshot& live, const Grant& grant, const Policy& before,
                               const Rights& rights) {
  const std::string& path = target_of(grant.access);
  if (rights.read->locked && grant.allows())
    reject("no grant can open {} ({})", display_path(before, path), rights.read->origin.text);
  if (live.status.has_gap(GapId::OwnSockets))
    reject("this backend cannot open a single socket; `cordon doctor` says how to get the full one");
  return exists(path) ? "" : "\nIt does not exist yet.";
}

std::string check_path_grant(const SessionSnapshot& live, const Grant& grant, const Target& target,
                             const GrantOptions& options) {
  const std::string& path = target_of(grant.access);
  if (has_wildcard(path) && !exists(path) && grant.allows())
    reject("allow takes no wildcards in a path; name the directory");
  const PolicyPtr before = live.policy().policy;
  SessionState trial = live.record;
  trial.grants.push_back(grant);
  const PolicyPtr after = load_policy(live.state, trial).policy;
  const Rights rights = Walk::to(*after, path).rights();
  if (is<UseSocket>(grant.access)) return check_socket_grant(live, grant, *before, rights);

  const Verdict verdict = judge_on_disk(*after, grant.access);
  if (rights.view() == View::Private || (grant.allows() && !verdict.allowed()))
    reject("no grant can change {} ({})", display_path(*before, path), verdict.rule.text);
  std::string notes;
  if (normalize(target.typed) != path)
    notes += "\nThat is where " + display_path(*before, normalize(target.typed)) + " leads.";
  const Rights was = Walk::to(*before, path).rights();
  if (grant.allows() && was.view() == View::Hidden) notes += "\nIt was hidden (" + was.read->origin.text + ").";
  if (grant.allows()) return notes + create_if_missing(*after, target, options);
  if (live.status.has_gap(GapId::ProtectedFiles) && Walk::to(*after, parent_of(path)).view() == View::Writable) {
    notes +=
        is<WriteFile>(grant.access)
            ? "\nThis backend enforces that only for file tools; what commands change there is reported."
            : "\nThis backend cannot hide it inside a writable directory, so commands are refused while it exists.";
  }
  return notes;
}

/// Throws if the grant could have no effect, and returns what the human should know about it.
std::string check_grant(const SessionSnapshot& live, const Grant& grant, const Target& target,
                        const GrantOptions& options) {
  if (is_path(grant.access)) return check_path_grant(live, grant, target, options);
  if (is<UseSecret>(grant.access) && grant.allows()) return check_secret_grant(live, target_of(grant.access));
  return is<Connect>(grant.access) && grant.allows() ? check_host_grant(live, target_of(grant.access)) : "";
}

/// Throws if the ceiling forbids the grant. One without an end gets the longest time, and the result then says so.
std::string hold_to_ceiling(const SessionDir& session, const Policy& policy, Grant& grant) {
  CeilingAudit audit(session);
  const std::string action = "allow " + describe(grant.access, policy.home);
  const int64_t duration = grant.expires == 0 ? INT64_MAX : grant.expires - grant.given;
  const auto on_duration = [&](const Policy& each) { return ceiling_on_duration(each, duration); };
  audit.require(policy, action, [&](const Policy& each) { return ceiling_on_grant(each, grant.access); });
  const auto too_long = on_duration(policy);
  if (!too_long || grant.expires != 0) audit.require(policy, action + " for so long", on_duration);
  for (const auto& bound : policy.ceiling) limit_duration(grant, bound->file.longest_grant);
  return too_long && !grant.once ? "\nIt cannot last longer (" + too_long->rule.text + ")." : "";
}

void store_grant(const SessionDir& session, const SessionState& record, const Grant& grant) {
  const auto make_room = [&](std::vector<Grant>& grants) {
    // What a temporary grant covers up comes back when it ends.
    const bool lasting = !grant.once && grant.expires == 0;
    std::erase_if(
        grants, [&](const Grant& old) { return old.expired(grant.given) || (lasting && old.access == grant.access); });
    if (grants.size() >= kMaxRules) reject("more than {} grants; revoke some", kMaxRules);
  };
  if (grant.saved) {
    update_project_settings(record.config, record.project, [&](ProjectSettings& settings) {
      make_room(settings.grants);
      settings.grants.push_back(grant);
    });
  }
  session.update([&](SessionState& changed) {
    make_room(changed.grants);
    if (!grant.saved) changed.grants.push_back(grant);
  });
}

}  // namespace

Reply give_grants(const SessionDir& session, const std::function<SessionDir()>& asked_in, Decision decision,
                  const Strings& words, const GrantOptions& options) {
  const SessionState record = session.load();
  Strings secrets;
  try {
    const PolicyPtr policy = load_policy(session.state(), record).policy;
    for (const auto& [name, secret] : policy->secrets) {
      if (!secret.is_login()) secrets.push_back(name);
    }
  } catch (const Error&) {
    // The grant itself reports a broken profile.
  }
  // Every word is understood before anything is granted.
  std::vector<std::function<Reply()>> steps;
  for (const TargetOrNumber& each : parse_targets(word_for(decision), words, record.home, secrets)) {
    if (const auto* target = std::get_if<Target>(&each)) {
      steps.emplace_back([&, meant = *target] { return grant_target(session, decision, meant, options); });
    } else {
      steps.emplace_back([&, request = find_request(asked_in(), std::get<uint64_t>(each))] {
        return answer_request(session, decision, request, options);
      });
    }
  }
  return run_each(steps);
}

Reply grant_target(const SessionDir& session, Decision decision, const Target& target, const GrantOptions& options) {
  if (options.once && options.save) reject("--once and --save exclude each other");
  const int64_t duration = options.duration.empty() ? 0 : parse_duration(options.duration);
  const SessionSnapshot live(session);
  const int64_t now = now_ms();
  Grant grant{.id = random_hex(6),
              .decision = decision,
              .access = target.access,
              .given = now,
              .expires = duration == 0 ? 0 : now + duration,
              .once = options.once,
              .saved = options.save};
  const std::string shortened = grant.allows() ? hold_to_ceiling(session, *live.policy().policy, grant) : "";
  // What a login's grant means is said with the grant.
  const bool is_login =
      is<UseSecret>(grant.access) && (is_signature(grant.access) || parse_login_secret(target_of(grant.access)));
  const std::string risk =
      grant.allows() && !is_login ? Risks(*live.policy().policy, live.record).of(grant.access) : "";
  std::string notes =
      check_grant(live, grant, target, options) + (risk.empty() ? "" : "\nMind that " + risk + ".") + shortened;
  store_grant(session, live.record, grant);
  settle_requests(session, grant);

  const std::string what = describe_grant(grant, live.record.home);
  const GrantEvent event = grant_event(grant, live.record.home);
  const SupervisorStatus status =
      publish_change(session, event, fmt::format("the user has {} {}", grant.allows() ? "allowed" : "denied", what));
  if (!grant.allows() && is_path(grant.access)) notes += note_older_jobs(status);
  if (live.record.scratch)
    notes += "\nIt applies to sessions that start in " +
             escape_controls(abbreviate(live.record.project, live.record.home)) + ".";
  return {fmt::format("{}: {}{}", grant.allows() ? "Allowed" : "Denied", what, notes), {{"grant", json_of(event)}}};
}

}  // namespace cordon
