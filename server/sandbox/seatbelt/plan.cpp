#include "sandbox/seatbelt/plan.hpp"

#include <algorithm>
#include <cctype>

#include "assets/assets.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/profile.hpp"
#include "policy/walk.hpp"

// Among rules for one operation the last match wins, so the rules go from shallow paths to deep ones. A rule for a
// specific operation beats a wildcard in any order, so allows and denies use the very same operation names.

namespace cordon {
namespace {

constexpr const char* kRead = "file-read*";
constexpr const char* kWrite = "file-write* file-link";
constexpr const char* kBoth = "file-read* file-write* file-link";
constexpr size_t kMaxString = 1023;

enum class Names { Literal, Patterns };

/// Regular expressions are case-sensitive and the file system is not.
std::string name_regex(const std::string& name, Names names) {
  std::string regex;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (names == Names::Patterns && (c == '*' || c == '?')) {
      regex += c == '*' ? "[^/]*" : "[^/]";
    } else if (std::isalpha(byte) != 0) {
      regex += {'[', static_cast<char>(std::tolower(byte)), static_cast<char>(std::toupper(byte)), ']'};
    } else if (contains(".*?+(){}|$", std::string(1, c))) {
      regex += {'[', c, ']'};
    } else {
      regex += contains("^[]\\", std::string(1, c)) ? std::string{'\\', c} : std::string{c};
    }
  }
  return regex;
}

/// Counts the base's components instead of spelling them: a subpath filter beside it checks their names.
std::string tail_regex(const std::string& base, const Strings& tail, Names names) {
  std::string regex = "^";
  for (size_t depth = components(base).size(); depth > 0; --depth) regex += "/[^/]+";
  for (const auto& name : tail)
    regex += names == Names::Patterns && name == "**" ? "(/[^/]+)*" : "/" + name_regex(name, names);
  return regex + "(/|$)";
}

class ProfileWriter {
 public:
  ProfileWriter(const Policy& policy, const Survey& survey, const SeatbeltCall& call)
      : policy_(policy), survey_(survey), call_(call) {}

  SeatbeltPlan write() {
    profile_.text = fmt::format("(version 1)\n(define tag \"cordon call {} of {}\")\n", call_.call, call_.session);
    include("processes");
    include("services");
    for (const Feature feature : policy_.features) {
      const std::string name = word_for(feature);
      if (shipped_files().contains("seatbelt/" + name + ".sb")) include(name);
    }
    for (const auto& service : policy_.mach_services) {
      allow("mach-lookup", service.ends_with('*') ? filter("global-name-prefix", service.substr(0, service.size() - 1))
                                                  : filter("global-name", service));
    }
    profile_.text += fmt::format(
        "\n; Tags by which the supervisor knows this call's processes.\n"
        "(allow mach-lookup (global-name \"cordon.confined\") (global-name \"{}\") (global-name \"{}\"))\n",
        call_.session_tag(), call_.call_tag());
    profile_.text += "\n; The policy's file rules, from shallow to deep.\n";
    write_files();
    profile_.text += "\n; Renaming one of these would carry a guarded path away from its rule.\n";
    for (const auto& path : pins_) deny("file-write-unlink", filter("literal", path));
    include("files");
    write_network();
    require_affordable(profile_.parameters.size(), survey_, policy_);
    return std::move(profile_);
  }

 private:
  void include(const std::string& name) {
    profile_.text.append("\n").append(shipped_files().at("seatbelt/" + name + ".sb"));
  }

  std::string filter(const char* kind, const std::string& value) {
    if (value.size() > kMaxString)
      fail("Seatbelt cannot take a rule as long as the one for {}", escape_controls(value.substr(0, 200)));
    const auto [known, added] = names_.try_emplace(value, fmt::format("P{}", names_.size() + 1));
    if (added) profile_.parameters.emplace_back(known->second, value);
    return fmt::format("({} (param \"{}\"))", kind, known->second);
  }

  std::string below(const std::string& base, const Strings& tail, Names names, const std::string& more = "") {
    const std::string subpath = filter("subpath", base);
    return fmt::format("(require-all {} {}{})", subpath, filter("regex", tail_regex(base, tail, names)), more);
  }

  std::string except_in_dependencies(const std::string& base, Strings tail) {
    tail.insert(tail.begin(), {"**", kDependencies});
    return fmt::format(" (require-not {})", filter("regex", tail_regex(base, tail, Names::Patterns)));
  }

  void allow(const char* operations, const std::string& filters) {
    profile_.text += fmt::format("(allow {} {})\n", operations, filters);
  }

  void deny(const char* operations, const std::string& filters) {
    profile_.text += fmt::format("(deny {} {} (with message tag))\n", operations, filters);
  }

  void write_files() {
    std::set<std::string> paths(policy_.boundaries.begin(), policy_.boundaries.end());
    std::set<std::string> opened;
    for (const FileRule& rule : policy_.files) {
      if (!rule.narrows() && !rule.tools_only) opened.insert(rule.path);
      if (!rule.narrows() || (!rule.pattern.empty() && !rule.only_if_present)) paths.insert(rule.path);
    }
    for (const auto& [path, type] : survey_.files) paths.insert(path);
    Strings ordered(paths.begin(), paths.end());
    std::stable_sort(ordered.begin(), ordered.end(),
                     [](const auto& a, const auto& b) { return components(a).size() < components(b).size(); });
    for (const auto& path : ordered) write_path(path, opened.contains(path));
  }

