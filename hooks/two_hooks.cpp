#include "hooks/two_hooks.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "session/binding.hpp"
#include "session/locations.hpp"

namespace cordon {
namespace {

std::string quoted_id(const Json& event, const char* key) { return to_text(text_of(event, key).substr(0, 200)); }

/// After a tool, the two hooks may hear of its result in different words.
std::string key_of_event(const Agent& agent, const Json& event) {
  const bool is_result = agent.step_of(event) == Step::AfterTool;
  return fmt::format(" {} {:x}", quoted_id(event, "tool_use_id"), is_result ? 0 : name_hash(to_text(event)));
}

/// The first line is the latest prompt that the user's hook has heard of. Each other line is an event that only one
/// hook has seen. Where the other never runs, the oldest lines go.
Share claim_event(Strings& lines, const Agent& agent, const Json& event, Attachment attachment) {
  constexpr size_t kRemembered = 256;
  const bool managed = attachment == Attachment::Managed;
  const bool has_prompt = !text_of(event, "prompt_id").empty();
  if (lines.empty()) lines.emplace_back("none");
  if (!managed && has_prompt) lines[0] = quoted_id(event, "prompt_id");
  if (managed && agent.is_for_plugin(event) && lines[0] == quoted_id(event, "prompt_id")) return Share::Refusals;
  const std::string key = key_of_event(agent, event);
  if (const auto other = std::find(lines.begin(), lines.end(), (managed ? "user" : "managed") + key);
      other != lines.end()) {
    lines.erase(other);
    return Share::Nothing;
  }
  lines.push_back((managed ? "managed" : "user") + key);
  if (lines.size() > kRemembered) lines.erase(lines.begin() + 1);
  return Share::All;
}

}  // namespace

Share share_of_event(const Agent& agent, const Json& event, int started_by, Attachment attachment) {
  if (const std::string managed = agent.managed_file(); managed.empty() || !exists(managed)) return Share::All;
  const std::string file = claims_file(Locations::from_environment().state, Owner::of(agent.client_above(started_by)));
  make_directories(parent_of(file));
  const Fd lock = lock_file(file);
  Strings lines = split(read_file(file).value_or(""), '\n');
  const Share share = claim_event(lines, agent, event, attachment);
  const std::string text = join(lines, "\n") + "\n";
  if (!write_all(lock.get(), text) || ftruncate(lock.get(), static_cast<off_t>(text.size())) != 0)
    fail_errno("cannot write {}", file);
  return share;
}

}  // namespace cordon
