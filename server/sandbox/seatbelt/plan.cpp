#include "sandbox/seatbelt/plan.hpp"

#include <algorithm>

#include "assets/assets.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/ceiling.hpp"
#include "policy/judge.hpp"
#include "policy/profile.hpp"
#include "policy/walk.hpp"

// Among rules for one operation the last match wins, so the rules go from shallow paths to deep ones. A rule for a
// specific operation beats a wildcard in any order, so allows and denies use the very same operation names.

namespace cordon {
namespace {

constexpr const char* kRead = "file-read*";
constexpr const char* kWrite = "file-write* file-link";
constexpr const char* kBoth = "file-read* file-write* file-link";

using Names = ProfileText::Names;

/// The rules for paths of one depth. No such path lies in another, so like rules can stand together.
struct Level {
  /// In the order in which they apply.
  enum Kind { Opens, Reveals, Protects, Hides };
  struct Patterns {
    Kind kind;
    std::string base;
    bool spares_dependencies = false;
    auto operator<=>(const Patterns&) const = default;
  };
  std::map<Kind, Strings> filters;
  std::map<Patterns, Strings> tails;
};

class ProfileWriter {
 public:
  ProfileWriter(const Policy& policy, const Survey& survey, const SeatbeltCall& call)
      : policy_(policy), survey_(survey), call_(call) {}

  SeatbeltPlan write() {
    text_.append(fmt::format("(version 1)\n(define tag \"cordon call {} of {}\")\n", call_.call, call_.session));
    for (const char* name : {"processes", "unguarded", "services"}) text_.include(name);
    for (const Feature feature : policy_.features) {
      const std::string name = word_for(feature);
      if (shipped_files().contains("seatbelt/" + name + ".sb")) text_.include(name);
    }
    for (const auto& service : policy_.mach_services) write_service(service);
    text_.append(
        fmt::format("\n; Tags by which the supervisor knows this call's processes.\n"
                    "(allow mach-lookup (global-name \"cordon.confined\") (global-name \"{}\") (global-name \"{}\"))\n",
                    call_.session_tag(), call_.call_tag()));
    text_.append("\n; The policy's file rules, from shallow to deep.\n");
    write_files();
    text_.append("\n; Renaming one of these would carry a guarded path away from its rule.\n");
    for (const auto& path : pins_) text_.deny("file-write-unlink", text_.filter("literal", path));
    text_.include("files");
    write_exceptions();
    write_sockets();
    SeatbeltPlan::Loopback loopback = write_loopback();
    SeatbeltPlan plan = text_.finish();
    plan.loopback = std::move(loopback);
    require_affordable(plan.parameters.size(), 2000, survey_, policy_);
    return plan;
  }

 private:
  void write_service(const std::string& name) {
    if (!name.ends_with('*')) return text_.allow("mach-lookup", text_.filter("global-name", name));
    // A program's own processes find each other under names that end in their ids.
    text_.allow(name.starts_with("com.apple.") ? "mach-lookup" : "mach-lookup mach-register",
                text_.filter("global-name-prefix", name.substr(0, name.size() - 1)));
  }

  void write_files() {
    std::set<std::string> paths(policy_.boundaries.begin(), policy_.boundaries.end());
    std::set<std::string> opened;
    for (const FileRule& rule : policy_.files) {
      if (!rule.narrows() && !rule.tools_only && rule.pattern.empty()) opened.insert(rule.path);
      if (!rule.narrows() || (!rule.pattern.empty() && !rule.only_if_present)) paths.insert(rule.path);
    }
    for (const auto& [path, type] : survey_.files) paths.insert(path);
    std::map<size_t, Level> levels;
    for (const auto& path : paths) plan_path(levels[components(path).size()], path, opened.contains(path));
    for (const auto& [depth, level] : levels) write_level(level);
  }

  void write_level(const Level& level) {
    for (const auto& [kind, filters] : level.filters) {
      for (const auto& filter : filters) write_rule(kind, filter);
    }
    for (const auto& [patterns, tails] : level.tails) {
      std::string filter = text_.below(patterns.base, tails);
      if (patterns.spares_dependencies) {
        const std::string spared = ProfileText::tail_regex({"**", kDependencies}, Names::Patterns);
        Strings inside;
        for (const auto& tail : tails) inside.push_back(spared + tail);
        filter = fmt::format("(require-all {} (require-not {}))", filter, text_.below(patterns.base, inside));
      }
      write_rule(patterns.kind, filter);
    }
  }

  void write_rule(Level::Kind kind, const std::string& filter) {
    if (kind == Level::Opens || kind == Level::Reveals)
      return text_.allow(kind == Level::Opens ? kBoth : kRead, filter);
    text_.deny(kind == Level::Hides ? kBoth : kWrite, filter);
  }

