#include "session/risk.hpp"

#include <algorithm>

#include "git/checkout.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/address.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

std::string risk_of_host(const std::string& host) {
  const auto pattern = parse_host_pattern(host);
  if (!pattern || pattern->host.starts_with('*')) return "it covers many hosts";
  const bool local = is_localhost(pattern->host) || (is_address(pattern->host) && !looks_public(pattern->host));
  return local ? "it is on this machine or its private network" : "";
}

std::string risk_of_socket(const std::string& path) {
  return contains(path, "docker") || contains(path, "podman") ? "it amounts to full access to this machine"
                                                              : "the program behind it runs outside the sandbox";
}

/// It looks at only so many names, and two directories down.
bool holds_a_checkout(const std::string& directory, int depth, int& names_left) {
  for (const auto& entry : list_directory(open_directory(directory).get())) {
    if (entry.type != FileType::Directory || --names_left < 0) continue;
    const std::string below = join_path(directory, entry.name);
    if (exists(below + "/.git") || (depth < 2 && holds_a_checkout(below, depth + 1, names_left))) return true;
  }
  return false;
}

/// The entry of the home in which one program keeps its files. Empty for the user's documents.
std::string programs_place_in(const std::string& home, const std::string& path) {
  const Strings names = within(path, home) ? components(path.substr(home.size())) : Strings{};
  if (names.empty() || !(names[0].starts_with('.') || names[0] == "Library")) return "";
  const size_t depth = is_one_of(names[0], {".local", "Library"}) ? 3 : (names[0] == ".config" ? 2 : 1);
  return join_path(home,
                   join({names.begin(), names.begin() + static_cast<ptrdiff_t>(std::min(depth, names.size()))}, "/"));
}

bool has_a_programs_extension(const std::string& path) {
  return is_one_of(
      path.substr(std::min(path.rfind('.'), path.size())),
      {".sh",  ".bash", ".zsh", ".fish", ".py", ".pyc", ".pth",   ".js",  ".mjs",     ".cjs",     ".ts",
       ".lua", ".vim",  ".el",  ".rb",   ".pl", ".so",  ".dylib", ".jar", ".service", ".desktop", ".plist"});
}

}  // namespace

Risks::Risks(const Policy& policy, const SessionState& record) : policy_(policy), roots_(record.added_roots) {
  roots_.insert(roots_.end(), record.git_directories.begin(), record.git_directories.end());
  const std::string top = checkout_of(record.project, record.home);
  roots_.push_back(top.empty() ? record.project : top);
  for (const auto& entry : record.search_path) {
    if (entry.starts_with('/')) search_path_.push_back(resolve(entry).path);
  }
}

bool Risks::belongs_to_a_program(const std::string& place) const {
  std::string name = name_of(place);
  if (name.starts_with('.')) name.erase(0, 1);
  name.erase(std::min(name.find_first_of("._"), name.size()));
  const std::string without_rc = name.ends_with("rc") ? name.substr(0, name.size() - 2) : name;
  const auto has_it = [&](const std::string& directory) {
    return within(directory, place) || exists(join_path(directory, name)) || exists(join_path(directory, without_rc));
  };
  const auto is_about_it = [&](const FileRule& rule) {
    return rule.origin.tier <= Tier::Baseline && within(rule.path, place);
  };
  return exists(place + "/bin") || std::any_of(search_path_.begin(), search_path_.end(), has_it) ||
         std::any_of(policy_.files.begin(), policy_.files.end(), is_about_it);
}

std::optional<RunsOutside> Risks::of_writing(const std::string& path, Content content) const {
  if (std::count(search_path_.begin(), search_path_.end(), parent_of(path)) > 0)
    return RunsOutside{"it is on your PATH", path};
  const auto is_root_of_it = [&](const std::string& root) { return within(path, root) && !within(policy_.home, root); };
  if (std::any_of(roots_.begin(), roots_.end(), is_root_of_it)) return {};
  const std::string place = programs_place_in(policy_.home, path);
  if (!place.empty() && (content != Content::Data || has_a_programs_extension(path) || belongs_to_a_program(place)))
    return RunsOutside{"programs outside the sandbox load their settings and code from there", place};
  if (within(path, policy_.project)) return {};
  if (std::string checkout = checkout_of(path, policy_.home); !checkout.empty())
    return RunsOutside{"it is in another checkout, whose scripts and builds run outside the sandbox", checkout};
  return content == Content::Program ? std::optional(RunsOutside{"it is a program outside the project", path})
                                     : std::nullopt;
}

std::string Risks::of_path(const std::string& path, bool writing) const {
  const Walk walk = Walk::to(policy_, path, Via::Command, FileType::File);
  if (walk.view() == View::Hidden) return "it is hidden, and may hold a secret";
  if (!writing) return "";
  if (walk.mark() != nullptr) return "it is protected: something outside the sandbox may run or obey it";
  if (within(policy_.home, path)) return "it holds your whole home";
  for (const char* system : {"/bin", "/boot", "/etc", "/lib", "/opt", "/sbin", "/usr", "/var/spool"}) {
    if (within(path, system)) return "it is part of the system";
  }
  const mode_t mode = examine(path).st_mode;
  if (const auto runs = of_writing(path, S_ISREG(mode) && (mode & 0111) != 0 ? Content::Program : Content::Unknown))
    return runs->why;
  if (std::any_of(search_path_.begin(), search_path_.end(), [&](const auto& entry) { return within(entry, path); }))
    return "it holds a directory of your PATH";
  int names_left = 2000;
  const bool is_root = std::count(roots_.begin(), roots_.end(), path) > 0;
  return !is_root && holds_a_checkout(path, 1, names_left)
             ? "it holds checkouts, whose scripts and builds run outside the sandbox"
             : "";
}

std::string Risks::of(const Access& access) const {
  return std::visit(
      Cases{[&](const ReadFile& file) { return of_path(file.path, false); },
            [&](const WriteFile& file) { return of_path(file.path, true); },
            [](const Connect& connect) { return risk_of_host(connect.host); },
            [](const UseSocket& socket) { return risk_of_socket(socket.path); },
            [](const PassVariable&) -> std::string { return "it may hold a secret, which the agent would see"; },
            [](const UseTool&) -> std::string { return "the tool runs outside the sandbox"; },
            [](const UseSecret&) -> std::string { return "the agent can then act with that secret in your name"; }},
      access);
}

}  // namespace cordon
