#include "session/registries.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "policy/judge.hpp"
#include "session/policy_source.hpp"

namespace cordon {
namespace {

constexpr int kToolSeconds = 10;

using LineFilter = std::function<bool(const std::string& lower_case_line)>;

Strings urls_in(std::string_view text) {
  Strings urls;
  for (size_t at = text.find("http"); at != kNone; at = text.find("http", at + 1)) {
    if (!text.substr(at).starts_with("http://") && !text.substr(at).starts_with("https://")) continue;
    urls.emplace_back(text.substr(at, text.find_first_of(" \t\r\n\"',|<", at) - at));
    at += urls.back().size() - 1;
  }
  return urls;
}

std::string without_xml_comments(std::string text) {
  for (size_t at = text.find("<!--"); at != kNone; at = text.find("<!--", at))
    text.erase(at, text.find("-->", at) - at);
  return text;
}

bool names_no_proxy(const std::string& line) {
  const std::string key = line.substr(0, line.find("://"));
  return !contains(key, "proxy") && !wildcard_match("http*: *", key);
}

class RegistryFinder {
 public:
  RegistryFinder(SessionState& record, const Policy& policy, const std::string& state)
      : record_(record), policy_(policy), state_(state) {}

  Strings find() {
    find_npm();
    for (const char* name : {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX",
                             "UV_EXTRA_INDEX_URL", "GOPROXY", "CONDA_CHANNEL_ALIAS", "CONDA_CHANNELS"}) {
      add(variable(name));
    }
    for (const auto& [name, value] : record_.user_environment) {
      if (wildcard_match("CARGO_REGISTRIES_*_INDEX", name)) add(value);
    }
    const std::string cargo = variable("CARGO_HOME").empty() ? "~/.cargo" : variable("CARGO_HOME");
    for (const std::string& file : Strings{"/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf",
                                           "~/Library/Application Support/pip/pip.conf", variable("PIP_CONFIG_FILE"),
                                           "/etc/uv/uv.toml", "~/.config/uv/uv.toml", cargo + "/config.toml",
                                           cargo + "/config", "/etc/conda/.condarc", "~/.condarc", "~/.mambarc"}) {
      add(lines_of(file, names_no_proxy));
    }
    for (const char* file : {"~/.config/go/env", "~/Library/Application Support/go/env"}) {
      add(lines_of(file, [](const auto& line) { return line.starts_with("goproxy="); }));
    }
    find_maven();
    find_apt();
    // These know their default channels' address themselves.
    for (const char* tool : {"conda", "micromamba"})
      add(to_text(member(parse_json(ask(tool, {"info", "--json"})), "channels")));
    return {hosts_.begin(), hosts_.end()};
  }

 private:
  std::string variable(const std::string& name) const {
    for (const auto& [key, value] : record_.user_environment) {
      if (lower(key) == lower(name)) return value;
    }
    return "";
  }

  void add(std::string_view text) {
    for (const auto& url : urls_in(text)) {
      const auto endpoint = parse_endpoint(url);
      if (!endpoint) continue;
      // With its port, a mirror on this machine is reachable too. Without, so is a redirect from http to https.
      hosts_.insert(endpoint->text());
      if (endpoint->port == 80) hosts_.insert(Endpoint{endpoint->host, 443}.text());
    }
  }

  std::string content_of(const std::string& typed) const {
    if (typed.empty()) return "";
    const std::string path = absolute(typed, record_.project, record_.home);
    return agent_can_influence(policy_, resolve(path)) ? ""
                                                       : read_untrusted(resolve(path).path, kMaxDocument).value_or("");
  }

  std::string lines_of(const std::string& file, const LineFilter& wanted) const {
    std::string kept;
    for (const auto& line : split(content_of(file), '\n')) {
      const std::string text(trim(line.substr(0, line.find(" #"))));
      if (!text.starts_with('#') && !text.starts_with(';') && wanted(lower(text))) kept += text + "\n";
    }
    return kept;
  }

  /// What a tool prints. It runs in "/", where no project's configuration applies.
  std::string ask(const std::string& tool, Strings arguments) const {
    const Strings search = safe_search_path(policy_, record_.search_path);
    const auto directory = std::find_if(search.begin(), search.end(), [&](const auto& entry) {
      return access(join_path(entry, tool).c_str(), X_OK) == 0 &&
             !agent_can_influence(policy_, resolve(join_path(entry, tool)));
    });
    // With the home as the project, the tool itself would read files that the agent can write.
    if (directory == search.end() || Walk::to(policy_, record_.home).view() == View::Writable) return "";
    const std::string program = join_path(*directory, tool);
    std::string stamps = program;
    for (const auto& file :
         {program, *directory + "/../etc/npmrc", record_.home + "/.npmrc", record_.home + "/.condarc"})
      stamps += file_stamp(file);
    const std::string cache = fmt::format("{}/registries/{:016x}", state_, name_hash(stamps));
    if (auto known = read_file(cache)) return *known;
    arguments.insert(arguments.begin(), program);
    const Output output =
        capture({arguments, {"HOME=" + record_.home, "PATH=" + join(search, ":")}, "/", kToolSeconds});
    if (output.status != 0) return "";
    make_directories(parent_of(cache));
    replace_file(cache, output.text);
    return output.text;
  }

  void find_npm() {
    const std::string file = variable("NPM_CONFIG_USERCONFIG").empty() ? "~/.npmrc" : variable("NPM_CONFIG_USERCONFIG");
    const auto key_of = [](const std::string& line) { return std::string(trim(line.substr(0, line.find('=')))); };
    add(lines_of(file, [&](const auto& line) { return key_of(line).ends_with("registry"); }));
    Strings main = urls_in(variable("NPM_CONFIG_REGISTRY"));
    if (main.empty()) main = urls_in(lines_of(file, [&](const auto& line) { return key_of(line) == "registry"; }));
    if (main.empty()) main = urls_in(ask("npm", {"config", "get", "registry", "--no-update-notifier", "--logs-max=0"}));
    if (main.empty()) return;
    add(main.back());
    // ~/.npmrc is hidden for the tokens in it, so npm has to be told.
    if (!contains(main.back(), "@")) record_.npm_registry = main.back();
  }

  void find_maven() {
    for (const char* file : {"~/.m2/settings.xml", "/etc/maven/settings.xml"}) {
      const std::string text = without_xml_comments(content_of(file));
      for (size_t at = text.find("<url>"); at != kNone; at = text.find("<url>", at + 1)) {
        const std::string url = text.substr(at, text.find("</", at) - at);
        // Maven's own settings block plain http by mirroring it to this address.
        if (!contains(url, "//0.0.0.0")) add(url);
      }
    }
  }

  void find_apt() {
    Strings files{"/etc/apt/sources.list"};
    for (const auto& name : list_names("/etc/apt/sources.list.d")) {
      if (name.ends_with(".list") || name.ends_with(".sources")) files.push_back("/etc/apt/sources.list.d/" + name);
    }
    for (const auto& file : files)
      add(lines_of(file, [](const auto& line) { return line.starts_with("deb") || line.starts_with("uris:"); }));
  }

  SessionState& record_;
  const Policy& policy_;
  const std::string& state_;
  std::set<std::string> hosts_;
};

}  // namespace

void find_registries(SessionState& record, const Policy& policy, const std::string& state) {
  record.registries = RegistryFinder(record, policy, state).find();
  record.registries_known = true;
}

}  // namespace cordon
