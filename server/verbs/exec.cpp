#include <cstdlib>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"
#include "policy/objections.hpp"
#include "session/ceiling_audit.hpp"
#include "session/journal.hpp"
#include "verbs/snapshot.hpp"
#include "verbs/verbs.hpp"

namespace cordon {

void run_unconfined(const SessionDir& session, const std::string& command) {
  if (trim(command).empty()) reject("usage: exec COMMAND");
  const LoadedPolicy loaded = SessionSnapshot(session).policy();
  const Policy& policy = *loaded.policy;
  CeilingAudit(session).require(policy, "run a command outside the sandbox", ceiling_on_exec);
  const std::string here = current_directory();
  const auto agent_can_write = [&](const std::string& path) {
    return !path.starts_with('/') || agent_can_influence(policy, resolve(path));
  };
  // Or `exec git push` could run a "git" that the agent left in .venv/bin.
  const Strings usual_search = split(environment_value("PATH"), ':');
  const Strings search = safe_search_path(policy, usual_search);
  for (const auto& entry : usual_search) {
    if (std::count(search.begin(), search.end(), entry) == 0)
      complain(fmt::format("left {} out of PATH, because the agent can write there", display_path(policy, entry)));
  }
  setenv("PATH", join(search, ":").c_str(), 1);
  const std::string usual = environment_value("SHELL");
  const Strings arguments{agent_can_write(usual) ? "/bin/sh" : usual, "-c", command};
  journal(session, ExecEvent{command, here});
  execv(arguments[0].c_str(), c_strings(arguments).data());
  fail_errno("cannot run {}", arguments[0]);
}

}  // namespace cordon
