#include <fcntl.h>

#include <algorithm>

#include "guard/git_config_mirror.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "policy/address.hpp"
#include "policy/risk.hpp"
#include "session/link.hpp"
#include "session/settings.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/target.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

void create_without_links(const std::string& path, bool directory) {
  if (!exists(parent_of(path))) create_without_links(parent_of(path), true);
  const Fd parent = open_without_links(parent_of(path), O_RDONLY | O_DIRECTORY);
  const std::string name = name_of(path);
  const bool made = directory
                        ? mkdirat(parent.get(), name.c_str(), 0777) == 0
                        : static_cast<bool>(Fd(openat(parent.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666)));
  if (!parent || !made) fail_errno("nothing was granted: cannot create {}", escape_controls(path));
}

/// The kernel can open up only what exists, and the agent cannot create it in a read-only directory.
std::string create_if_missing(const Policy& policy, const Target& target, bool file) {
  if (exists(target.value) || Walk::to(policy, parent_of(target.value)).view() == View::Writable) return "";
  if (target.kind != "write") return "\nIt does not exist yet.";
  const bool directory = !file && (target.directory || !contains(name_of(target.value), "."));
  create_without_links(target.value, directory);
  return directory ? "\nIt did not exist, so it was created as an empty directory. For a file, add --file."
                   : "\nIt did not exist, so it was created as an empty file. For a directory, end the path with /.";
}

std::string check_host_grant(const SessionSnapshot& live, const Target& target) {
  const HostPattern pattern = parse_host_pattern(target.value).value();
  if (is_localhost(pattern.host) && pattern.port == 0) reject("name the service's port too, as in localhost:5432");
  if (live.has_gap("no-network"))
    return "\nThis backend keeps the network closed to commands, so that is only for fetch tools.";
  return pattern.host == "*"
             ? "\nThat is every public host. This machine and private networks still need rules of their own."
             : "";
}

std::string check_secret_grant(const SessionSnapshot& live, const std::string& name) {
  if (name == kSshSecret) {
    if (live.has_gap("own-sockets")) reject("this backend has no Unix sockets, and so no ssh agent");
    if (live.record.user_variable("SSH_AUTH_SOCK").empty())
      reject("SSH_AUTH_SOCK was not set when this session began; start an ssh agent, add your key, and start again");
    return "\nThe agent can sign with any key in your ssh agent, and never sees one.";
  }
  const auto policy = live.policy().policy;
  Strings names{kSshSecret};
  Strings hosts;
  for (const auto& [known, secret] : policy->secrets) names.push_back(known);
  if (!policy->secrets.contains(name))
    reject("no profile in use defines the secret {}; there are {}", name, join(names, ", "));
  for (const HostPattern& host : policy->secrets.at(name).hosts) hosts.push_back(host.text());
  return fmt::format("\nFrom the next call on, ${} holds a placeholder that works only towards {}.", name,
                     join(hosts, ", "));
}

/// Throws if the grant could have no effect, and returns what the human should know about it.
std::string check_grant(const SessionSnapshot& live, const Grant& grant, const Target& target, bool file) {
  if (target.kind == "secret" && grant.allow) return check_secret_grant(live, target.value);
  if (target.is_path() && has_wildcard(target.value) && !exists(target.value) && grant.allow) {
    reject("allow takes no wildcards in a path; name the directory");
  }
  if (target.kind == "net" && grant.allow) return check_host_grant(live, target);
  if (!target.is_path()) return "";
  const LoadedPolicy before = live.policy();
  const std::string path = display_path(*before.policy, target.value);
  SessionState trial = live.record;
  trial.grants.push_back(grant);
  const LoadedPolicy after = load_policy(live.state, trial);
  const Access access = Walk::to(*after.policy, target.value).access();
  if (target.kind == "socket") {
    if (access.read->locked && grant.allow) reject("no grant can open {} ({})", path, access.read->origin.text);
    if (live.has_gap("own-sockets"))
      reject("this backend cannot open a single socket; `cordon doctor` says how to get the full one");
    return (grant.allow ? "\nMind that " + risk_of(*before.policy, target.kind, target.value) + "." : "") +
           (exists(target.value) ? "" : "\nIt does not exist yet.");
  }
  const Verdict verdict = judge_target(*after.policy, target);
  if (access.view() == View::Private || (grant.allow && !verdict.allowed()))
    reject("no grant can change {} ({})", path, verdict.rule);

  std::string notes;
  if (normalize(target.typed) != target.value)
    notes += "\nThat is where " + display_path(*before.policy, normalize(target.typed)) + " leads.";
  const Access was = Walk::to(*before.policy, target.value).access();
  if (grant.allow && was.view() == View::Hidden) notes += "\nIt was hidden (" + was.read->origin.text + ").";
  if (grant.allow) return notes + create_if_missing(*after.policy, target, file);
  if (live.has_gap("protected-files") && Walk::to(*after.policy, parent_of(target.value)).view() == View::Writable) {
    notes +=
        target.kind == "write"
            ? "\nThis backend enforces that only for file tools; what commands change there is reported."
            : "\nThis backend cannot hide it inside a writable directory, so commands are refused while it exists.";
  }
  return notes;
}

