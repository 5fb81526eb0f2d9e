#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "session/locations.hpp"
#include "session/session.hpp"

namespace cordon {

/// The MCP tools. None of them widens anything. Calls may run in parallel.
class McpTools {
 public:
  explicit McpTools(std::string session_id) : session_id_(std::move(session_id)) {}
  ~McpTools();
  McpTools(const McpTools&) = delete;
  McpTools& operator=(const McpTools&) = delete;

  static const Json& definitions();
  /// A CallToolResult. Failures are results too, so that the model can read them.
  Json call(const std::string& name, const Json& arguments, const std::atomic<bool>& cancelled);

 private:
  Session session();

  std::string session_id_;
  std::mutex mutex_;
  std::optional<Session> own_;
};

}  // namespace cordon
