#include "doctor/doctor.hpp"

#include <algorithm>
#include <array>

#include "doctor/setup.hpp"
#include "doctor/trials.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "sandbox/backend.hpp"
#include "session/locations.hpp"

namespace cordon {
namespace {

std::string how_to_get_namespaces() {
  const std::string bin = parent_of(sibling_program("cordon"));
  const std::string profile =
      normalize(bin + (name_of(bin) == "libexec" ? "/../../apparmor.sh" : "/../share/cordon/apparmor.sh"));
  return fmt::format(
      "To get the full backend, allow Cordon to use user namespaces:\n"
      "  Ubuntu 24.04 and later:  sudo {}\n"
      "  other distributions:     sudo sysctl user.max_user_namespaces=15000\n"
      "  Docker:                  --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
      "--security-opt systempaths=unconfined",
      shell_quote(profile));
}

}  // namespace

Reply run_doctor(const DoctorOptions& options) {
  TrialReport report =
      run_trials(options.state.empty() ? Locations::from_environment().state : options.state, options.backend);
  std::vector<Diagnosis>& rows = report.rows;
  if (!options.quick) {
    for (auto& row : check_claude_code()) rows.push_back(std::move(row));
    for (const Host& host : other_hosts()) {
      for (auto& row : check_other(host)) rows.push_back(std::move(row));
    }
  }
  constexpr std::array kWords{"holds", "FAILS", "not enforced", "untested"};
  const auto failures =
      std::count_if(rows.begin(), rows.end(), [](const auto& row) { return row.health == Health::Fails; });
  Reply reply{
      "", {{"ok", failures == 0}, {"backend", report.backend}, {"checks", Json::array()}}, failures == 0 ? 0 : 1};
  Strings lines;
  if (!options.quick && !report.backend.empty())
    lines.push_back(fmt::format("Backend {}: {}\n", report.backend, report.summary));
  for (const Diagnosis& row : rows) {
    const char* word = kWords.at(static_cast<size_t>(row.health));
    reply.json["checks"].push_back({{"check", row.what}, {"result", lower(word)}, {"detail", row.detail}});
    if (options.quick && row.health != Health::Fails) continue;
    lines.push_back(fmt::format("  {:<13}{}", word, row.what));
    if (!row.detail.empty()) lines.push_back(fmt::format("  {:<13}  {}", "", row.detail));
  }
  if (!options.quick) {
    if (!report.limits.empty()) lines.push_back("\nLimits of this backend here:\n  - " + join(report.limits, "\n  - "));
    if (native_backend() == "linux" && report.backend != "linux") lines.push_back("\n" + how_to_get_namespaces());
    lines.push_back(failures == 0 ? "\nEach protection was tried for real, and again without the sandbox as a control."
                                  : fmt::format("\n{} of {} checks failed.", failures, rows.size()));
  }
  reply.text = join(lines, "\n");
  return reply;
}

}  // namespace cordon
