#include "hooks/agents.hpp"
#include "hooks/rewriting/file_setup.hpp"
#include "os/process.hpp"

namespace cordon::gemini {
namespace {

class GeminiSetup : public FileSetup {
 public:
  using FileSetup::FileSetup;

 protected:
  Strings trial_arguments() const override { return {"--skip-trust", "--prompt", "/cordon:status"}; }

  Variables own_files() const override {
    // Without a name, the client shows the whole command line.
    const nlohmann::ordered_json hook{
        {"type", "command"}, {"command", hook_line()}, {"timeout", kAgentSeconds * 1000}, {"name", "cordon"}};
    nlohmann::ordered_json hooks;
    for (const char* event : {"SessionStart", "BeforeAgent", "BeforeTool", "AfterTool"})
      hooks["hooks"][event][0]["hooks"][0] = hook;
    const Json manifest{{"name", "cordon"},
                        {"version", CORDON_VERSION},
                        {"mcpServers", {{"cordon", {{"command", sibling_program("cordon")}, {"args", {"mcp"}}}}}}};
    return {{"extensions/cordon/gemini-extension.json", to_text(manifest, 2) + "\n"},
            {"extensions/cordon/hooks/hooks.json", hooks.dump(2) + "\n"}};
  }
};

}  // namespace

const AgentSetup& setup() {
  static const GeminiSetup kSetup(dynamic_cast<const RewritingAgent&>(agent()));
  return kSetup;
}

}  // namespace cordon::gemini
