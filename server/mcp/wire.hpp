#pragma once

// JSON-RPC on stdin and stdout, one message or one batch of them a line.

#include <condition_variable>
#include <functional>
#include <list>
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
  /// For a request that was cancelled, so that its batch does not wait for it.
  void leave_unanswered(const Json& id);
  void notify(const char* method, Json params);
  /// Null if the client answers with an error, or if `keep_waiting` says no first.
  Json ask(const char* method, Json params, const std::function<bool()>& keep_waiting);

 private:
  /// The answers to a batch go out together, once none is awaited any more.
  struct Batch {
    std::vector<Json> awaited;  ///< The ids of its requests.
    Json answers = Json::array();
    bool being_read = true;
  };

  void send(Json message);
  /// `answer` is null if there is none.
  void settle(const Json& id, Json answer);
  void send_whole_batches();
  void receive_batch(const Json& messages, const Handler& handler);
  void receive(const Json& message, const Handler& handler);

  std::mutex output_;  ///< It also guards the batches.
  std::list<Batch> batches_;
  std::mutex answers_mutex_;
  std::condition_variable answered_;
  std::map<std::string, Json>
      answers_;  ///< The key is our request's id. A value is discarded until the answer has come.
};

}  // namespace cordon
