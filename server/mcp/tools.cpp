#include "mcp/tools.hpp"

#include "control/live.hpp"
#include "mcp/child.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/profile.hpp"
#include "session/binding.hpp"
#include "session/link.hpp"
#include "session/start.hpp"

namespace cordon {
namespace {

constexpr double kDefaultSeconds = 120;

Json success(const std::string& text, Json structured) {
  return {{"content", {{{"type", "text"}, {"text", text}}}}, {"structuredContent", std::move(structured)}};
}

void check_arguments(const Json& definition, const Json& arguments) {
  const Json& schema = definition.at("inputSchema");
  if (!arguments.is_object()) reject("the arguments must be an object");
  for (const Json& name : member(schema, "required")) {
    if (!arguments.contains(name.get<std::string>())) reject("the argument \"{}\" is missing", name.get<std::string>());
  }
  for (const auto& item : arguments.items()) {
    const Json& wanted = member(schema.at("properties"), item.key().c_str());
    if (wanted.is_null()) reject("there is no argument \"{}\"", inert(item.key()));
    if (text_of(wanted, "type") != item.value().type_name())
      reject("\"{}\" must be a {}", item.key(), text_of(wanted, "type"));
    if (item.value().is_string() && item.value().get<std::string>().find('\0') != std::string::npos) {
      reject("\"{}\" must not hold a NUL character", item.key());
    }
    if (item.value() > member(wanted, "maximum") && wanted.contains("maximum"))
      reject("\"{}\" is too large", item.key());
    if (item.value() < member(wanted, "minimum")) reject("\"{}\" is too small", item.key());
  }
}

Json run_tool(const Session& session, const Json& arguments, const std::atomic<bool>& cancelled) {
  const Record record = session.load();
  const std::string shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  const std::string directory = absolute(arguments.value("directory", "."), record.project, record.home);
  // The change of directory happens inside, so that it tells nothing about hidden ones.
  const std::string script = (arguments.contains("directory") ? "cd " + shell_quote(directory) + " || exit\n" : "") +
                             text_of(arguments, "command");
  const ChildResult result =
      run_child({sibling_program("cordon-hook"), "exec", "--session", session.id(), "--", shell, "-c", script},
                record.project, session.directory(), arguments.value("timeout_seconds", kDefaultSeconds), cancelled);
  const std::string ending =
      result.timed_out ? "stopped at its time limit" : fmt::format("exit status {}", result.status);
  return success(fmt::format("{}{}[{}]", result.output,
                             result.output.empty() || result.output.ends_with('\n') ? "" : "\n", ending),
                 {{"output", result.output}, {"exit_status", result.status}, {"timed_out", result.timed_out}});
}

/// Some hosts show the model only the text and others only the structure, so it is asked for both.
Json verb_tool(const Session& session, const std::string& verb, const Strings& words,
               const std::atomic<bool>& cancelled) {
  const auto ask = [&](const char* format) {
    Strings command{sibling_program("cordon"), verb, "--session", session.id(), format};
    if (!words.empty()) command.emplace_back("--");
    command.insert(command.end(), words.begin(), words.end());
    const ChildResult result =
        run_child(command, session.load().project, session.directory(), kDefaultSeconds, cancelled);
    if (result.status > 1) throw Error(std::string(trim(result.output)));
    return result.output;
  };
  return success(ask("--from-host"), parse_json(ask("--json")));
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
Session McpTools::session() {
  const std::lock_guard lock(mutex_);
  const Locations places = Locations::from_environment();
  if (!session_id_.empty()) return choose_session(places.state, session_id_);
  if (auto hosts = session_of_client(places.state, Owner::of(getppid()))) return *hosts;
  if (!own_) {
    const Session fresh(places.state, "mcp-" + random_hex(4));
    fresh.create(
        [&] {
          Record record = new_record(places, current_directory(), "");
          record.host = "mcp";

          record.owners = {Owner::of(getpid())};
          return record;
        },
        [](const Record&) { return false; });
    own_ = fresh;
  }
  return *own_;
}

Json McpTools::call(const std::string& name, const Json& arguments, const std::atomic<bool>& cancelled) {
  try {
    for (const Json& definition : definitions()) {
      if (definition.at("name") == name) check_arguments(definition, arguments);
    }
    if (name == "run") return run_tool(session(), arguments, cancelled);
    if (name == "status") return verb_tool(session(), name, {}, cancelled);
    return verb_tool(session(), "why", {text_of(arguments, "kind"), text_of(arguments, "target")}, cancelled);
  } catch (const std::exception& error) {
    return {{"content", {{{"type", "text"}, {"text", error.what()}}}}, {"isError", true}};
  }
}

}  // namespace cordon
