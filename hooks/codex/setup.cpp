#include <algorithm>

#include "hooks/agents.hpp"
#include "hooks/codex/requirements.hpp"
#include "hooks/rewriting/file_setup.hpp"
#include "hooks/setup_tools.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon::codex {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr std::array kCodexEvents{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"};
constexpr const char* kSystemConfig = "/etc/codex/config.toml";

/// The user's own hooks keep their places, by which Codex remembers that it trusts them.
/// With a null group, Cordon's are taken out.
void edit_hooks(const std::string& file, const OrderedJson& wanted) {
  const bool remove = wanted.is_null();
  const auto old = read_file(file);
  OrderedJson content = OrderedJson::parse(old.value_or("{}"), nullptr, false);
  try {
    for (const char* event : kCodexEvents) {
      OrderedJson& groups = content["hooks"][event];
      const auto ours = std::find_if(groups.begin(), groups.end(), [](const OrderedJson& group) {
        return wildcard_match("*/cordon-hook* codex --seconds *", group.dump());
      });
      if (remove && ours != groups.end()) groups.erase(ours);
      if (!remove && ours != groups.end()) *ours = wanted;
      if (!remove && ours == groups.end()) groups.push_back(wanted);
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

class CodexSetup : public FileSetup {
 public:
  using FileSetup::FileSetup;

  std::string attach() const override {
    const std::string client = find_client("codex");
    if (client.empty()) reject("there is no `codex` on your PATH; install it, then run `cordon setup codex`");
    OrderedJson group;
    group["hooks"][0] = {{"type", "command"}, {"command", hook_line()}, {"timeout", kAgentSeconds}};
    edit_hooks(directory() + "/hooks.json", group);
    Strings arguments{"mcp", "add", "cordon"};
    // Codex passes a server hardly any variables.
    for (const std::string name : {"XDG_STATE_HOME", "XDG_CONFIG_HOME"}) {
      if (const std::string value = environment_value(name.c_str()); !value.empty())
        arguments.insert(arguments.end(), {"--env", name + "=" + value});
    }
    arguments.insert(arguments.end(), {"--", sibling_program("cordon"), "mcp"});
    require_client(client, arguments);
    FileSetup::attach();
    return "Start `codex` and trust the new hooks: until then it runs without them. Then type cordon:status there.";
  }

  void detach() const override {
    edit_hooks(directory() + "/hooks.json", nullptr);
    const std::string client = find_client("codex");
    if (!client.empty() && exists(directory())) run_client(client, {"mcp", "remove", "cordon"});
    FileSetup::detach();
  }

  std::string attach_managed() const override {
    Strings hooks;
    for (const char* event : kCodexEvents) {
      hooks.push_back(fmt::format("[[hooks.{}]]", event));
      hooks.push_back(fmt::format(R"(hooks = [{{ type = "command", command = {}, timeout = {} }}])",
                                  to_text(hook_line(Attachment::Managed)), kAgentSeconds));
    }
    const Strings server{"[mcp_servers.cordon]", "command = " + to_text(sibling_program("cordon")), R"(args = ["mcp"])",
                         R"(env_vars = ["XDG_STATE_HOME", "XDG_CONFIG_HOME"])"};
    const std::string requirements = with_cordons_lines(
        with_hooks_required(without_cordons_lines(read_file(kRequirementsFile).value_or("")), kRequirementsFile), hooks,
        kRequirementsFile);
    const std::string config =
        with_cordons_lines(without_cordons_lines(read_file(kSystemConfig).value_or("")), server, kSystemConfig);
    for (const auto& [name, text] : own_files()) put_system_file(join_path(parent_of(kSystemConfig), name), text);
    put_system_file(kSystemConfig, config);
    put_system_file(kRequirementsFile, requirements);
    return "New sessions are confined, and nobody has to trust a hook first.";
  }

  void detach_managed() const override {
    for (const auto& [name, text] : own_files()) put_system_file(join_path(parent_of(kSystemConfig), name), "");
    for (const char* file : {kRequirementsFile, kSystemConfig}) {
      const std::string old = read_file(file).value_or("");
      if (without_cordons_lines(old) != old) put_system_file(file, without_cordons_lines(old));
    }
  }

  std::vector<SetupCheck> check() const override {
    if (const std::string required = read_file(kRequirementsFile).value_or("");
        without_cordons_lines(required) != required) {
      const std::string fix = "as root, run `cordon setup codex --managed`";
      return {{"Codex's requirements attach this installation",
               contains(required, to_text(hook_line(Attachment::Managed))), fix},
              try_hook(agent().traits(), trial_arguments(), fix, trial_seconds())};
    }
    std::vector<SetupCheck> checks = FileSetup::check();
    if (checks.empty()) return checks;
    checks[0].good = checks[0].good && file_holds("hooks.json", to_text(hook_line()));
    checks.push_back({"Codex has been told to trust hooks", file_holds("config.toml", "hooks.json:pre_tool_use"),
                      "start `codex`, and trust them"});
    return checks;
  }

 protected:
  Strings trial_arguments() const override { return {"exec", "--ephemeral", "--skip-git-repo-check", "cordon:status"}; }

  Variables own_files() const override {
    return {{"rules/cordon.rules",
             fmt::format("# Cordon's wrapper cannot start inside Codex's sandbox, and brings its own.\n"
                         "prefix_rule(pattern = [{}, \"shell\"], decision = \"allow\")\n",
                         to_text(sibling_program("cordon-hook")))}};
  }
};

}  // namespace

const AgentSetup& setup() {
  static const CodexSetup kSetup(dynamic_cast<const RewritingAgent&>(agent()));
  return kSetup;
}

}  // namespace cordon::codex
