#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "os/json.hpp"
#include "session/directory.hpp"

namespace cordon {

/// One call of a tool.
struct McpCall {
  SessionDir session;
  Json arguments;
  const std::atomic<bool>& cancelled;
  /// To be called again and again while the call lasts.
  std::function<void()> pulse;
};

/// Some hosts show the model only the text and others only the structure, so each holds the whole answer.
inline Json tool_result(const std::string& text, Json structured) {
  return {{"content", {{{"type", "text"}, {"text", text}}}}, {"structuredContent", std::move(structured)}};
}

}  // namespace cordon
