#include "os/error.hpp"
#include "protocol/verb_table.hpp"
#include "verbs/verbs.hpp"

namespace cordon {

Reply show_help(const std::string& name, Caller caller) {
  const auto prefix_of = [&](const VerbInfo& verb) {
    return caller == Caller::Agent && verb.kind != VerbInfo::Kind::Terminal ? "/cordon:" : "cordon ";
  };
  const auto json_of_verb = [](const VerbInfo& verb) {
    return Json{{"name", verb.name},
                {"arguments", verb.arguments},
                {"summary", verb.summary},
                {"slash", verb.kind != VerbInfo::Kind::Terminal}};
  };
  if (!name.empty()) {
    const VerbInfo* verb = find_verb(name.substr(name.find(':') + 1));
    if (verb == nullptr) reject("{}", complaint_about_verb(name, caller == Caller::Agent ? "/cordon:" : "cordon "));
    std::string details(verb->details);
    replace_all(details, "@", std::string("  ") + prefix_of(*verb));
    const std::string usage = fmt::format("{}{} {}", prefix_of(*verb), verb->name, verb->arguments);
    return {fmt::format("{}\n{}.{}{}", trim(usage), verb->summary, details.empty() ? "" : "\n\n", details),
            json_of_verb(*verb)};
  }
  Reply reply{"Cordon runs every tool call of a coding agent in a sandbox, which only you can widen.\n",
              {{"commands", Json::array()}}};
  bool in_terminal = false;
  for (const VerbInfo& verb : verb_table()) {
    if (verb.kind == VerbInfo::Kind::Terminal && !std::exchange(in_terminal, true))
      reply.text += "\n\nOnly in a terminal:";
    reply.text += fmt::format(
        "\n  {:<{}}{}", caller == Caller::Agent ? prefix_of(verb) + std::string(verb.name) : std::string(verb.name),
        caller == Caller::Agent ? 19 : 11, verb.summary);
    reply.json["commands"].push_back(json_of_verb(verb));
  }
  reply.text += caller == Caller::Agent ? "\n\n/cordon:help COMMAND explains one."
                                        : "\n\n`cordon help COMMAND` explains one. In the agent, the first group are "
                                          "slash commands, such as /cordon:status.\n"
                                          "In a terminal they take --session ID and --json.";
  return reply;
}

}  // namespace cordon
