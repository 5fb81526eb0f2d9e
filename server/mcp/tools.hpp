#pragma once

#include <mutex>

#include "mcp/call.hpp"

namespace cordon {

/// A request that the client can put to the human.
struct Question {
  SessionDir session;
  Json state;  ///< What request_access returns.
  Json form;   ///< The parameters of elicitation/create.
};

/// The MCP tools. None of them widens anything. Calls may run in parallel.
class McpTools {
 public:
  struct Outcome {
    Json result;  ///< A CallToolResult. Failures are results too, so that the model can read them.
    std::optional<Question> question = {};
  };

  explicit McpTools(std::string session_id) : session_id_(std::move(session_id)) {}
  ~McpTools();
  McpTools(const McpTools&) = delete;
  McpTools& operator=(const McpTools&) = delete;

  static const Json& definitions();
  /// `params` are those of tools/call.
  Outcome call(const Json& params, const std::atomic<bool>& cancelled, const std::function<void()>& pulse);
  /// Acts on the client's ElicitResult, which is null if there is none, and returns the call's result.
  static Json conclude(const Question& question, const Json& answer);

 private:
  SessionDir session(const std::string& conversation);

  std::string session_id_;
  std::mutex mutex_;
  std::optional<SessionDir> own_;
};

}  // namespace cordon