void store_grant(const SessionDir& session, const SessionState& record, const Grant& grant) {
  const auto add_to = [&](std::vector<Grant>& grants, bool add) {
    // What a temporary grant covers up comes back when it ends.
    const bool lasting = !grant.once && grant.expires == 0;
    std::erase_if(grants, [&](const Grant& old) {
      return old.expired(grant.given) || (lasting && old.kind == grant.kind && old.target == grant.target);
    });
    if (grants.size() >= kMaxRules) reject("more than {} grants; revoke some", kMaxRules);
    if (add) grants.push_back(grant);
  };
  if (grant.saved) {
    update_project_settings(record.config, record.project,
                            [&](ProjectSettings& settings) { add_to(settings.grants, true); });
  }
  session.update([&](SessionState& changed) { add_to(changed.grants, !grant.saved); });
}

}  // namespace

Reply give_grant(const SessionDir& session, bool allow, const Strings& words, const GrantOptions& options) {
  const auto number =
      words.size() == 1 ? parse_number(words[0].substr(words[0].starts_with('#') ? 1 : 0)) : std::nullopt;
  if (number) return answer_request(session, allow, static_cast<uint64_t>(*number), options);
  return grant_target(session, allow, parse_target(allow ? "allow" : "deny", words, session.load().home), options);
}

Reply grant_target(const SessionDir& session, bool allow, const Target& target, const GrantOptions& options) {
  if (options.once && options.save) reject("--once and --save exclude each other");
  const int64_t duration = options.duration.empty() ? 0 : parse_duration(options.duration);
  const SessionSnapshot live(session);
  const int64_t now = now_ms();
  const Grant grant{random_hex(6), allow,       target.kind, target.value, now, duration == 0 ? 0 : now + duration,
                    options.once,  options.save};
  std::string notes = check_grant(live, grant, target, options.file);
  store_grant(session, live.record, grant);
  settle_requests(session, grant);

  const std::string what = describe_grant(grant, live.record.home);
  const Json status = publish_change(session, "grant", grant_json(grant, live.record.home),
                                     fmt::format("the user has {} {}", allow ? "allowed" : "denied", what));
  if (!allow && target.is_path()) notes += note_older_jobs(status);
  return {fmt::format("{}: {}{}", allow ? "Allowed" : "Denied", what, notes),
          {{"grant", grant_json(grant, live.record.home)}}};
}

