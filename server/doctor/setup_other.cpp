#include "assets/assets.hpp"
#include "doctor/setup.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"
#include "policy/profile.hpp"
#include "session/locations.hpp"

namespace cordon {
namespace {

using Files = std::map<std::string, std::string>;
using OrderedJson = nlohmann::ordered_json;

/// The hook refuses by itself after the first, and the host gives up on it after the second.
constexpr int kHookSeconds = 110;
constexpr int kHostSeconds = 130;

/// These hosts run the tool if a hook ends in any other way than status 2 with a message.
std::string hook_line(const Host& host) {
  return fmt::format("{} {} --seconds {} || {{ echo 'cordon: refused; run `cordon doctor`' >&2; exit 2; }}",
                     shell_quote(sibling_program("cordon-hook")), host.name, kHookSeconds);
}

OrderedJson hook_group(const Host& host, int timeout) {
  return {{"hooks", OrderedJson::array({{{"type", "command"}, {"command", hook_line(host)}, {"timeout", timeout}}})}};
}

/// One file, so that a missing installation makes the plugin refuse, where it would otherwise fail to load.
std::string plugin_text(const Host& host) {
  const Json setup{{"hook", sibling_program("cordon-hook")},
                   {"cordon", sibling_program("cordon")},
                   {"seconds", kHookSeconds},
                   {"verbs", verb_names()}};
  std::string bridge(shipped_files().at("integrations/bridge.js"));
  replace_all(bridge, "\nexport ", "\n");
  replace_all(bridge, "JSON.parse('{}')", to_text(setup));
  std::string text(shipped_files().at("integrations/" + host.name + "/cordon.js"));
  replace_all(text, "import { SETUP, ask } from '../bridge.js';", bridge);
  return text;
}

/// The files that are Cordon's alone, below the host's directory.
Files own_files(const Host& host) {
  if (host.name == "opencode") return {{"plugins/cordon.js", plugin_text(host)}};
  if (host.name == "pi") return {{"extensions/cordon.js", plugin_text(host)}};
  if (host.name == "codex") {
    return {{"rules/cordon.rules",
             fmt::format("# Cordon's wrapper cannot start inside Codex's sandbox, and brings its own.\n"
                         "prefix_rule(pattern = [{}, \"shell\"], decision = \"allow\")\n",
                         to_text(sibling_program("cordon-hook")))}};
  }
  OrderedJson group = hook_group(host, kHostSeconds * 1000);
  // Or the client shows the whole command line.
  group["hooks"][0]["name"] = "cordon";
  OrderedJson hooks;
  for (const char* event : {"SessionStart", "BeforeAgent", "BeforeTool", "AfterTool"})
    hooks["hooks"][event].push_back(group);
  const Json manifest{{"name", "cordon"},
                      {"version", CORDON_VERSION},
                      {"mcpServers", {{"cordon", {{"command", sibling_program("cordon")}, {"args", {"mcp"}}}}}}};
  return {{"extensions/cordon/gemini-extension.json", to_text(manifest, 2) + "\n"},
          {"extensions/cordon/hooks/hooks.json", hooks.dump(2) + "\n"}};
}

/// The user's own hooks keep their places, by which Codex remembers that it trusts them.
void edit_codex_hooks(const Host& host, const std::string& file, bool remove) {
  const auto old = read_file(file);
  OrderedJson content = OrderedJson::parse(old.value_or("{}"), nullptr, false);
  try {
    for (const char* event : {"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"}) {
      OrderedJson& groups = content["hooks"][event];
      const auto ours = std::find_if(groups.begin(), groups.end(), [](const OrderedJson& group) {
        return wildcard_match("*/cordon-hook* codex --seconds *", group.dump());
      });
      if (remove && ours != groups.end()) groups.erase(ours);
      if (!remove && ours != groups.end()) *ours = hook_group(host, kHostSeconds);
      if (!remove && ours == groups.end()) groups.push_back(hook_group(host, kHostSeconds));
      if (groups.empty()) content["hooks"].erase(event);
    }
  } catch (const Json::exception&) {
    reject("nothing was changed: {} is not a valid hooks file; repair it first", file);
  }
  if (content.size() == 1 && content["hooks"].empty()) return void(unlink(file.c_str()));
  make_directories(parent_of(file));
  // It may be a symlink into the user's dotfiles.
  replace_file(resolve(file).path, content.dump(2) + "\n", old ? examine(resolve(file).path).st_mode & 0777 : 0600);
}

void set_up_codex(const Host& host, const std::string& directory, bool remove) {
  const std::string client = find_client("codex");
  if (client.empty() && !remove) reject("there is no `codex` on your PATH; install it, then run `cordon setup codex`");
  edit_codex_hooks(host, directory + "/hooks.json", remove);
  if (remove && !client.empty() && exists(directory)) run_client(client, {"mcp", "remove", "cordon"});
  if (remove) return;
  Strings arguments{"mcp", "add", "cordon"};
  // Codex passes a server hardly any variables.
  for (const std::string name : {"XDG_STATE_HOME", "XDG_CONFIG_HOME"}) {
    if (const std::string value = environment_value(name.c_str()); !value.empty())
      arguments.insert(arguments.end(), {"--env", name + "=" + value});
  }
  arguments.insert(arguments.end(), {"--", sibling_program("cordon"), "mcp"});
  require_client(client, arguments);
}

}  // namespace

Reply setup_other(const Host& host, bool remove) {
  const std::string directory = host.directory(Locations::from_environment().home);
  if (host.name == "codex") set_up_codex(host, directory, remove);
  for (const auto& [name, text] : own_files(host)) {
    const std::string file = join_path(directory, name);
    if (remove) {
      if (unlink(file.c_str()) != 0 && errno != ENOENT) fail_errno("cannot remove {}", file);
      for (std::string above = parent_of(file); above != directory && rmdir(above.c_str()) == 0;)
        above = parent_of(above);
    } else {
      make_directories(parent_of(file));
      replace_file(file, text);
    }
  }
  if (remove)
    return {fmt::format("Cordon is detached from {}. New sessions run without it.", host.title), {{"attached", false}}};
  const char* next =
      host.name == "codex"
          ? "Start `codex` and trust the new hooks: until then it runs without them. Then type cordon:status there."
          : "New sessions are confined; try /cordon:status there.";
  return {fmt::format("Cordon is attached to {}. {}\n\nWhat remains open:\n  - {}", host.title, next,
                      join(gaps_of(host), "\n  - ")),
          {{"attached", true}, {"gaps", gaps_of(host)}}};
}

std::vector<Diagnosis> check_other(const Host& host) {
  const std::string directory = host.directory(Locations::from_environment().home);
  const Files files = own_files(host);
  if (!exists(join_path(directory, files.begin()->first))) return {};
  const auto has = [&](const char* name, const std::string& part) {
    return contains(read_file(join_path(directory, name), 16 * kMaxDocument).value_or(""), part);
  };
  const bool codex = host.name == "codex";
  const bool current =
      (!codex || has("hooks.json", to_text(hook_line(host)))) &&
      std::all_of(files.begin(), files.end(), [&](const auto& file) { return has(file.first.c_str(), file.second); });
  std::vector<Diagnosis> rows{
      holds_if(host.title + " is attached to this installation", current, "run `cordon setup " + host.name + "`")};
  if (codex)
    rows.push_back(holds_if("Codex has been told to trust hooks", has("config.toml", "hooks.json:pre_tool_use"),
                            "start `codex`, and trust them"));
  for (const auto& gap : gaps_of(host)) rows.push_back({gap, Health::NotEnforced});
  return rows;
}

}  // namespace cordon
