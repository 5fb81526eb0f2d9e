#include "mcp/tools.hpp"

#include "assets/assets.hpp"
#include "mcp/arguments.hpp"
#include "mcp/child.hpp"
#include "mcp/file_tools.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/profile.hpp"
#include "session/binding.hpp"
#include "session/link.hpp"
#include "session/notices.hpp"
#include "session/start.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

constexpr double kDefaultSeconds = 120;
constexpr size_t kOutputAtEachEnd = 30'000;
constexpr const char* kOnce = "once";
constexpr const char* kSession = "this session";

ChildResult run_inside(const McpCall& call, const Strings& command, size_t kept) {
  Strings arguments{sibling_program("cordon-hook"), "exec", "--session", call.session.id(), "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  return run_child(call, arguments, call.arguments.value("timeout_seconds", kDefaultSeconds), kept);
}

Json run_tool(const McpCall& call) {
  const SessionState record = call.session.load();
  const std::string shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  const std::string directory = absolute(call.arguments.value("directory", "."), record.project, record.home);
  const std::string command = text_of(call.arguments, "command");
  // The change of directory happens inside, so that it tells nothing about hidden ones.
  const std::string script =
      (call.arguments.contains("directory") ? "cd " + shell_quote(directory) + " || exit\n" : "") + command;
  ChildResult result = run_inside(call, {shell, "-c", script}, kOutputAtEachEnd);
  for (const auto& line : explain_output(call.session, {result.output, command, directory}))
    result.output += (result.output.ends_with('\n') ? "" : "\n") + line + "\n";
  const std::string ending =
      result.timed_out ? "stopped at its time limit" : fmt::format("exit status {}", result.status);
  return tool_result(fmt::format("{}{}[{}]", result.output,
                                 result.output.empty() || result.output.ends_with('\n') ? "" : "\n", ending),
                     {{"output", result.output}, {"exit_status", result.status}, {"timed_out", result.timed_out}});
}

Json fetch_tool(const McpCall& call) {
  const std::string offset = std::to_string(call.arguments.value("offset", size_t{0}));
  const ChildResult result = run_inside(
      call, {sibling_program("cordon"), "fetch", "--", text_of(call.arguments, "url"), offset}, kMaxDocument);
  const size_t end = std::min(result.output.find('\n'), result.output.size());
  const Json page = parse_json(result.output.substr(0, end));
  if (result.timed_out) fail("the fetch was stopped at its time limit");
  if (result.status != 0 || !page.is_object()) fail("{}", trim(result.output));
  SupervisorLink::open(call.session).ask(PageFetched{text_of(page, "url")});
  const Json& next = member(page, "next_offset");
  return tool_result(
      fmt::format("[status {} from {}]\n{}{}{}", to_text(member(page, "status")), escape_controls(text_of(page, "url")),
                  text_of(page, "content"), next.is_null() ? "" : "\n[go on with offset " + to_text(next) + "]",
                  trim(result.output.substr(end)).empty() ? "" : result.output.substr(end)),
      page);
}

/// In a process of its own, because a verb takes relative paths from the current directory.
Json run_verb(const McpCall& call, const std::string& verb, const Strings& words) {
  Strings command{sibling_program("cordon"), verb, "--session", call.session.id(), "--both"};
  command.insert(command.end(), words.begin(), words.end());
  const ChildResult result = run_child(call, command, kDefaultSeconds, 16 * kMaxDocument);
  const Json reply = parse_json(result.output);
  if (!reply.is_object()) fail("{}", trim(result.output));
  return tool_result(text_of(reply, "text"), member(reply, "json"));
}

McpTools::Outcome request_tool(const McpCall& call) {
  const Json reply = run_verb(
      call, "request",
      {"--", text_of(call.arguments, "reason"), text_of(call.arguments, "kind"), text_of(call.arguments, "target")});
  Json state = reply.at("structuredContent");
  const std::string question = text_of(state, "question");
  state.erase("question");
  state["message"] = reply.at("content").at(0).at("text");
  McpTools::Outcome outcome{tool_result(text_of(state, "message"), state)};
  if (question.empty()) return outcome;
  const Json choice{{"type", "string"}, {"title", "Allow it?"}, {"enum", {kOnce, kSession, "no"}}};
  const Json schema{{"type", "object"}, {"properties", {{"allow", choice}}}, {"required", {"allow"}}};
  outcome.question = {call.session, state, {{"message", question}, {"requestedSchema", schema}}};
  return outcome;
}

Json failure(const std::exception& error) {
  return {{"content", {{{"type", "text"}, {"text", error.what()}}}}, {"isError", true}};
}

}  // namespace

