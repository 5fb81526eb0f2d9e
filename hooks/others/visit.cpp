#include "hooks/others/visit.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "sandbox/call.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"

namespace cordon::others {
namespace {

/// Hosts start a hook through a shell.
Owner client_above(int pid) {
  while (is_one_of(name_of(process_program(pid)), {"sh", "bash", "dash", "zsh", "fish", "cordon-hook"})) {
    const Strings arguments = process_arguments(pid);
    const bool runs_a_line = arguments.size() > 2 && wildcard_match("-*c", arguments[1]);
    if (!runs_a_line && name_of(process_program(pid)) != "cordon-hook") break;
    pid = process_info(pid).value_or(ProcessInfo{}).parent;
  }
  return Owner::of(pid);
}

/// One process may serve several projects. With none given, its latest.
std::optional<SessionDir> session_in_project(const std::string& state, const Owner& client,
                                             const std::string& project) {
  auto latest = session_of_client(state, client);
  if (!latest || !latest->exists()) return std::nullopt;
  if (project.empty() || latest->load().project == resolve(project).path) return latest;
  for (const SessionDir& session : SessionDir::all(state)) {
    const Json stored = parse_json(read_file(session.record_file(), 16 * kMaxDocument).value_or(""));
    if (member(stored, "project") != resolve(project).path) continue;
    const auto owners = session.load().owners;
    if (std::count(owners.begin(), owners.end(), client) > 0) return session;
  }
  return std::nullopt;
}

void furnish(SessionState& record, const Host& host, int client) {
  const std::string own = host.directory(record.home);
  const auto lock = [&](const std::string& path) {
    record.add_rule({Effect::Protect, path, host.title + "'s settings can switch Cordon off", "", true, false, true});
  };
  record.add_rule({Effect::Hide, own, host.title + "'s login and settings"});
  lock(own);
  for (const auto& name : host.project_files) lock(join_path(record.project, name));
  for (const auto& name : host.readable)
    record.add_rule({Effect::Read, absolute(name, own, record.home), host.title + "'s skills and helpers"});
  // Codex's apply_patch command is its own program under another name.
  if (const std::string program = process_program(client); !program.empty())
    record.add_rule({Effect::Read, program, host.title + "'s program"});
  record.unconfined = {host.title + " itself, its other extensions, and its MCP servers"};
}

std::string signed_lines(const std::string& notices) {
  std::string text;
  for (const auto& line : split(notices, '\n')) text += (line.starts_with(' ') ? "\n" : "\ncordon: ") + line;
  return text;
}

}  // namespace

Visit::Visit(const Host& host, std::string conversation, std::string project, int started_by)
    : host_(host), conversation_(std::move(conversation)), project_(std::move(project)), started_by_(started_by) {}

const SessionDir& Visit::session() {
  if (session_) return *session_;
  const Owner client = client_above(started_by_);
  Conversation known = load_conversation(places_.state, conversation_).value_or(Conversation{});
  if (!known.session.empty() && SessionDir(places_.state, known.session).exists()) {
    const SessionState record = session_.emplace(places_.state, known.session).load();
    if (std::count(record.owners.begin(), record.owners.end(), client) > 0) return *session_;
    project_ = record.project;
  }
  const auto of_client = session_in_project(places_.state, client, project_);
  const bool joins = of_client.has_value();
  if (project_.empty() && !joins)
    fail("this conversation has no sandbox, because its start was not seen; restart {}", host_.title);
  if (known.session.empty()) known.session = joins ? of_client->id() : conversation_;
  const Arrival arrival{host_.name,
                        conversation_,
                        project_,
                        client,
                        [] { return std::optional<SessionState>(); },
                        [&](SessionState& record) { furnish(record, host_, client.pid); }};
  return session_.emplace(join_or_start(places_, arrival, known));
}

Described Visit::describe(const Json& event) {
  const auto reader = host_.name == "codex"      ? describe_codex
                      : host_.name == "gemini"   ? describe_gemini
                      : host_.name == "opencode" ? describe_opencode
                                                 : describe_pi;
  return reader(event, text_of(event, "cwd"), places_.home);
}

std::string Visit::start() {
  const Json status = SupervisorLink::open(session()).ask("greet").body;
  for (const Json& warning : status.at("warnings")) for_user_ += "\ncordon: " + warning.get<std::string>();
  if (!text_of(status, "obstacle").empty()) for_user_ += "\ncordon: " + text_of(status, "obstacle");
  if (host_.name != "codex") return briefing(session().load());
  for_user_ += "\ncordon: this session is confined. Type Cordon's commands without their slash, as in cordon:status";
  return briefing(session().load()) + " In Codex the user leaves out the slash.";
}

// Whatever the command is, it goes inside, also one that looks like this wrapper.
std::string Visit::wrap(const std::string& command) {
  std::string word = command;
  if (host_.name == "codex") {
    // Codex's rule for the wrapper matches only plain quoted words.
    replace_all(word, "%", "%25");
    replace_all(word, "'", "%27");
  }
  // Gemini balks at a path that it has seen in a command's output, and none spells the session like this.
  return shell_join(
      {sibling_program("cordon-hook"), "shell", host_.name, session().state() + "//" + session().id(), "--", word});
}

/// A model that is shown the wrapper starts to write it itself.
std::string Visit::unwrap(const std::string& command) {
  const Strings words = shell_split(command).value_or(Strings{});
  const std::string inner = words.empty() ? "" : (host_.name == "codex" ? percent_decoded(words.back()) : words.back());
  return !words.empty() && wrap(inner) == command ? inner : command;
}

Json Visit::before(Described described) {
  for (const ToolCall& call : described.calls) {
    const Ruling ruling = judge_call(session(), call);
    if (ruling.decision != "allow") throw Error(ruling.text);
    if (call.kind != "shell") continue;
    if (text_of(described.input, "command").empty()) fail("cannot confine this call: it has no command");
    described.input["command"] = wrap(unwrap(text_of(described.input, "command")));
  }
  return std::move(described.input);
}

std::string Visit::after(const Json& event, const std::string& output) {
  std::string withheld;
  for (const ToolCall& call : describe(event).calls) {
    const Ruling ruling = recheck_call(session(), call.id, Moment::Finished);
    if (ruling.decision == "deny") for_both_ += "\ncordon: " + (withheld = ruling.text);
    if (call.kind == "shell")
      for_both_ += explain_output(session(), output, unwrap(text_of(member(event, "tool_input"), "command")),
                                  text_of(event, "cwd"));
  }
  return withheld;
}

std::optional<std::string> Visit::run_command(std::string_view line) {
  line = trim(line);
  line = line.substr(0, line.find('\n'));
  for (const std::string_view start : {"/cordon:", "/cordon ", "cordon:"}) {
    if (!line.starts_with(start)) continue;
    const std::string_view rest = trim(line.substr(start.size()));
    const std::string verb(rest.substr(0, rest.find(' ')));
    // A pasted message of Cordon's starts like that too.
    if (start == "cordon:" && std::count(verb_names().begin(), verb_names().end(), verb) == 0) break;
    return run_verb(session(), verb,
                    std::string(trim(rest.substr(verb.size()))) + (verb == "diff" ? " --color never" : ""));
  }
  if (contains(line, "cordon:allow"))
    for_user_ += "\ncordon: nothing was granted: a command counts only at the very start of a message";
  return std::nullopt;
}

std::string Visit::for_user() {
  return std::string(trim(for_both_ + for_user_ + signed_lines(take_notices(session(), Audience::User))));
}

std::string Visit::for_model() {
  return std::string(trim(for_both_ + signed_lines(take_notices(session(), Audience::Model))));
}

int run_wrapped(const std::string& host, const SessionDir& session, const std::string& command) {
  const std::string script = host == "codex" ? percent_decoded(command) : command;
  const std::string usual = environment_value("SHELL");
  // Codex and OpenCode tell the model which shell the user has.
  const bool zsh = is_one_of(host, {"codex", "opencode"}) && name_of(usual) == "zsh";
  return run_call(session, {{}, script, [&](const CallContext& context) {
                              const std::string prelude =
                                  context.shell_prelude.empty() ? "" : ". " + shell_quote(context.shell_prelude) + "; ";
                              return Strings{zsh ? usual : "bash", "-c", prelude + script};
                            }});
}

}  // namespace cordon::others
