#include "protocol/verb_table.hpp"

#include <fmt/format.h>

#include <array>

namespace cordon {
namespace {

using VerbKind = VerbInfo::Kind;

constexpr auto kVerbs = std::to_array<VerbInfo>({
    {"status", VerbKind::Shows, "[--line]", "Show what waits for you, and what the agent may do",
     "--line prints one line, for a status line.", "info state show ls list grants"},
    {"allow", VerbKind::Changes, "NUMBER... | [KIND] TARGET... [--for 10m | --once | --save]", "Let the agent do more",
     "@allow 2 3                    what these refusals or requests were about\n"
     "@allow example.com            a host; localhost:5432 is a service of yours\n"
     "@allow write ~/data           a path to change; with read, one to look at\n"
     "@allow env DATABASE_URL       a variable, which the agent then sees\n"
     "@allow secret npm.corp.test   your login for a host, which it does not see\n"
     "@allow secret gpg             signatures by GnuPG; ssh works likewise\n"
     "@allow socket PATH            a Unix socket; tool NAME is for one of the agent's tools\n"
     "\n"
     "A grant lasts for the session. --for ends it sooner, and --once after one call.\n"
     "--save keeps it for the project, and also works when no session is running.",
     "grant permit add approve enable yes whitelist"},
    {"deny", VerbKind::Changes, "NUMBER... | [KIND] TARGET... [--for 10m | --save]",
     "Turn a request down, or let the agent do less",
     "@deny 2                 says no to that request\n"
     "@deny read ~/notes      hides a path; a pattern such as **/*.pem works too\n"
     "@deny net '*'           closes the network",
     "block forbid disallow reject no hide protect"},
    {"revoke", VerbKind::Changes, "[KIND] TARGET... | all [--kill]", "Take back what you have allowed or denied",
     "all takes back everything that you have allowed, saved or not, and leaves what you have denied.\n"
     "A running job keeps the files that it was allowed; --kill stops such jobs.",
     "unallow ungrant remove rm reset"},
    {"why", VerbKind::Shows, "[KIND] TARGET", "Say whether something is allowed, and by which rule",
     "@why write ~/data\n\nIt exits with 0 if the answer is yes, and with 1 if not.", "explain can test"},
    {"undo", VerbKind::Changes, "[NUMBER] [PATH...] [--dry-run] [--exact] | --list",
     "Take back what the agent did to the project",
     "@undo              the last call that changed something\n"
     "@undo --list       the calls, each with its number and its changes\n"
     "@undo 7            call 7 and all after it\n"
     "\n"
     "Your own work stays, unless you add --exact. --dry-run only shows the diff.",
     "revert rollback restore back checkpoints"},
    {"diff", VerbKind::Shows, "[PATH...] [--all]", "Show the changes that are held for your review",
     "What the agent writes to your home, to git's hooks or to settings is held: it sees its\n"
     "version, and your files are unchanged. --all adds caches and files that git ignores.",
     "changes review pending held"},
    {"apply", VerbKind::Changes, "[PATH...] [--all]", "Write held changes to your real files",
     "A file that something outside the sandbox could run is written only if you name it.", "land merge commit keep"},
    {"discard", VerbKind::Changes, "[PATH...] | --list | --restore NUMBER", "Drop held changes",
     "They are kept for 30 days: --list shows them, and --restore holds them again.", "drop clean clear"},
    {"profile", VerbKind::Changes, "[NAME] [+ADDON] [-ADDON] [--save]", "List the profiles, or switch",
     "@profile strict        switches, and drops the add-ons\n"
     "@profile +ssh          adds one; -ssh drops it\n"
     "\n"
     "With --save, the project's later sessions start like that too.",
     "profiles mode use switch"},
    {"log", VerbKind::Shows, "[--denied] [--all] [--follow] [--format text|json|otlp] | --verify",
     "Show what has happened",
     "It shows the last 40 entries, or --all. --denied leaves only the refusals.\n"
     "--format otlp exports OpenTelemetry logs. --verify checks that no entry was changed, moved or removed.",
     "history journal refusals denied"},
    {"learn", VerbKind::Shows, "", "Print a profile that allows what was refused", "", ""},
    {"dashboard", VerbKind::Shows, "", "Watch the session in your browser", "", "ui web open gui"},
    {"exec", VerbKind::Changes, "COMMAND", "Run a command of your own outside the sandbox", "", "sudo shell sh"},
    {"trust", VerbKind::Changes, "[HASH]", "Show what the project's .cordon.json asks for, or accept it",
     "Until you accept it, only the parts that narrow the sandbox apply.", ""},
    {"untaint", VerbKind::Changes, "", "Restore what was suspended when the agent read untrusted content", "", ""},
    {"accept", VerbKind::Changes, "landlock [--undo]", "Let agents run where Linux allows only the weaker sandbox",
     "`cordon doctor` lists its limits, and says how to get the full one.", ""},
    {"help", VerbKind::Shows, "[COMMAND]", "List the commands, or explain one", "", "? man usage commands"},
    {"check", VerbKind::Terminal, "[--profile NAME|FILE]", "Say what an agent would run into in this project",
     "It lists what will be refused or dropped, and the credentials that the agent could read,\n"
     "each with its command. It exits with 1 while something that the project needs will be refused.",
     "preflight audit scan"},
    {"run", VerbKind::Terminal, "[--profile NAME|FILE] [--session ID] -- COMMAND...", "Run a command in the sandbox",
     "The current directory is the project. Without --session, the session ends with the command.", "start"},
    {"headless", VerbKind::Terminal, "[--format json|otlp] -- AGENT...", "Run an agent with nobody to ask",
     "The agent needs Cordon attached. Its requests are refused at once. Standard output gets the journal\n"
     "and then a summary of refusals and changes, and standard error gets the agent's own output.",
     "unattended batch ci"},
    {"setup", VerbKind::Terminal, "AGENT [--status-line] [--import] | AGENT [--managed] [--remove]",
     "Attach Cordon to an agent, or detach it",
     "AGENT is claude-code, codex, gemini, opencode or pi. For Claude Code, --status-line adds Cordon's\n"
     "status line, and --import turns its own sandbox settings into a profile and switches that sandbox off.\n"
     "As root, --managed attaches Claude Code or Codex for every user, who cannot then switch Cordon off.",
     "install init uninstall disable off"},
    {"import", VerbKind::Terminal, "FILE",
     "Print a profile for Claude Code's sandbox settings, or an .srt-settings.json",
     "Comments in the profile name what has no equivalent.", "migrate convert"},
    {"doctor", VerbKind::Terminal, "[--quick]", "Try each protection on this machine", "", "diagnose selftest"},
    {"session", VerbKind::Terminal, "list [--all] | stop ID | prune [--containers]",
     "List sessions, end one, or free what old ones have left", "", "sessions stop kill ps prune"},
    {"policy", VerbKind::Terminal,
     "check FILE [--ceiling FILE] | show [--profile NAME|FILE] [--backend NAME] [--session ID]",
     "Check a profile, or print the rules that the kernel gets",
     "With --ceiling, it exits with 1 if the profile asks for more than that file allows.", "rules validate"},
    {"mcp", VerbKind::Terminal, "[--session ID]", "Serve the sandbox's tools over MCP", "", "serve"},
    {"mcp-wrap", VerbKind::Terminal, "[--profile NAME|FILE] -- SERVER...", "Run another MCP server in the sandbox", "",
     "wrap"},
});

const VerbInfo* likeliest_verb(const std::string& word) {
  Strings names;
  for (const VerbInfo& verb : kVerbs) {
    if (contains(fmt::format(" {} ", verb.synonyms), " " + word + " ")) return &verb;
    names.emplace_back(verb.name);
  }
  return find_verb(close_match(word, names));
}

}  // namespace

std::span<const VerbInfo> verb_table() { return kVerbs; }

const VerbInfo* find_verb(std::string_view name) {
  const auto* found =
      std::find_if(kVerbs.begin(), kVerbs.end(), [&](const VerbInfo& verb) { return verb.name == name; });
  return found == kVerbs.end() ? nullptr : found;
}

std::string complaint_about_verb(std::string_view typed, std::string_view prefix) {
  const VerbInfo* meant = likeliest_verb(lower(typed.substr(typed.find_last_of(":/") + 1)));
  const std::string start = fmt::format("there is no command \"{}\"", escape_controls(typed.substr(0, 60)));
  if (meant == nullptr) return fmt::format("{}; {}help lists them", start, prefix);
  const bool is_elsewhere = meant->kind == VerbKind::Terminal && prefix != "cordon ";
  return fmt::format("{}; did you mean {}{}{}?", start, is_elsewhere ? "cordon " : prefix, meant->name,
                     is_elsewhere ? ", in a terminal" : "");
}

}  // namespace cordon