const Json& McpTools::definitions() {
  static const Json kTools = Json::parse(shipped_files().at("schemas/mcp-tools.json")).at("tools");
  return kTools;
}

McpTools::~McpTools() {
  try {
    if (own_) stop_supervisor(*own_);
  } catch (const Error&) {
    // It ends by itself once this process has.
  }
}

// Looked up for each call: the host may start this server before its session, or move on to another.
SessionDir McpTools::session(const std::string& conversation) {
  const std::lock_guard lock(mutex_);
  require_outside();
  const Locations places = Locations::from_environment();
  if (!session_id_.empty()) return choose_session(places.state, session_id_);
  // One Codex process may serve several.
  const auto known = is_session_id(conversation) ? load_conversation(places.state, conversation) : std::nullopt;
  if (known && !known->session.empty()) return {places.state, known->session};
  if (auto hosts = session_of_client(places.state, Owner::of(getppid()))) return *hosts;
  if (!own_) {
    const SessionDir fresh(places.state, "mcp-" + random_hex(4));
    fresh.create(
        [&] {
          SessionState record = new_record(places, current_directory(), "");
          record.starter = Starter::Mcp;
          record.owners = {Owner::of(getpid())};
          return record;
        },
        [](const SessionState&) { return false; });
    own_ = fresh;
  }
  return *own_;
}

McpTools::Outcome McpTools::call(const Json& params, const std::atomic<bool>& cancelled,
                                 const std::function<void()>& pulse) {
  const std::string name = text_of(params, "name");
  const Json arguments = member(params, "arguments").is_null() ? Json::object() : params["arguments"];
  try {
    for (const Json& definition : definitions()) {
      if (definition.at("name") == name) check_arguments(definition.at("inputSchema"), arguments);
    }
    const McpCall call{session(text_of(member(params, "_meta"), "sessionId")), arguments, cancelled, pulse};
    if (name == "run") return {run_tool(call)};
    if (name == "read") return {read_tool(call)};
    if (name == "write") return {write_tool(call)};
    if (name == "edit") return {edit_tool(call)};
    if (name == "fetch") return {fetch_tool(call)};
    if (name == "status") return {run_verb(call, name, {})};
    if (name == "why") return {run_verb(call, name, {"--", text_of(arguments, "kind"), text_of(arguments, "target")})};
    return request_tool(call);
  } catch (const std::exception& error) {
    return {failure(error)};
  }
}

Json McpTools::conclude(const Question& question, const Json& answer) {
  Json state = question.state;
  const std::string number = to_text(state.at("number"));
  const std::string action = text_of(answer, "action");
  const std::string choice = action == "accept" ? text_of(member(answer, "content"), "allow") : "";
  const bool yes = choice == kOnce || choice == kSession;
  try {
    if (!yes && choice != "no" && action != "decline") {
      leave_notice(question.session, Audience::User,
                   fmt::format("{0}\n  /cordon:allow {1} grants it, and /cordon:deny {1} turns it down",
                               text_of(question.form, "message"), number));
      return tool_result(text_of(state, "message"), state);
    }
    const std::atomic<bool> never = false;
    const Json reply = run_verb({question.session, {}, never, {}}, yes ? "allow" : "deny",
                                choice == kOnce ? Strings{number, "--once"} : Strings{number});
    state["state"] = yes ? "granted" : "declined";
    state["message"] = yes ? text_of(reply.at("content").at(0), "text") + "\nTry again." : "The user said no.";
    return tool_result(text_of(state, "message"), state);
  } catch (const std::exception& error) {
    return failure(error);
  }
}

}  // namespace cordon