  void write_path(const std::string& path, bool opens) {
    const auto found = survey_.files.find(path);
    const FileType type = found == survey_.files.end() ? FileType::Missing : found->second;
    const Walk walk = Walk::to(policy_, path, Via::Command, type == FileType::Missing ? FileType::Directory : type);
    const View around = path == "/" ? View::Hidden : Walk::to(policy_, parent_of(path)).view();
    if (type == FileType::Symlink && around == View::Writable) pin(path);
    if (opens) {
      write_opening(walk);
    } else if (walk.view() != around) {
      write_guard(walk, around, type);
    }
    // An allow here overrides the patterns that were written further up, so they follow it once more.
    for (const auto& [rule, rest] : walk.remaining_patterns()) {
      if (rule->vetted || rule->only_if_present || (!opens && policy_.key(rule->path) != policy_.key(path))) continue;
      deny(rule->effect == Effect::Hide ? kBoth : kWrite,
           below(path, rest, Names::Patterns, rule->spares_dependencies ? except_in_dependencies(path, rest) : ""));
    }
  }

  void write_opening(const Walk& walk) {
    const std::string subpath = filter("subpath", walk.path());
    if (walk.view() == View::Writable) {
      allow(kBoth, subpath);
      // Or one call could put a symlink in its place for the next call's policy to follow.
      if (const auto found = survey_.files.find(walk.path()); found != survey_.files.end())
        found->second == FileType::Directory ? pin(walk.path()) : pin_ancestors(walk.path());
    } else if (walk.view() == View::ReadOnly) {
      allow(kRead, subpath);
      deny(kWrite, subpath);
    } else {
      deny(kBoth, subpath);
    }
  }

  void write_guard(const Walk& walk, View around, FileType type) {
    const std::string& path = walk.path();
    // `git init` has to create these; the monitor checks what they then hold.
    if (type == FileType::Missing && walk.guard() != nullptr && walk.guard()->vetted) return;
    const char* operations = walk.view() == View::ReadOnly ? kWrite : kBoth;
    if (around != View::Writable) {
      deny(operations, filter("subpath", path));
      return;
    }
    std::string filters = filter("literal", path);
    filters += " " + filter("subpath", path);
    if (type == FileType::Missing) {
      // It could be created under another spelling of the same name.
      const Strings movable = movable_ancestors(policy_, path);
      const std::string base = parent_of(movable.empty() ? path : movable.front());
      filters += " " + below(base, components(path.substr(base.size())), Names::Literal);
    } else {
      pin_ancestors(path);
    }
    deny(operations, filters);
  }

  void pin(const std::string& path) {
    pins_.insert(path);
    pin_ancestors(path);
  }

  void pin_ancestors(const std::string& path) {
    for (auto& ancestor : movable_ancestors(policy_, path)) pins_.insert(std::move(ancestor));
  }

  void write_network() {
    // File rules do not stop connect(). A "local" filter on an outbound rule would match every unbound socket.
    profile_.text += "\n; Unix sockets: only in the project and the session's temp directory, or by grant.\n";
    allow("system-socket", "(socket-domain AF_UNIX)");
    Strings places{call_.temp + "/tmp"};
    if (!within(policy_.home, policy_.project)) places.push_back(policy_.project);
    for (const auto& place : places) {
      allow("network-bind network-inbound", fmt::format("(local unix-socket {})", filter("subpath", place)));
      allow("network-outbound", fmt::format("(remote unix-socket {})", filter("subpath", place)));
    }
    for (const auto& path : policy_.boundaries) {
      if (!within(path, policy_.project) || Walk::to(policy_, path).view() != View::Hidden || places.size() == 1)
        continue;
      deny("network-outbound", fmt::format("(remote unix-socket {})", filter("subpath", path)));
    }
    for (const auto& path : reachable_sockets(policy_, survey_)) {
      allow("network-outbound", fmt::format("(remote unix-socket {})", filter("literal", path)));
    }
    profile_.text +=
        "\n; Servers may listen. Loopback is shared with the host, so connections go only to listed ports.\n";
    allow("network-bind network-inbound", "(local ip \"localhost:*\")");
    for (const uint16_t port : call_.loopback_ports)
      allow("network-outbound", fmt::format("(remote ip \"localhost:{}\")", port));
  }

  const Policy& policy_;
  const Survey& survey_;
  const SeatbeltCall& call_;
  SeatbeltPlan profile_;
  std::map<std::string, std::string> names_;
  std::set<std::string> pins_;
};

std::string string_literal(const std::string& value) {
  if (escape_controls(value) != value) fail("{} cannot be written into a profile's text", escape_controls(value));
  std::string literal = "\"";
  for (const char c : value) literal += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return literal + "\"";
}

}  // namespace

std::string SeatbeltCall::session_tag() const { return "cordon." + session; }

std::string SeatbeltCall::call_tag() const { return fmt::format("cordon.{}.{}", session, call); }

std::string standalone_text(const SeatbeltPlan& plan) {
  const auto& [text, parameters] = plan;
  constexpr std::string_view kOpen = "(param \"";
  std::map<std::string, std::string> values(parameters.begin(), parameters.end());
  values["TERMINAL"] = "/dev/tty";
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(kOpen); at != std::string::npos; at = text.find(kOpen, done)) {
    const size_t name = at + kOpen.size();
    const size_t end = text.find("\")", name);
    result += text.substr(done, at - done) + string_literal(values.at(text.substr(name, end - name)));
    done = end + 2;
  }
  return result + text.substr(done);
}

SeatbeltPlan plan_seatbelt(const Policy& policy, const Survey& survey, const SeatbeltCall& call) {
  return ProfileWriter(policy, survey, call).write();
}

}  // namespace cordon
