#include "git/unfinished.hpp"

#include "git/checkout.hpp"
#include "git/config.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

constexpr size_t kMostPlanBytes = 4 * kMaxDocument;

Strings commands_of_steps(const std::string& text) {
  Strings commands;
  for (const auto& line : split(text, '\n')) {
    const std::string_view step = trim(line);
    const std::string_view verb = step.substr(0, step.find_first_of(" \t"));
    if (verb == "exec" || verb == "x") commands.emplace_back(trim(step.substr(verb.size())));
  }
  return commands;
}

/// git runs a merge strategy that is not its own as a program.
Strings commands_of_strategy(const std::string& text) {
  const std::string name(trim(text));
  if (is_one_of(name, {"", "ort", "recursive", "resolve", "octopus", "ours", "subtree"})) return {};
  return {"git-merge-" + name};
}

Strings commands_of_options(const std::string& text) {
  const auto settings = parse_git_config(text);
  if (!settings) return {""};
  Strings strategy;
  for (const GitSetting& setting : *settings) {
    if (setting.name() == "options.strategy") strategy = commands_of_strategy(setting.value);
  }
  return strategy;
}

}  // namespace

std::set<PlannedCommand> planned_commands(const std::string& common_directory) {
  std::set<PlannedCommand> planned;
  size_t bytes = 0;
  for (const auto& prefix : checkout_prefixes(common_directory)) {
    for (const auto& [name, commands_in] : {std::pair{"rebase-merge/git-rebase-todo", &commands_of_steps},
                                            {"rebase-merge/strategy", &commands_of_strategy},
                                            {"sequencer/opts", &commands_of_options}}) {
      const std::string file = join_path(common_directory, prefix + name);
      if (!exists(file)) continue;
      const auto text = read_untrusted(file, kMaxDocument);
      bytes += text ? text->size() : kMaxDocument;
      if (bytes > kMostPlanBytes) {
        planned.insert({common_directory + "/worktrees", ""});
        return planned;
      }
      for (auto& command : text ? commands_in(*text) : Strings{""}) planned.insert({file, std::move(command)});
    }
  }
  return planned;
}

}  // namespace cordon
