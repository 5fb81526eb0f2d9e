#pragma once

#include "loop/async_channel.hpp"
#include "supervisor/call_runner.hpp"
#include "supervisor/tool_gate.hpp"

namespace cordon {

/// What a client's requests act on.
struct Services {
  SessionParts& parts;
  ToolGate& gate;
  std::function<void()> on_call;
  std::function<Async<>(Progress::Report)> stop;
};

/// Answers one connection's requests in turn. If it closes in the middle of a call, the call's processes are killed.
Async<> serve_client(Services services, std::shared_ptr<AsyncChannel> channel);

}  // namespace cordon
