#include "mcp/server.hpp"

#include <algorithm>
#include <future>
#include <list>

#include "mcp/tools.hpp"
#include "mcp/wire.hpp"
#include "os/error.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr int kUnsupportedVersion = -32022;
constexpr size_t kMaxParallel = 64;
constexpr int64_t kPatienceMs = 600'000;
constexpr int64_t kProgressEveryMs = 2000;

/// The revision without a handshake, in which every request says what its client speaks.
constexpr const char* kStateless = "2026-07-28";
constexpr const char* kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr const char* kServerKey = "io.modelcontextprotocol/serverInfo";
constexpr const char* kInstructions =
    "These tools work inside an OS sandbox. A refusal names its rule. To get more, call request_access: only the user "
    "can grant it.";

const Strings& handshake_versions() {
  static const Strings kVersions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
  return kVersions;
}

Json server_info() { return {{"name", "cordon"}, {"version", CORDON_VERSION}}; }

bool has_forms(const Json& capabilities) {
  const Json& elicitation = member(capabilities, "elicitation");
  return elicitation.is_object() && (elicitation.contains("form") || !elicitation.contains("url"));
}

/// How a client says what it speaks.
enum class Revision { Handshake, Stateless };

class McpServer {
 public:
  explicit McpServer(const std::string& session_id) : tools_(session_id) {}

  void serve() {
    wire_.serve([this](const Json& id, const std::string& method, const Json& params) {
      if (!id.is_null()) return answer(id, method, params);
      for (Running& call : running_) {
        if (method == "notifications/cancelled" && call.id == member(params, "requestId")) call.cancelled = true;
      }
    });
    // A script that pipes its requests in still gets the answers that come quickly.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1500);
    for (Running& call : running_)
      call.cancelled = call.cancelled || call.done.wait_until(deadline) != std::future_status::ready;
  }

 private:
  struct Running {
    Json id;
    Json params;
    Revision revision = Revision::Handshake;
    bool forms = false;
    std::atomic<bool> cancelled = false;
    std::future<void> done;  ///< It stands last, so that it is waited for first.
  };

  struct Asked {
    Question question;
    Json subject;  ///< The answer counts only in a repetition of this call.
    int64_t lapses = 0;
  };

  static Json subject_of(const Running& call) {
    return Json::array({member(call.params, "name"), member(call.params, "arguments")});
  }

  void reply(const Json& id, Revision revision, Json result) {
    if (revision == Revision::Stateless) {
      result.emplace("resultType", "complete");
      result["_meta"][kServerKey] = server_info();
    }
    wire_.reply(id, std::move(result));
  }

  void answer(const Json& id, const std::string& method, const Json& params) {
    if (method == "initialize") return initialize(id, params);
    const Json& meta = member(params, "_meta");
    const Json& version = member(meta, kVersionKey);
    const bool stateless = !version.is_null() || method == "server/discover";
    const Revision revision = stateless ? Revision::Stateless : Revision::Handshake;
    Strings supported = handshake_versions();
    supported.insert(supported.begin(), kStateless);
    if (version.is_string() && version != kStateless)
      return wire_.reply_error(id, kUnsupportedVersion, "unsupported protocol version",
                               {{"supported", supported}, {"requested", version}});
    if (!version.is_null() && (!version.is_string() || !member(meta, kCapabilitiesKey).is_object()))
      return wire_.reply_error(id, rpc::kInvalidParams,
                               "_meta needs the protocol version and the client's capabilities");

    if (method == "ping" && !stateless) return reply(id, Revision::Handshake, Json::object());
    if (method == "tools/call") return start_call(id, params, revision);
    Json result = stateless ? Json{{"ttlMs", 3'600'000}, {"cacheScope", "public"}} : Json::object();
    if (method == "tools/list") {
      result["tools"] = McpTools::definitions();
    } else if (method == "server/discover") {
      result.update({{"supportedVersions", supported},
                     {"capabilities", {{"tools", Json::object()}}},
                     {"instructions", kInstructions}});
    } else {
      return wire_.reply_error(id, rpc::kUnknownMethod, "unknown method " + escape_controls(method.substr(0, 100)));
    }
    reply(id, revision, std::move(result));
  }

