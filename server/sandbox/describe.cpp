#include "sandbox/describe.hpp"

#include "os/error.hpp"
#include "sandbox/seatbelt/plan.hpp"

namespace cordon {
namespace {

std::string plan_line(const std::string& word, const std::string& rest) {
  return fmt::format("{:<10}{}\n", word, rest);
}

std::string describe_landlock(const LandlockRules& rules) {
  if (rules.abi == 0) return "";
  std::string text;
  // Beside mounts, which have words of the same kind, each line says that it is Landlock's.
  for (const auto& [path, reach] : rules.paths)
    text += rules.alone ? plan_line(word_for(reach), escape_controls(path))
                        : plan_line("landlock", word_for(reach) + " " + escape_controls(path));
  if (rules.tcp_port != 0) text += plan_line("connect", fmt::format("TCP port {}", rules.tcp_port));
  return text +
         plan_line("landlock", fmt::format("ABI {}{}", rules.abi, rules.any_signal ? ", with signals open" : ""));
}

std::string describe_filter(const FilterOptions& options) {
  Strings parts{options.namespaces ? "beside namespaces" : "without namespaces"};
  if (options.tcp) parts.emplace_back("TCP open");
  if (options.profiling) parts.emplace_back("perf_event_open open");
  if (options.nested_sandboxes) parts.emplace_back("user namespaces open");
  return plan_line("seccomp", join(parts, ", "));
}

}  // namespace

std::string describe(const MountStep& step) {
  const bool elsewhere = !step.source.empty() && step.source != step.path;
  return fmt::format("{:<10}{}{}", word_for(step.kind), escape_controls(step.path),
                     elsewhere ? "  <- " + escape_controls(step.source) : "");
}

std::string describe(const LaunchPlan& plan) {
  return std::visit(Cases{[](const NamespacePlan& own) {
                            std::string text;
                            for (const MountStep& step : own.mounts) text += describe(step) + "\n";
                            if (own.host_processes) text += plan_line("processes", "the machine's are in sight");
                            return text + describe_landlock(own.landlock) + describe_filter(own.filter.options);
                          },
                          [](const LandlockPlan& own) {
                            return describe_landlock(own.landlock) + describe_filter(own.filter.options);
                          },
                          [](const SeatbeltPlan& own) { return standalone_text(own); }},
                    plan);
}

}  // namespace cordon
