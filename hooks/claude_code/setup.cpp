#include "hooks/agents.hpp"
#include "hooks/claude_code/offers.hpp"
#include "hooks/claude_code/settings.hpp"
#include "hooks/setup_tools.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "session/locations.hpp"

namespace cordon::claude_code {
namespace {

// The version that the tests drive. An older one may lack "onFailure", and then runs a tool when its hook fails.
constexpr const char* kOldestClient = "2.1.358";

std::string plugin_directory() {
  const std::string above = parent_of(parent_of(sibling_program("cordon")));
  for (const auto& candidate : {above + "/share/cordon/claude-code", above}) {
    if (exists(candidate + "/.claude-plugin/marketplace.json")) return candidate;
  }
  fail("the plugin is not installed beside this program; run ./install.sh or `cmake --install`");
}

std::vector<int64_t> version_numbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (const auto& part : split(text.substr(0, text.find_first_not_of("0123456789.")), '.'))
    numbers.push_back(parse_number(part).value_or(0));
  return numbers;
}

class ClaudeCodeSetup : public AgentSetup {
 public:
  std::string attach() const override {
    const std::string client = required_client();
    require_client(client, {"plugin", "marketplace", "add", plugin_directory()});
    require_client(client, {"plugin", "install", "cordon@cordon"});
    return kTryStatus;
  }

  std::vector<SetupOffer> offers() const override { return setup_offers(); }

  void detach() const override {
    const std::string client = required_client();
    withdraw_status_line();
    // Each fails if there is nothing to remove, so the result is checked instead.
    run_client(client, {"plugin", "uninstall", "cordon@cordon"});
    run_client(client, {"plugin", "marketplace", "remove", "cordon"});
    if (contains(run_client(client, {"plugin", "list"}).text, "cordon@cordon"))
      throw Error("`claude plugin uninstall cordon@cordon` failed", 1);
  }

  /// The hooks confine, also where plugins are left out. The plugin adds the commands, the module and the MCP server.
  std::string attach_managed() const override {
    const std::string plugin = plugin_directory();
    Json hooks = member(parse_json(read_file(plugin + "/hooks/hooks.json").value_or("")), "hooks");
    if (!hooks.is_object()) fail("{}/hooks/hooks.json is damaged; install Cordon again", plugin);
    for (Json& groups : hooks) {
      for (Json& group : groups) {
        for (Json& hook : group.at("hooks"))
          hook.update(
              {{"command", sibling_program("cordon-hook")}, {"args", Json::array({"claude-code", "--managed"})}});
      }
    }
    const Json settings{
        {"hooks", hooks},
        {"extraKnownMarketplaces", {{"cordon", {{"source", {{"source", "directory"}, {"path", plugin}}}}}}},
        {"enabledPlugins", {{"cordon@cordon", true}}}};
    put_system_file(agent().managed_file(), to_text(settings, 2) + "\n");
    return kTryStatus;
  }

  void detach_managed() const override { put_system_file(agent().managed_file(), ""); }

  std::vector<SetupCheck> check() const override {
    const std::string client = find_client("claude");
    if (client.empty()) return {};
    const std::string version(trim(run_client(client, {"--version"}).text));
    const ClaudeSettings settings(Locations::from_environment().home, current_directory());
    const auto hooks_off = settings.file_that_enables("/disableAllHooks");
    const auto managed_only = settings.file_that_enables("/allowManagedHooksOnly");
    const auto own_sandbox = settings.file_that_enables("/sandbox/enabled");
    return {{"Claude Code is recent enough", version_numbers(version) >= version_numbers(kOldestClient),
             fmt::format("it is {}; `claude update` brings {} or later", escape_controls(version.substr(0, 60)),
                         kOldestClient)},
            {"the plugin is enabled", settings.file_that_enables("/enabledPlugins/cordon@cordon").has_value(),
             "run `cordon setup claude-code`"},
            {"plugins' hooks are switched on", !hooks_off || exists(agent().managed_file()),
             "remove disableAllHooks from " + hooks_off.value_or("")},
            try_hook(agent().traits(), {"--init-only"},
                     managed_only
                         ? fmt::format("allowManagedHooksOnly is set in {}, so the managed settings have to enable "
                                       "cordon@cordon too",
                                       *managed_only)
                         : "run `cordon setup claude-code`"),
            {"Claude Code's own sandbox is off", !own_sandbox,
             "Cordon cannot start inside it; switch it off with /sandbox, or in " + own_sandbox.value_or("")}};
  }

 private:
  static std::string required_client() {
    std::string client = find_client("claude");
    if (client.empty())
      reject("there is no `claude` on your PATH; install Claude Code, then run `cordon setup claude-code`");
    return client;
  }
};

}  // namespace

const AgentSetup& setup() {
  static const ClaudeCodeSetup kSetup;
  return kSetup;
}

}  // namespace cordon::claude_code
