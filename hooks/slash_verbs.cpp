#include "hooks/slash_verbs.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/process.hpp"
#include "protocol/verb_table.hpp"

namespace cordon {

Strings verb_names() {
  Strings names;
  for (const VerbInfo& verb : verb_table()) {
    if (verb.kind != VerbInfo::Kind::Terminal) names.emplace_back(verb.name);
  }
  return names;
}

std::string misplaced_verb_in(const std::string& message) {
  for (const VerbInfo& verb : verb_table()) {
    if (verb.kind == VerbInfo::Kind::Changes && contains(message, "cordon:" + std::string(verb.name)))
      return std::string(verb.name);
  }
  return "";
}

std::string run_verb(const SessionDir& session, const TypedVerb& typed) {
  const auto& [verb, arguments] = typed;
  const VerbInfo* known = find_verb(verb);
  if (known == nullptr) reject("{}", complaint_about_verb(verb, "/cordon:"));
  if (known->kind == VerbInfo::Kind::Terminal) reject("that works only in a terminal of your own: cordon {}", verb);
  const std::string line(trim(trim(arguments).substr(0, trim(arguments).find('\n'))));
  if (verb != "exec" && line != trim(arguments) && known->kind == VerbInfo::Kind::Changes)
    reject(
        "nothing was changed: this command has a second line. Send it on one line, and the rest as a message of its "
        "own");
  // An apostrophe in a path is no reason to refuse it.
  const Strings words = verb == "exec" ? Strings{"--", arguments} : shell_split(line).value_or(split(line, ' '));
  Command command{{sibling_program("cordon"), verb, "--session", session.id(), "--from-host"},
                  current_environment(),
                  session.load().project};
  command.arguments.insert(command.arguments.end(), words.begin(), words.end());
  // A library path may lead into the project.
  std::erase_if(command.environment,
                [](const std::string& entry) { return entry.starts_with("LD_") || entry.starts_with("DYLD_"); });
  const Output output = capture(command);
  std::string text = output.text.substr(0, output.text.find_last_not_of('\n') + 1);
  if (verb != "exec") return text;
  Strings lines = split(text.substr(0, 30'000), '\n');
  std::transform(lines.begin(), lines.end(), lines.begin(), escape_controls);
  lines.push_back(fmt::format("[exit status {}]", output.status));
  return join(lines, "\n");
}

}  // namespace cordon
