#include "supervisor/tool_marks.hpp"

#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {

void ToolMarks::start(const ToolCall& call, const std::string& label, const std::string& path) {
  constexpr size_t kMostTools = 64;
  // Not every agent says when a tool is done, and none does if the human has declined it.
  constexpr int64_t kPatienceMs = 10'000;
  if (tools_.size() == kMostTools) tools_.pop_front();
  const auto writer = !tools_.empty() && !call.id.empty() && tools_.back().id == call.id
                          ? tools_.back().writer
                          : std::make_shared<Writer>(Writer{"tool-" + random_hex(4), label});
  Tool& tool = tools_.emplace_back(Tool{call.id, writer, {{.path = path, .saves = 1}}});
  tool.touches[0].changed_ns = path.empty() ? file_clock_ns() : change_time_ns(examine(path));
  for (std::string at = path; !at.empty() && !exists(at = parent_of(at));) tool.touches.push_back({at});
  for (const Touch& touch : tool.touches) touches_.note(writer, touch, {.held_until = now_ms() + kPatienceMs});
}

bool ToolMarks::finish(const std::string& id) {
  const size_t finished = std::erase_if(tools_, [&](const Tool& tool) {
    if (tool.id != id) return false;
    for (const Touch& touch : tool.touches) touches_.finish(tool.writer, touch);
    return true;
  });
  return finished > 0;
}

}  // namespace cordon
