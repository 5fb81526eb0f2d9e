#pragma once

#include <deque>

#include "protocol/tool_call.hpp"
#include "workspace/undo/touches.hpp"

namespace cordon {

/// Marks what the agent's tools write. They run outside the sandbox, where no listener hears them.
class ToolMarks {
 public:
  explicit ToolMarks(Touches& touches) : touches_(touches) {}

  /// `path` is empty if the tool could write anywhere.
  void start(const ToolCall& call, const std::string& label, const std::string& path);
  /// False if no tool with that id has started.
  bool finish(const std::string& id);

 private:
  struct Tool {
    std::string id;
    WriterPtr writer;
    std::vector<Touch> touches;
  };

  Touches& touches_;
  std::deque<Tool> tools_;
};

}  // namespace cordon
