#include "mcp/wire.hpp"

#include <array>

#include "os/error.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxLine = size_t{10} << 20;
constexpr size_t kMaxBatch = 1000;

/// Null for a notification, and for an answer to a request of ours.
Json id_to_answer(const Json& message) {
  const Json& id = member(message, "id");
  const bool is_answer =
      text_of(message, "method").empty() && (message.contains("result") || message.contains("error"));
  return (id.is_string() || id.is_number()) && !is_answer ? id : Json();
}

}  // namespace

void RpcWire::serve(const Handler& handler) {
  std::string line;
  bool too_long = false;
  const auto end_line = [&] {
    if (std::exchange(too_long, false)) {
      reply_error(nullptr, rpc::kInvalidRequest, "the message is larger than 10 MiB");
    } else if (!trim(line).empty()) {
      const Json message = parse_json(line);
      message.is_array() && !message.empty() ? receive_batch(message, handler) : receive(message, handler);
    }
    line.clear();
  };
  std::array<char, 65536> buffer;
  ssize_t count = 0;
  while ((count = retry([&] { return read(STDIN_FILENO, buffer.data(), buffer.size()); })) > 0) {
    for (const char c : std::string_view(buffer.data(), static_cast<size_t>(count))) {
      too_long = too_long || (line.size() == kMaxLine && c != '\n');
      if (c == '\n') {
        end_line();
      } else if (!too_long) {
        line += c;
      }
    }
  }
  end_line();
}

void RpcWire::receive_batch(const Json& messages, const Handler& handler) {
  if (messages.size() > kMaxBatch)
    return reply_error(nullptr, rpc::kInvalidRequest, "the batch has more than 1,000 messages");
  std::unique_lock lock(output_);
  Batch& batch = batches_.emplace_back();
  for (const Json& message : messages) {
    if (Json id = id_to_answer(message); !id.is_null()) batch.awaited.push_back(std::move(id));
  }
  lock.unlock();
  for (const Json& message : messages) receive(message, handler);
  lock.lock();
  batch.being_read = false;
  send_whole_batches();
}

void RpcWire::send_whole_batches() {
  batches_.remove_if([](const Batch& batch) {
    if (batch.being_read || !batch.awaited.empty()) return false;
    if (!batch.answers.empty()) write_all(STDOUT_FILENO, to_text(batch.answers) + "\n");
    return true;
  });
}

void RpcWire::settle(const Json& id, Json answer) {
  if (!answer.is_null()) answer["jsonrpc"] = "2.0";
  const std::lock_guard lock(output_);
  for (Batch& batch : batches_) {
    const auto awaited = std::find(batch.awaited.begin(), batch.awaited.end(), id);
    // An error without an id is about the message that is being read.
    if (id.is_null() ? !batch.being_read : awaited == batch.awaited.end()) continue;
    if (!id.is_null()) batch.awaited.erase(awaited);
    if (!answer.is_null()) batch.answers.push_back(std::move(answer));
    return send_whole_batches();
  }
  if (!answer.is_null()) write_all(STDOUT_FILENO, to_text(answer) + "\n");
}

void RpcWire::leave_unanswered(const Json& id) { settle(id, nullptr); }

void RpcWire::receive(const Json& message, const Handler& handler) {
  if (message.is_discarded()) return reply_error(nullptr, rpc::kParseError, "the message is not valid JSON");
  const Json& id = member(message, "id");
  const bool has_id = id.is_string() || id.is_number();
  const std::string method = text_of(message, "method");
  if (method.empty() && (message.contains("result") || message.contains("error"))) {
    const std::lock_guard lock(answers_mutex_);
    const auto asked = answers_.find(text_of(message, "id"));
    if (asked != answers_.end() && asked->second.is_discarded()) asked->second = member(message, "result");
    return answered_.notify_all();
  }
  if (method.empty() || member(message, "jsonrpc") != "2.0" || (message.contains("id") && !has_id))
    return reply_error(has_id ? id : Json(), rpc::kInvalidRequest, "this is not a JSON-RPC 2.0 request");
  const Json& params = member(message, "params");
  if (params.is_object() || params.is_null()) return handler(id, method, params);
  if (has_id) reply_error(id, rpc::kInvalidParams, "params must be an object");
}

void RpcWire::send(Json message) {
  message["jsonrpc"] = "2.0";
  const std::lock_guard lock(output_);
  write_all(STDOUT_FILENO, to_text(message) + "\n");
}

void RpcWire::reply(const Json& id, Json result) { settle(id, {{"id", id}, {"result", std::move(result)}}); }

void RpcWire::reply_error(const Json& id, int code, const std::string& message, Json data) {
  Json error{{"code", code}, {"message", message}};
  if (!data.is_null()) error["data"] = std::move(data);
  // Unlike JSON-RPC, MCP allows no null id.
  settle(id, id.is_null() ? Json{{"error", error}} : Json{{"id", id}, {"error", error}});
}

void RpcWire::notify(const char* method, Json params) { send({{"method", method}, {"params", std::move(params)}}); }

Json RpcWire::ask(const char* method, Json params, const std::function<bool()>& keep_waiting) {
  const std::string id = "cordon-" + random_hex(8);
  std::unique_lock lock(answers_mutex_);
  const Json& answer = answers_[id] = Json(Json::value_t::discarded);
  lock.unlock();
  send({{"id", id}, {"method", method}, {"params", std::move(params)}});
  for (bool waiting = true; waiting && keep_waiting(); lock.unlock()) {
    lock.lock();
    waiting = !answered_.wait_for(lock, std::chrono::milliseconds(100), [&] { return !answer.is_discarded(); });
  }
  lock.lock();
  Json result = std::move(answers_.extract(id).mapped());
  lock.unlock();
  if (!result.is_discarded()) return result;
  notify("notifications/cancelled", {{"requestId", id}});
  return nullptr;
}

}  // namespace cordon
