#include "hooks/claude_code/rules.hpp"

#include <algorithm>

#include "git/checkout.hpp"
#include "hooks/claude_code/settings.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "session/binding.hpp"
#include "session/start.hpp"

namespace cordon::claude_code {
namespace {

/// The words after an option, up to the next option.
Strings values_of(const Strings& arguments, const std::string& option) {
  Strings values;
  bool inside = false;
  for (const auto& word : arguments) {
    if (word.starts_with(option + "=")) values.push_back(word.substr(option.size() + 1));
    if (inside && !word.starts_with('-')) values.push_back(word);
    if (word.starts_with('-')) inside = word == option;
  }
  return values;
}

/// The strings in a JSON text, one a line.
std::string as_words(const std::string& text) {
  const Json settings = parse_json(text);
  std::string lines;
  for (const Json& value : settings.is_object() ? settings.flatten() : Json())
    lines += value.is_string() ? value.get<std::string>() + "\n" : "";
  return lines;
}

void guard_the_client(SessionState& record, const std::string& own) {
  record.add_rule({Effect::Hide, own, "Claude Code's login and other projects' transcripts"});
  for (const char* name : {"settings.json", "settings.local.json", "session-env", "shell-snapshots", "rm-guard",
                           "plugins", "dev-mods", ".claude.json"}) {
    record.add_rule(lock_for_agent(join_path(own, name), "Claude Code's settings and start-up files"));
  }
  record.add_rule(lock_for_agent(join_path(record.home, ".claude.json"), "Claude Code's settings and start-up files"));
  for (const char* name : {".claude/settings.json", ".claude/settings.local.json"}) {
    record.add_rule(lock_for_agent(join_path(record.project, name), "these settings can switch Cordon off"));
  }
  for (std::string above = record.project; above != "/";) {
    above = parent_of(above);
    for (const char* name : {".claude", ".mcp.json"}) {
      record.add_rule(
          {Effect::Protect, join_path(above, name), "protected: Claude Code reads it from parent directories too"});
    }
  }
  const std::string plugin = environment_value("CLAUDE_PLUGIN_ROOT");
  if (plugin.starts_with('/')) record.add_rule(lock_for_agent(plugin, "Cordon's plugin"));
}

void open_what_the_model_needs(SessionState& record, const std::string& own, const Json& event) {
  for (const char* name :
       {"shell-snapshots", "rm-guard", "skills", "plugins", "commands", "agents", "plans", "CLAUDE.md"}) {
    record.add_rule({Effect::Read, join_path(own, name), "Claude Code's skills, plans and shell set-up"});
  }
  // The client reads these back by itself, so a symlink among them would hand the model any file.
  const auto for_tools = [&](const std::string& path, const char* reason) {
    record.add_rule(open_to_tools(path, reason));
  };
  for_tools(join_path(own, "plans"), "Claude Code's plans");
  for_tools(join_path(own, "agent-memory"), "Claude Code's memory");
  for (const char* name : {".claude/agent-memory", ".claude/agent-memory-local"})
    for_tools(join_path(record.project, name), "Claude Code's memory");

  const std::string transcripts = parent_of(text_of(event, "transcript_path"));
  if (parent_of(transcripts) == own + "/projects") {
    record.add_rule({Effect::Read, transcripts, "this project's transcripts and saved tool output"});
    for_tools(transcripts + "/memory", "Claude Code's memory");
    for_tools(fmt::format("{}/{}/workflows", transcripts, text_of(event, "session_id")),
              "this conversation's workflow scripts");
  }
  // Memory belongs to the repository, also when the conversation is in a subdirectory or a worktree.
  for (const auto& repository : record.git_directories) {
    std::string name = parent_of(repository);
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
    for_tools(fmt::format("{}/projects/{}/memory", own, name), "Claude Code's memory");
  }

  std::string temp = environment_value("CLAUDE_CODE_TMPDIR");
  for (const auto& base : temp.empty() ? Strings{environment_value("TMPDIR"), "/tmp"} : Strings{temp}) {
    if (!base.starts_with('/')) continue;
    temp = join_path(base, fmt::format("claude-{}", getuid()));
    const std::string conversation = fmt::format("{}/{}/{}", temp, name_of(transcripts), text_of(event, "session_id"));
    record.add_rule({Effect::Read, temp + "/bundled-skills", "Claude Code's skills"});
    for (const char* name : {"/tasks", "/images"})
      record.add_rule({Effect::Read, conversation + name, "this conversation's task output and images"});
    record.add_rule({Effect::Write, conversation + "/scratchpad", "this conversation's scratchpad"});
  }
  if (const std::string scratchpad = text_of(event, "scratchpad_dir"); scratchpad.starts_with('/')) {
    record.add_rule({Effect::Write, scratchpad, "this conversation's scratchpad"});
  }
}

void note_command(SessionState& record, const std::string& role, const Json& entry) {
  const Strings words = shell_split(text_of(entry, "command")).value_or(Strings{});
  // Only the program: an argument may be a token.
  if (!words.empty())
    add_once(record.unconfined, fmt::format("{}: {}", role, escape_controls(words[0].substr(0, 100))));
}

/// The supervisor protects the files that these name.
void note_settings_files(SessionState& record, const std::string& own) {
  for (const auto& path : ClaudeSettings::paths(record.home, record.project)) add_once(record.host_settings, {path});
  for (const auto& managed : ClaudeSettings::managed_directories())
    record.add_host_settings(managed, "managed-mcp.json");
  for (const auto& directory : {own, record.home})
    record.add_host_settings(directory, ".claude.json", {"mcpServers.", "projects." + record.project + ".mcpServers."});
  for (std::string above = record.project; above != "/"; above = parent_of(above)) {
    if (above == record.project || exists(above + "/.mcp.json")) record.add_host_settings(above, ".mcp.json");
  }
  for (const auto& directory : {own, record.project + "/.claude"}) {
    for (const char* pattern : {"skills/*/SKILL.md", "agents/*.md", "commands/*.md"})
      record.add_host_settings(directory, pattern, {"hooks.", "mcpServers."});
  }
  // A plugin from a directory runs from there.
  for (const Json& market : ClaudeSettings::read(own + "/plugins/known_marketplaces.json")) {
    const std::string place = text_of(market, "installLocation");
    if (place.starts_with('/') && !within(record.project, place))
      record.add_rule({.path = place, .reason = "protected: Claude Code runs plugins from there", .for_host = true});
  }
}

void note_what_runs_outside(SessionState& record, const ClaudeSettings& settings, const std::string& own) {
  record.unconfined = {"Claude Code itself, the git commands that it runs, and other plugins' hooks"};
  for (const auto& file : settings.files()) {
    for (const Json& groups : member(file.content, "hooks")) {
      for (const Json& group : groups) {
        for (const Json& hook : member(group, "hooks")) note_command(record, "a hook", hook);
      }
    }
    note_command(record, "the status line", member(file.content, "statusLine"));
    note_command(record, "file suggestions", member(file.content, "fileSuggestion"));
    note_command(record, "the key helper", {{"command", text_of(file.content, "apiKeyHelper")}});
  }
  const Json user =
      ClaudeSettings::read(exists(own + "/.claude.json") ? own + "/.claude.json" : record.home + "/.claude.json");
  const Json shared = ClaudeSettings::read(join_path(record.project, ".mcp.json"));
  for (const Json* holder : {&user, &member(member(user, "projects"), record.project.c_str()), &shared}) {
    for (const Json& server : member(*holder, "mcpServers")) note_command(record, "an MCP server", server);
  }
}

}  // namespace

void add_root(SessionState& record, const std::string& directory) {
  const std::string path = resolve(absolute(directory, record.project, record.home)).path;
  const bool known =
      path == record.project || std::count(record.added_roots.begin(), record.added_roots.end(), path) > 0;
  if (known || file_type(path) != FileType::Directory) return;
  record.added_roots.push_back(path);
  add_git_setup(record, path);
}

void add_client_rules(SessionState& record, const Json& event, int client) {
  const std::string own = ClaudeSettings::directory(record.home);
  const ClaudeSettings settings(record.home, record.project);
  const Strings arguments = process_arguments(client);
  guard_the_client(record, own);
  open_what_the_model_needs(record, own, event);
  note_what_runs_outside(record, settings, own);
  note_settings_files(record, own);
  for (const char* option : {"--plugin-dir", "--settings", "--mcp-config"}) {
    for (const auto& value : values_of(arguments, option)) {
      const std::string path = absolute(value, record.project, record.home);
      const bool is_text = value.starts_with('{');
      for (const NamedFile& named :
           is_text ? files_named_in(as_words(value), record.project, record.home) : std::vector<NamedFile>{})
        record.add_rule({.path = named.path,
                         .reason = fmt::format("protected: Claude Code's {} names it", option),
                         .for_host = true});
      if (!is_text && file_type(path) == FileType::File) add_once(record.host_settings, {path});
      if (!is_text && exists(path))
        record.add_rule({.path = path,
                         .reason = fmt::format("protected: Claude Code was started with it as {}", option),
                         .for_host = true});
    }
  }

  record.placeholders = {".claude"};
  for (const auto& top : {record.project, checkout_of(record.project, record.home)}) {
    if (!top.empty()) add_once(record.worktree_parents, join_path(top, ".claude/worktrees"));
  }
  for (const auto& directory : values_of(arguments, "--add-dir")) add_root(record, directory);
  for (const auto& file : settings.files()) {
    // What a repository ships is not the human's word.
    if (within(file.path, record.project) && file.path != own + "/settings.json") continue;
    for (const Json& directory : member(member(file.content, "permissions"), "additionalDirectories")) {
      if (directory.is_string()) add_root(record, directory.get<std::string>());
    }
  }
}

std::optional<Decisions> parent_of_fork(const std::string& state, const std::string& project, int client) {
  const Strings arguments = process_arguments(client);
  const auto given = [&](const char* option) { return std::count(arguments.begin(), arguments.end(), option) > 0; };
  if (!given("--fork-session")) return std::nullopt;
  for (const char* option : {"--resume", "-r"}) {
    for (const auto& id : values_of(arguments, option)) {
      const auto conversation = is_session_id(id) ? load_conversation(state, id) : std::nullopt;
      if (conversation && !conversation->session.empty()) return SessionDir(state, conversation->session).load();
    }
  }
  // --continue takes the project's latest conversation. One picked from a list could be any, so the fork starts with
  // no grants, and as strict as the strictest of them.
  std::optional<Decisions> found;
  for (const SessionDir& session : SessionDir::all(state)) {
    // A damaged record of this project has to throw, or the fork would start with an older session's grants.
    if (session.project_if_legible() != project) continue;
    const SessionState record = session.load();
    if (record.agent != "claude-code") continue;
    const std::string& profile = record.profile;
    if (given("--continue") || given("-c")) {
      found = record;
    } else if (profile == "strict" || (profile == "readonly" && !found)) {
      found.emplace().profile = profile;
    }
  }
  return found;
}

}  // namespace cordon::claude_code
