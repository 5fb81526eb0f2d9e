#pragma once

// JSON-RPC on stdin and stdout, one message a line.

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

#include "os/json.hpp"

namespace cordon {

namespace rpc {
constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kUnknownMethod = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kInternalError = -32603;
}  // namespace rpc

class RpcWire {
 public:
  /// `id` is null for a notification.
  using Handler = std::function<void(const Json& id, const std::string& method, const Json& params)>;
  /// Returns when stdin ends.
  void serve(const Handler& handler);

  // These are safe from any thread.
  void reply(const Json& id, Json result);
  void reply_error(const Json& id, int code, const std::string& message, Json data = nullptr);
  void notify(const char* method, Json params);
  /// Null if the client answers with an error, or if `keep_waiting` says no first.
  Json ask(const char* method, Json params, const std::function<bool()>& keep_waiting);

 private:
  void send(Json message);
  void receive(const Json& message, const Handler& handler);

  std::mutex output_;
  std::mutex answers_mutex_;
  std::condition_variable answered_;
  std::map<std::string, Json>
      answers_;  ///< The key is our request's id. A value is discarded until the answer has come.
};

}  // namespace cordon
