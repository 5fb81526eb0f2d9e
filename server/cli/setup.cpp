#include "cli/setup.hpp"

#include <algorithm>
#include <iostream>
#include <thread>

#include "hooks/claude_code/import.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/root_only.hpp"
#include "session/locations.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

bool human_agrees(const std::string& offer) {
  write_all(STDOUT_FILENO, offer + ". Do that? [y/N] ");
  std::string answer;
  return std::getline(std::cin, answer) && is_one_of(lower(trim(answer)), {"y", "yes"});
}

}  // namespace

Reply attach_agent(const Agent& agent, const Strings& accepted, bool may_ask) {
  const std::string next = setup_of(agent).attach();
  Reply reply{fmt::format("Cordon is attached to {}. {}", *agent.traits().title, next), {{"attached", true}}};
  if (const Strings gaps = describe_gaps(agent); !gaps.empty()) {
    reply.text += "\n\nWhat remains open:\n  - " + join(gaps, "\n  - ");
    reply.json["gaps"] = gaps;
  }
  const std::vector<SetupOffer> offers = setup_of(agent).offers();
  for (const SetupOffer& offer : offers) {
    if (std::count(accepted.begin(), accepted.end(), offer.option) > 0 || (may_ask && human_agrees(offer.text))) {
      reply.text += "\n" + offer.accept();
    } else {
      reply.text += fmt::format("\n{}: cordon setup {} --{}", offer.text, *agent.traits().name, offer.option);
      reply.json["offers"].push_back(offer.option);
    }
  }
  for (const auto& option : accepted) {
    if (std::any_of(offers.begin(), offers.end(), [&](const SetupOffer& offer) { return offer.option == option; }))
      continue;
    reply.text +=
        option == "import"
            ? "\nThere is nothing to import: no settings of yours or this project's switch Claude Code's own sandbox "
              "on."
            : "\nThe status line was left as it is. A script of your own can show Cordon's with: cordon status --line";
  }
  return reply;
}

Reply detach_agent(const Agent& agent) {
  setup_of(agent).detach();
  return {fmt::format("Cordon is detached from {}. New sessions run without it.", *agent.traits().title),
          {{"attached", false}}};
}

Reply manage_agent(const Agent& agent, bool remove) {
  const AgentTraits traits = agent.traits();
  const std::string file = agent.managed_file();
  if (file.empty())
    reject("Cordon cannot attach to {} for every user; --managed is for claude-code and codex", *traits.title);
  if (geteuid() != 0)
    reject("only root can change {}; run: sudo cordon setup {} --managed{}", file, *traits.name,
           remove ? " --remove" : "");
  if (remove) {
    setup_of(agent).detach_managed();
    return {fmt::format("Cordon is out of {}'s system-wide settings. A user's own set-up stays.", *traits.title),
            {{"attached", false}, {"managed", true}}};
  }
  for (const std::string& program : {sibling_program("cordon"), sibling_program("cordon-hook")}) {
    std::string why = why_not_roots_alone(program);
    for (std::string at = program; why.empty() && at != "/"; at = parent_of(at)) {
      if ((examine(at).st_mode & S_IXOTH) == 0) why = "other users cannot reach " + escape_controls(at);
    }
    if (!why.empty())
      reject(
          "nothing was changed: every user's agent would run this installation, and {}. Install Cordon for the whole "
          "machine, as under /usr/local",
          why);
  }
  const std::string next = setup_of(agent).attach_managed();
  return {fmt::format("Cordon is attached to {} for every user, through {}. {}", *traits.title, file, next),
          {{"attached", true}, {"managed", true}, {"file", file}}};
}

Reply import_settings(const std::string& file) {
  const std::string home = Locations::from_environment().home;
  const auto [profile, left_out] =
      claude_code::import_sandbox_settings(normalize(absolute(file, current_directory(), home)), home);
  return {profile, {{"profile", profile}, {"left_out", left_out}}};
}

Reply show_status_line() {
  const std::string id = text_of(parse_json(read_all(STDIN_FILENO)), "session_id");
  // The client first draws the line while the hook that starts the session is still running.
  for (int tries = 0; tries < 30; ++tries) {
    try {
      return show_status(choose_session(Locations::from_environment().state, id), StatusForm::OneLine);
    } catch (const Error&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  return {"cordon: OFF"};
}

}  // namespace cordon
