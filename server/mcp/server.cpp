#include "mcp/server.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <list>

#include "mcp/tools.hpp"
#include "os/error.hpp"
#include "os/fd.hpp"

namespace cordon {
namespace {

constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kUnknownMethod = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kTooBusy = -32000;
constexpr size_t kMaxLine = size_t{10} << 20;
constexpr size_t kMaxParallel = 64;

class McpServer {
 public:
  explicit McpServer(const std::string& session_id) : tools_(session_id) {}

  ~McpServer() {
    for (Running& call : running_) call.cancelled = true;
  }
  McpServer(const McpServer&) = delete;
  McpServer& operator=(const McpServer&) = delete;

  void serve() {
    std::string line;
    bool too_long = false;
    std::array<char, 65536> buffer;
    ssize_t count = 0;
    while ((count = retry([&] { return read(STDIN_FILENO, buffer.data(), buffer.size()); })) > 0) {
      for (const char c : std::string_view(buffer.data(), static_cast<size_t>(count))) {
        if (c != '\n') {
          too_long = too_long || line.size() == kMaxLine;
          if (!too_long) line += c;
          continue;
        }
        if (std::exchange(too_long, false)) {
          send_error(nullptr, kInvalidRequest, "the message is larger than 10 MiB");
        } else if (!trim(line).empty()) {
          receive(parse_json(line));
        }
        line.clear();
      }
    }
  }

 private:
  struct Running {
    Json id;
    std::atomic<bool> cancelled = false;
    std::future<void> done;  ///< last, so that it is waited for first
  };

  void send(const Json& id, const char* key, Json value) {
    const std::lock_guard lock(output_);
    write_all(STDOUT_FILENO, to_text({{"jsonrpc", "2.0"}, {"id", id}, {key, std::move(value)}}) + "\n");
  }

  void send_error(const Json& id, int code, const std::string& message) {
    send(id, "error", {{"code", code}, {"message", message}});
  }

  void receive(const Json& message) {
    if (message.is_discarded()) return send_error(nullptr, kParseError, "the message is not valid JSON");
    const Json& id = member(message, "id");
    const bool has_id = id.is_string() || id.is_number();
    const std::string method = text_of(message, "method");
    if (method.empty() && (message.contains("result") || message.contains("error"))) return;
    if (method.empty() || member(message, "jsonrpc") != "2.0" || (message.contains("id") && !has_id)) {
      return send_error(has_id ? id : Json(), kInvalidRequest, "this is not a JSON-RPC 2.0 request");
    }
    const Json& params = member(message, "params");
    if (has_id) return answer(id, method, params);
    if (method != "notifications/cancelled") return;
    for (Running& call : running_) {
      if (call.id == member(params, "requestId")) call.cancelled = true;
    }
  }

  void answer(const Json& id, const std::string& method, const Json& params) {
    if (method == "ping") return send(id, "result", Json::object());
    if (method == "tools/list") return send(id, "result", {{"tools", McpTools::definitions()}});
    if (method == "tools/call") return start_call(id, params);
    if (method != "initialize") return send_error(id, kUnknownMethod, "unknown method " + inert(method.substr(0, 100)));
    std::string version = text_of(params, "protocolVersion");
    if (!is_one_of(version, {"2025-06-18", "2025-03-26", "2024-11-05"})) version = "2025-11-25";
    send(id, "result",
         {{"protocolVersion", version},
          {"capabilities", {{"tools", Json::object()}}},
          {"serverInfo", {{"name", "cordon"}, {"version", CORDON_VERSION}}}});
  }

  void start_call(const Json& id, const Json& params) {
    const std::string name = text_of(params, "name");
    const Json& tools = McpTools::definitions();
    if (std::none_of(tools.begin(), tools.end(), [&](const Json& tool) { return tool.at("name") == name; })) {
      return send_error(id, kInvalidParams, fmt::format("there is no tool \"{}\"", inert(name.substr(0, 100))));
    }
    running_.remove_if(
        [](const Running& call) { return call.done.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    if (running_.size() == kMaxParallel) return send_error(id, kTooBusy, "too many calls at once");
    Running& call = running_.emplace_back();
    call.id = id;
    call.done = std::async(std::launch::async, [this, &call, name, arguments = member(params, "arguments")] {
      Json result = tools_.call(name, arguments.is_null() ? Json::object() : arguments, call.cancelled);
      if (!call.cancelled) send(call.id, "result", std::move(result));
    });
  }

  McpTools tools_;
  std::mutex output_;
  std::list<Running> running_;
};

}  // namespace

int serve_mcp(const std::string& session_id) {
  McpServer(session_id).serve();
  return 0;
}

}  // namespace cordon