  void plan_path(Level& level, const std::string& path, bool opens) {
    const auto found = survey_.files.find(path);
    const FileType type = found == survey_.files.end() ? FileType::Missing : found->second;
    const Walk walk = Walk::to(policy_, path, Via::Command, type == FileType::Missing ? FileType::Directory : type);
    const Walk parent = Walk::to(policy_, parent_of(path));
    const View around = path == "/" ? View::Hidden : parent.unmounted_view();
    if (type == FileType::Symlink && around == View::Writable) pin(path);
    // Such a rule would only repeat what one further up says.
    opens = opens && (walk.unmounted_view() != around || around == View::Writable || parent.patterns_below());
    if (opens) {
      plan_opening(level, walk, around == View::Writable || parent.patterns_below());
    } else if (walk.unmounted_view() != around) {
      plan_guard(level, walk, around, type);
    }
    // An allow here overrides the patterns that were written further up, so they follow it once more.
    for (const auto& [rule, rest] : walk.remaining_patterns()) {
      if (rule->vetted || rule->only_if_present || (!opens && policy_.key(rule->path) != policy_.key(path))) continue;
      const Level::Kind narrowing = rule->effect == Effect::Hide ? Level::Hides : Level::Protects;
      add_once(level.tails[{rule->narrows() ? narrowing : Level::Opens, path, rule->spares_dependencies}],
               ProfileText::tail_regex(rest, Names::Patterns));
    }
  }

  void plan_opening(Level& level, const Walk& walk, bool may_be_writable) {
    const std::string subpath = text_.filter("subpath", walk.path());
    if (walk.unmounted_view() == View::Writable) {
      level.filters[Level::Opens].push_back(subpath);
      // Or one call could put a symlink in its place for the next call's policy to follow.
      if (const auto found = survey_.files.find(walk.path()); found != survey_.files.end())
        found->second == FileType::Directory ? pin(walk.path()) : pin_ancestors(walk.path());
    } else if (walk.unmounted_view() == View::ReadOnly) {
      level.filters[Level::Reveals].push_back(subpath);
      if (may_be_writable) level.filters[Level::Protects].push_back(subpath);
    } else {
      level.filters[Level::Hides].push_back(subpath);
    }
  }

  void plan_guard(Level& level, const Walk& walk, View around, FileType type) {
    const std::string& path = walk.path();
    // `git init` has to create these; the monitor checks what they then hold.
    if (type == FileType::Missing && walk.guard() != nullptr && walk.guard()->vetted) return;
    const Level::Kind kind = walk.unmounted_view() == View::ReadOnly ? Level::Protects : Level::Hides;
    level.filters[kind].push_back(text_.filter("subpath", path));
    if (around != View::Writable) return;
    if (type != FileType::Missing) return pin_ancestors(path);
    // It could be created under another spelling of the same name.
    const Strings movable = movable_ancestors(policy_, path);
    const std::string base = parent_of(movable.empty() ? path : movable.front());
    level.filters[kind].push_back(text_.filter("literal", path));
    level.tails[{kind, base}].push_back(ProfileText::tail_regex(components(path.substr(base.size())), Names::Literal));
  }

  void pin(const std::string& path) {
    pins_.insert(path);
    pin_ancestors(path);
  }

  void pin_ancestors(const std::string& path) {
    for (auto& ancestor : movable_ancestors(policy_, path)) pins_.insert(std::move(ancestor));
  }

  void write_exceptions() {
    text_.append("\n; Some tools list each directory above their own.\n");
    Strings starts{policy_.project, call_.temp + "/tmp"};
    if (!policy_.clone.empty()) starts.push_back(policy_.clone);
    for (const std::string& start : starts) {
      for (std::string at = parent_of(start); at != "/"; at = parent_of(at)) {
        if (Walk::to(policy_, at).unmounted_view() == View::Hidden)
          text_.allow("file-read-data", text_.filter("literal", at));
      }
    }
    for (const auto& directory : policy_.listed) text_.allow(kRead, text_.filter("literal", directory));
    if (policy_.caches.empty()) return;
    text_.append("; Bun and uv clone packages from their caches, where nothing is hidden.\n");
    text_.allow("file-clone", text_.filter("subpath", policy_.caches));
  }

