#include "session/hosts.hpp"

#include "os/process.hpp"

namespace cordon {
namespace {

std::string chosen(const char* variable, const std::string& usual) {
  const std::string value = environment_value(variable);
  return value.starts_with('/') ? value : usual;
}

constexpr const char* kSwap = "a background job can swap a symlink under a file tool; that is noticed only afterwards";
constexpr const char* kRewritten = "its own rules for commands see Cordon's wrapper, and so no longer match";

}  // namespace

const std::vector<Host>& other_hosts() {
  static const std::vector<Host> kHosts{
      {"codex",
       "Codex",
       [](const std::string& home) { return chosen("CODEX_HOME", home + "/.codex"); },
       {"skills", "tmp", "AGENTS.md"},
       {".codex"},
       {"the model can name the shell that reads the wrapper, outside; Cordon can refuse that only by the transcript",
        "it runs without hooks until you trust them, and `codex exec` does so in silence",
        "its web search runs at the provider, where Cordon does not see it", kRewritten, kSwap}},
      {"gemini",
       "Gemini CLI",
       [](const std::string& home) { return chosen("GEMINI_CLI_HOME", home) + "/.gemini"; },
       {"skills", "GEMINI.md"},
       {".gemini"},
       {"it reads the project's .env when it starts, and the agent can write that file", kRewritten, kSwap}},
      {"opencode",
       "OpenCode",
       [](const std::string& home) { return chosen("XDG_CONFIG_HOME", home + "/.config") + "/opencode"; },
       {"skills", "AGENTS.md", "~/.local/share/opencode/tool-output"},
       {".opencode", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"},
       {"it runs formatters and language servers outside the sandbox, also ones that the agent has written",
        "it reads AGENTS.md and its kin with no hook, also if the agent has made one a symlink to a hidden file",
        "with --pure, or if it cannot load the plugin, it runs without Cordon and does not say so", kRewritten, kSwap}},
      {"pi",
       "pi",
       [](const std::string& home) { return chosen("PI_CODING_AGENT_DIR", home + "/.pi/agent"); },
       {"skills", "bin", "AGENTS.md"},
       {".pi"},
       {"with --no-extensions it runs without Cordon", kSwap}}};
  return kHosts;
}

const Host* find_host(std::string_view name) {
  for (const Host& host : other_hosts()) {
    if (host.name == name) return &host;
  }
  return nullptr;
}

const Strings& verb_names() {
  static const Strings kVerbs{"status",  "allow", "deny",   "revoke",  "profile",  "why",
                              "log",     "trust", "accept", "exec",    "diff",     "apply",
                              "discard", "undo",  "learn",  "untaint", "dashboard"};
  return kVerbs;
}

Strings gaps_of(const Host& host) {
  Strings gaps;
  for (const auto& gap : host.gaps) gaps.push_back(host.title + ": " + gap);
  gaps.push_back("to close these, confine all of it: cordon run --profile " + host.name + " -- " + host.name);
  return gaps;
}

}  // namespace cordon
