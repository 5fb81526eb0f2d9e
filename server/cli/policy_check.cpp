#include "cli/policy_check.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/excess.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/start.hpp"

namespace cordon {
namespace {

Reply compare_with_ceiling(const std::string& state, const SessionState& record, const std::string& name,
                           const std::string& path) {
  constexpr size_t kNamed = 10;
  const auto text = read_file(path);
  if (!text) reject("there is no ceiling file {}", escape_controls(path));
  CeilingFile ceiling = parse_ceiling(*text, resolve(absolute(path, current_directory(), record.home)).path);
  // That leaves the policy as the profile asks for it.
  ceiling.audit = true;
  const LoadedPolicy loaded = load_policy(state, record, ceiling);
  const std::vector<Excess> excess = find_excess(*loaded.policy, *loaded.policy->audited);
  Reply reply{
      escape_controls(name) +
          (excess.empty() ? " stays within the ceiling." : " asks for more than the ceiling allows:"),
      {{"valid", true}, {"profiles", loaded.profiles}, {"notes", loaded.policy->notes}, {"excess", json_of(excess)}},
      excess.empty() ? 0 : 1};
  for (size_t i = 0; i < std::min(excess.size(), kNamed); ++i)
    reply.text += fmt::format("\n  {} ({})", excess[i].what, excess[i].rule);
  if (excess.size() > kNamed) reply.text += fmt::format("\n  and {} more, which --json lists", excess.size() - kNamed);
  return reply;
}

}  // namespace

Reply check_profile(const std::string& file, const std::string& ceiling) {
  const bool is_name = is_profile_name(file) && !exists(file);
  const Locations places = Locations::from_environment();
  const SessionState record =
      new_record(places, current_directory(), is_name || contains(file, "/") ? file : "./" + file);
  if (!ceiling.empty()) return compare_with_ceiling(places.state, record, file, ceiling);
  const LoadedPolicy loaded = load_policy(places.state, record);
  std::string text = escape_controls(file) + " is valid.";
  for (const auto& note : loaded.policy->notes) text += "\nNote: " + note;
  return {text, {{"valid", true}, {"profiles", loaded.profiles}, {"notes", loaded.policy->notes}}};
}

}  // namespace cordon