  void write_sockets() {
    // File rules do not stop connect(). A "local" filter on an outbound rule would match every unbound socket.
    text_.append("\n; Unix sockets: only in the project and the session's temp directory, or by grant.\n");
    text_.allow("system-socket", "(socket-domain AF_UNIX)");
    const auto socket = [&](const char* side, const char* kind, const std::string& path) {
      return fmt::format("({} unix-socket {})", side, text_.filter(kind, path));
    };
    Strings places{call_.temp + "/tmp"};
    if (!within(policy_.home, policy_.project)) places.push_back(policy_.project);
    if (!policy_.clone.empty()) places.push_back(policy_.clone);
    for (const auto& place : places) text_.allow("network-bind network-inbound", socket("local", "subpath", place));
    for (const auto& place : places) text_.allow("network-outbound", socket("remote", "subpath", place));
    for (const auto& path : policy_.boundaries) {
      if (places.size() > 1 && within(path, policy_.project) &&
          Walk::to(policy_, path).unmounted_view() == View::Hidden)
        text_.deny("network-outbound", socket("remote", "subpath", path));
    }
    for (const auto& path : reachable_sockets(policy_, survey_))
      text_.allow("network-outbound", socket("remote", "literal", path));
  }

  SeatbeltPlan::Loopback write_loopback() {
    using Others = SeatbeltPlan::Loopback::Others;
    const auto is_allowed = [&](uint16_t port) { return judge_host(policy_, {"localhost", port}).allowed(); };
    std::set<uint16_t> open = call_.job_ports;
    std::set<uint16_t> closed = survey_.closed_ports;
    Others others = policy_.needs_guards.empty() ? Others::IfUnused : Others::Closed;
    for (const NetRule& rule : policy_.net) {
      const uint16_t port = rule.pattern.port;
      if (!is_localhost(rule.pattern.host)) continue;
      if (port != 0) {
        (is_allowed(port) ? open : closed).insert(port);
      } else if (rule.decision == Decision::Deny) {
        others = Others::Closed;
        std::erase_if(open, std::not_fn(is_allowed));
      } else if (rule.pattern.any_port && is_allowed(UINT16_MAX)) {
        others = Others::Open;
      }
    }
    for (const auto& bound : policy_.ceiling) {
      for (const NetRule& rule : bound->allowed.net) {
        const uint16_t port = rule.pattern.port;
        if (!is_localhost(rule.pattern.host)) continue;
        if (port != 0 && is_allowed(port)) open.insert(port);
        if (port != 0 && rule.decision == Decision::Deny) closed.insert(port);
        if (port != 0 || rule.decision != Decision::Deny) continue;
        others = Others::Closed;
        std::erase_if(open, std::not_fn(is_allowed));
      }
    }
    // Only the gateway can judge a request.
    for (const HostPattern& host : hosts_with_request_rules(policy_)) {
      if (host.port != 0 && has_request_rules(policy_, {"localhost", host.port})) closed.insert(host.port);
    }
    if (has_request_rules(policy_, {"localhost", UINT16_MAX})) {
      others = Others::Closed;
      open.clear();
    }
    std::erase_if(open, [&](uint16_t port) { return closed.contains(port); });
    if (survey_.gateway_port != 0) open.insert(survey_.gateway_port);

    text_.append("\n; Servers may listen. Loopback is shared with the host, so connections go only to listed ports.\n");
    text_.allow("network-bind network-inbound",
                policy_.needs_guards.empty() ? "(local ip \"*:*\")" : "(local ip \"localhost:*\")");
    for (const uint16_t port : open) text_.allow("network-outbound", fmt::format("(remote ip \"localhost:{}\")", port));
    if (others != Others::Closed) {
      text_.append(fmt::format("; As it starts, the call opens TCP on the other ports{}.\n",
                               others == Others::IfUnused ? " that nothing listens on" : ""));
    }
    return {others, {open.begin(), open.end()}, {closed.begin(), closed.end()}, survey_.gateway_port};
  }

  const Policy& policy_;
  const Survey& survey_;
  const SeatbeltCall& call_;
  ProfileText text_;
  std::set<std::string> pins_;
};

}  // namespace

std::string SeatbeltCall::session_tag() const { return "cordon." + session; }

std::string SeatbeltCall::call_tag() const { return fmt::format("cordon.{}.{}", session, call); }

SeatbeltPlan plan_seatbelt(const Policy& policy, const Survey& survey, const SeatbeltCall& call) {
  return ProfileWriter(policy, survey, call).write();
}

// Which denials Seatbelt drops beside the wildcard depends on their spelling, so each port is given in all of them.
std::string loopback_rules(const std::set<uint16_t>& closed) {
  ProfileText text;
  text.allow("network-outbound", "(remote tcp \"localhost:*\")");
  for (const uint16_t port : closed) {
    for (const char* protocol : {"ip", "ip4", "ip6", "tcp", "tcp4", "tcp6"})
      text.deny("network-outbound",
                fmt::format(R"((remote {0} "localhost:{1}") (remote {0} "*:{1}"))", protocol, port));
  }
  return text.finish().text;
}

}  // namespace cordon
