#include "doctor/doctor.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "doctor/trials.hpp"
#include "hooks/agents.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/system.hpp"
#include "session/ceiling_files.hpp"
#include "session/locations.hpp"

namespace cordon {
namespace {

/// The JSON goes into bug reports, and the home's path has the user's name in it.
std::string without_home(std::string text) {
  const std::string home = environment_value("HOME");
  if (home.size() > 1) replace_all(text, home, "~");
  return text;
}

std::vector<SetupCheck> checks_of(const Agent& agent) {
  try {
    return setup_of(agent).check();
  } catch (const Error& error) {
    return {{"the agent's set-up can be checked", false, error.what()}};
  }
}

void check_ceiling(std::vector<Diagnosis>& rows) {
  const std::string what = "the ceiling is valid, and only root can change it";
  try {
    if (!read_ceiling().empty()) rows.push_back({what, Health::Holds});
  } catch (const Error& error) {
    rows.push_back({what, Health::Fails, error.what()});
  }
}

void describe_machine(Json& json, const TrialReport& report) {
  utsname system{};
  uname(&system);
  json["cordon"] = CORDON_VERSION;
  json["system"] = fmt::format("{} {} {}", system.sysname, system.release, system.machine);
  json["root"] = geteuid() == 0;
  json["mechanisms"] = without_home(report.summary);
  Json& limits = json["limits"] = Json::array();
  for (const auto& limit : report.limits) limits.push_back(without_home(limit));
}

}  // namespace

Reply run_doctor(const DoctorOptions& options) {
  TrialReport report = run_trials(options.state.empty() ? Locations::from_environment().state : options.state,
                                  options.backend, options.quick);
  std::vector<Diagnosis>& rows = report.rows;
  if (!options.quick) check_ceiling(rows);
  for (const Agent* agent : options.quick ? std::vector<const Agent*>() : all_agents()) {
    const std::vector<SetupCheck> checks = checks_of(*agent);
    for (const SetupCheck& each : checks)
      rows.push_back({each.what, each.good ? Health::Holds : Health::Fails, each.good ? "" : each.fix});
    for (const auto& gap : checks.empty() ? Strings{} : describe_gaps(*agent))
      rows.push_back({gap, Health::NotEnforced});
  }

  constexpr std::array kWords{"holds", "FAILS", "not enforced", "untested", "limited"};
  const auto failures =
      std::count_if(rows.begin(), rows.end(), [](const auto& row) { return row.health == Health::Fails; });
  Reply reply{
      "", {{"ok", failures == 0}, {"backend", report.backend}, {"checks", Json::array()}}, failures == 0 ? 0 : 1};
  describe_machine(reply.json, report);
  Strings lines;
  if (!options.quick && !report.backend.empty())
    lines.push_back(fmt::format("Backend {}: {}\n", report.backend, report.summary));
  for (const Diagnosis& row : rows) {
    const char* word = kWords.at(static_cast<size_t>(row.health));
    reply.json["checks"].push_back(
        {{"check", row.what}, {"result", lower(word)}, {"detail", without_home(row.detail)}});
    if (options.quick && row.health != Health::Fails) continue;
    lines.push_back(fmt::format("  {:<13}{}", word, row.what));
    if (!row.detail.empty()) lines.push_back(fmt::format("  {:<13}  {}", "", row.detail));
  }
  if (!options.quick) {
    if (!report.limits.empty()) lines.push_back("\nLimits of this backend here:\n  - " + join(report.limits, "\n  - "));
    const bool strongest = !report.backend.empty() && &backend_named(report.backend) == &strongest_backend();
    if (const std::string way = strongest ? "" : how_to_get_strongest_backend(); !way.empty())
      lines.push_back("\n" + way);
    lines.push_back(failures == 0 ? "\nEach protection was tried for real, and again without the sandbox as a control."
                                  : fmt::format("\n{} of {} checks failed.", failures, rows.size()));
  }
  reply.text = join(lines, "\n");
  return reply;
}

}  // namespace cordon