Reply revoke_grants(const SessionDir& session, const Strings& words, bool kill_jobs) {
  const SessionState record = session.load();
  const bool all = words == Strings{"all"};
  const Target target = all ? Target{} : parse_target("revoke", words, record.home);
  // "all" never widens, so it leaves the denies.
  const auto named = [&](const Grant& grant) {
    return all ? grant.allow
               : grant.kind == target.kind && (grant.target == target.value || grant.target == normalize(target.typed));
  };
  Json revoked = Json::array();
  Strings lines;
  const auto take_from = [&](std::vector<Grant>& grants) {
    for (const Grant& grant : grants) {
      if (!named(grant) || grant.expired(now_ms())) continue;
      revoked.push_back(grant_json(grant, record.home));
      lines.push_back((grant.allow ? "allow " : "deny ") + describe_grant(grant, record.home));
    }
    std::erase_if(grants, named);
  };
  session.update([&](SessionState& changed) { take_from(changed.grants); });
  if (exists(project_settings_file(record.config, record.project))) {
    update_project_settings(record.config, record.project,
                            [&](ProjectSettings& settings) { take_from(settings.grants); });
  }
  const Json status = lines.empty() ? SessionSnapshot(session).status
                                    : publish_change(session, "revoke", {{"grants", revoked}},
                                                     "the user has revoked: " + join(lines, "; "));

  Json holders = Json::array();
  std::vector<uint64_t> calls;
  const std::string text = Grant{"", true, target.kind, target.value}.text();
  for (const Json& job : status.at("jobs")) {
    auto held = job.at("grants").get<Strings>();
    // The gateway has cut those connections already.
    std::erase_if(held, [](const std::string& each) {
      return each.starts_with("allow net ") || each.starts_with("allow secret ");
    });
    if (all ? held.empty() : std::count(held.begin(), held.end(), text) == 0) continue;
    holders.push_back(job);
    calls.push_back(job.at("call").get<uint64_t>());
  }
  Reply reply{
      lines.empty() ? "There is no such grant; /cordon:status lists them." : "Revoked: " + join(lines, "\n         "),
      {{"revoked", revoked}, {"jobs", holders}, {"killed", kill_jobs && !holders.empty()}},
      lines.empty() && holders.empty() && !all ? 1 : 0};
  if (lines.empty() && (all || !holders.empty())) reply.text = "Nothing is left to revoke.";
  if (holders.empty()) return reply;
  if (kill_jobs) SupervisorLink::open(session).ask("kill", {{"calls", calls}});
  reply.text += (kill_jobs ? "\nStopped the jobs that still held it:"
                           : "\nThese running jobs still hold it; the same command with --kill stops them:") +
                list_jobs(holders);
  return reply;
}

Reply explain(const SessionDir& session, const Strings& words) {
  const SessionSnapshot live(session);
  const Target target = parse_target("why", words, live.record.home);
  const LoadedPolicy loaded = live.policy();
  const Policy& policy = *loaded.policy;
  const Verdict verdict = judge_target(policy, target);
  const char* word = verdict.allowed() ? "allowed" : (verdict.decision == Decision::Ask ? "asked about" : "refused");
  std::string text =
      fmt::format("{} {} is {} ({})", target.kind, display_path(policy, target.value), word, verdict.rule);
  if (target.kind == "env" && verdict.by_default)
    text += "\nIt is dropped all the same if its value is a URL with a password.";
  if (target.kind == "net" && verdict.by_default && policy.unlisted_fetch &&
      looks_public(parse_host_pattern(target.value)->host)) {
    text += "\nA fetch tool may still read it, if the host's own prompt allows.";
  }
  if (target.kind == "write" && Walk::to(policy, target.value).view() == View::Layered)
    text += "\nThe write goes to a layer. For the real file: /cordon:allow write " + display_path(policy, target.value);
  if (target.kind == "write" && live.record.backend == "linux" && name_of(target.value) == "config" &&
      takes_harmless_changes(policy, target.value))
    text += "\nHarmless keys that a command sets, such as remotes and tracking, do reach it.";
  if (target.is_file()) {
    const Verdict for_tools = judge_file(policy, target.value, target.kind == "write", Via::Tool,
                                         file_type(target.value) == FileType::Directory);
    if (for_tools.allowed() && !verdict.allowed())
      text += "\nThe host's file tools may do it (" + for_tools.rule + ").";
    if (!verdict.allowed() && live.has_gap("protected-files") && within(target.value, policy.project) &&
        Walk::to(policy, policy.project).view() == View::Writable) {
      text += "\nThis backend enforces that only for file tools.";
    }
  }
  if (!verdict.allowed())
    text += verdict.remedy.empty() ? "\nNo grant can allow it." : "\nTo allow it: /cordon:allow " + verdict.remedy;
  return {text,
          {{"kind", target.kind},
           {"target", target.value},
           {"allowed", verdict.allowed()},
           {"rule", verdict.rule},
           {"remedy", verdict.remedy.empty() ? Json() : Json("/cordon:allow " + verdict.remedy)}},
          verdict.allowed() ? 0 : 1};
}

}  // namespace cordon