  void initialize(const Json& id, const Json& params) {
    const Strings& known = handshake_versions();
    const std::string version = text_of(params, "protocolVersion");
    forms_ = has_forms(member(params, "capabilities"));
    reply(id, Revision::Handshake,
          {{"protocolVersion", std::count(known.begin(), known.end(), version) > 0 ? version : known.front()},
           {"capabilities", {{"tools", Json::object()}}},
           {"instructions", kInstructions},
           {"serverInfo", server_info()}});
  }

  void start_call(const Json& id, const Json& params, Revision revision) {
    const std::string name = text_of(params, "name");
    const Json& tools = McpTools::definitions();
    if (std::none_of(tools.begin(), tools.end(), [&](const Json& tool) { return tool.at("name") == name; }))
      return wire_.reply_error(id, rpc::kInvalidParams,
                               fmt::format("there is no tool \"{}\"", escape_controls(name.substr(0, 100))));
    running_.remove_if(
        [](const Running& call) { return call.done.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    if (running_.size() == kMaxParallel) return wire_.reply_error(id, rpc::kInternalError, "too many calls at once");
    Running& call = running_.emplace_back();
    call.id = id;
    call.params = params;
    call.revision = revision;
    call.forms =
        revision == Revision::Stateless ? has_forms(member(member(params, "_meta"), kCapabilitiesKey)) : forms_;
    call.done = std::async(std::launch::async, [this, &call] {
      Json result = call.params.contains("requestState") ? resume(call) : run(call);
      if (call.cancelled) return wire_.leave_unanswered(call.id);
      if (result.is_null())
        return wire_.reply_error(call.id, rpc::kInvalidParams,
                                 "this requestState is unknown, used up, or from another call");
      reply(call.id, call.revision, std::move(result));
    });
  }

  Json run(const Running& call) {
    const Json& token = member(member(call.params, "_meta"), "progressToken");
    const int64_t began = now_ms();
    int64_t reported = 0;
    const auto pulse = [&] {
      const int64_t elapsed = now_ms() - began;
      if (token.is_null() || call.cancelled || elapsed < reported + kProgressEveryMs) return;
      reported = elapsed;
      wire_.notify("notifications/progress", {{"progressToken", token},
                                              {"progress", elapsed / 1000},
                                              {"message", fmt::format("running for {}s", elapsed / 1000)}});
    };
    auto outcome = tools_.call(call.params, call.cancelled, pulse);
    if (!outcome.question) return outcome.result;
    if (call.forms && call.revision == Revision::Stateless) return suspend(call, *outcome.question);
    const auto keep_waiting = [&] {
      pulse();
      return !call.cancelled && now_ms() < began + kPatienceMs;
    };
    return McpTools::conclude(
        *outcome.question, call.forms ? wire_.ask("elicitation/create", outcome.question->form, keep_waiting) : Json());
  }

  /// The state that comes back is untrusted, so it is only a name for a question that stays here.
  Json suspend(const Running& call, const Question& question) {
    const std::string name = random_hex(16);
    const std::lock_guard lock(questions_mutex_);
    std::erase_if(questions_, [](const auto& each) { return each.second.lapses < now_ms(); });
    questions_.emplace(name, Asked{question, subject_of(call), now_ms() + kPatienceMs});
    return {{"resultType", "input_required"},
            {"inputRequests", {{"grant", {{"method", "elicitation/create"}, {"params", question.form}}}}},
            {"requestState", name}};
  }

  Json resume(const Running& call) {
    std::unique_lock lock(questions_mutex_);
    const auto asked = questions_.extract(text_of(call.params, "requestState"));
    lock.unlock();
    if (!asked || asked.mapped().lapses < now_ms() || asked.mapped().subject != subject_of(call)) return nullptr;
    return McpTools::conclude(asked.mapped().question, member(member(call.params, "inputResponses"), "grant"));
  }

  McpTools tools_;
  RpcWire wire_;
  bool forms_ = false;
  std::mutex questions_mutex_;
  std::map<std::string, Asked> questions_;
  std::list<Running> running_;
};

}  // namespace

int serve_mcp(const std::string& session_id) {
  McpServer(session_id).serve();
  return 0;
}

}  // namespace cordon
