#include "cli/usage_errors.hpp"

#include <fmt/format.h>

#include "protocol/verb_table.hpp"

namespace cordon {
namespace {

std::string with_suggestion(const std::string& problem, const std::string& word, const Strings& choices) {
  const std::string meant = close_match(word, choices);
  return meant.empty() ? problem : fmt::format("{}; did you mean {}?", problem, meant);
}

std::string problem_with(const CLI::App& command, const CLI::ParseError& error, const Strings& typed) {
  Strings options;
  for (const CLI::Option* option : command.get_options()) {
    for (const auto& name : option->get_group().empty() ? Strings{} : option->get_lnames())
      options.push_back("--" + name);
  }
  const Strings extras = command.remaining();
  const std::string extra = extras.empty() ? "" : escape_controls(extras.front());
  Strings parts;
  for (const CLI::App* part : command.get_subcommands({})) parts.push_back(part->get_name());
  if (extra.starts_with('-'))
    return with_suggestion("there is no option " + extra,
                           "--" + extra.substr(std::min(extra.find_first_not_of('-'), extra.size())), options);
  if (!parts.empty())
    return extra.empty() ? "say which of " + join(parts, ", ")
                         : with_suggestion(fmt::format("there is no \"{}\" here", extra), extra, parts);
  if (!extra.empty()) return with_suggestion(fmt::format("\"{}\" is one word too many", extra), "--" + extra, options);
  // The parser's text starts with the option that it is about.
  const std::string text = error.what();
  const std::string subject = text.substr(0, text.find_first_of(": "));
  if (dynamic_cast<const CLI::ExcludesError*>(&error) != nullptr) return "these cannot be combined";
  if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr) return "something is missing";
  if (!subject.starts_with("--")) return "that is not one of its choices";
  if (typed.back() == subject) return subject + " needs a value";
  return std::count(typed.begin(), typed.end(), subject) > 1 ? subject + " is there twice"
                                                             : subject + " does not take that value";
}

}  // namespace

std::string explain_usage_error(const CLI::App& app, const CLI::ParseError& error, const Strings& typed) {
  const bool from_host = std::count(typed.begin(), typed.end(), "--from-host") > 0;
  const char* prefix = from_host ? "/cordon:" : "cordon ";
  const VerbInfo* verb = find_verb(typed.front());
  if (verb == nullptr && typed.front().starts_with('-'))
    return "the command comes first, as in `cordon status --json`; `cordon help` lists them";
  if (verb == nullptr) return complaint_about_verb(typed.front(), prefix);
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  return fmt::format("{}\nusage: {}{} {}", problem_with(*command, error, typed), prefix, verb->name, verb->arguments);
}

}  // namespace cordon
