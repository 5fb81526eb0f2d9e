#include <fcntl.h>
#include <httplib.h>
#include <openssl/crypto.h>

#include <csignal>

#include "assets/assets.hpp"
#include "dashboard/dashboard.hpp"
#include "dashboard/views.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "policy/profile.hpp"
#include "session/dashboard_ports.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

using httplib::Request;
using httplib::Response;

constexpr int kUnauthorized = 401;
constexpr int kForbidden = 403;
constexpr int kOnlyReads = 405;
constexpr int kFailed = 500;

class Dashboard {
 public:
  explicit Dashboard(SessionDir session) : session_(std::move(session)) {
    // Not the library's SO_REUSEPORT, with which another process could listen beside this one.
    server_.set_socket_options([](auto) {});
    server_.set_payload_max_length(0);
    server_.set_keep_alive_max_count(1);
    server_.set_default_headers({
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
         "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cache-Control", "no-store"},
    });
    server_.set_pre_routing_handler([this](const Request& request, Response& response) {
      answer(request, response);
      return httplib::Server::HandlerResponse::Handled;
    });
    const int port = server_.bind_to_any_port("127.0.0.1");
    if (port <= 0) fail_errno("cannot listen on loopback");
    host_ = fmt::format("127.0.0.1:{}", port);
    claim_ = claim_dashboard_port(session_.state(), static_cast<uint16_t>(port));
    // In the fragment, which is sent nowhere. A cookie would also go to the agent's servers on other ports.
    write_stored(dashboard_file(session_), {{"url", fmt::format("http://{}/#{}", host_, token_)}});
  }

  void run() {
    std::thread listener([this] { server_.listen_after_bind(); });
    try {
      do {
        sleep(1);
      } while (session_.is_live(session_.load()));
    } catch (const Error&) {
      // The session is gone.
    }
    unlink(dashboard_file(session_).c_str());
    // Open pages get the time to learn that it has ended.
    sleep(2);
    server_.stop();
    listener.join();
  }

 private:
  int objection_to(const Request& request) const {
    const auto is_absent_or = [&](const char* name, const std::string& value) {
      return !request.has_header(name) || request.get_header_value(name) == value;
    };
    // Another Host is a name that someone has pointed at loopback.
    if (request.get_header_value("Host") != host_ || !is_absent_or("Origin", "http://" + host_)) return kForbidden;
    if (request.method != "GET") return kOnlyReads;
    if (!request.path.starts_with("/api/")) return 0;
    const std::string given = request.get_header_value("Authorization");
    const std::string wanted = "Bearer " + token_;
    if (given.size() != wanted.size() || CRYPTO_memcmp(given.data(), wanted.data(), wanted.size()) != 0)
      return kUnauthorized;
    return is_absent_or("Sec-Fetch-Site", "same-origin") ? 0 : kForbidden;
  }

  Json view_for(const Request& request) {
    const std::lock_guard lock(one_at_a_time_);
    if (request.path == "/api/live")
      return live_view(session_, parse_number(request.get_param_value("offset")).value_or(0));
    if (request.path == "/api/changes") return changes_view(session_);
    if (request.path != "/api/profile") return nullptr;
    return profile_view(session_, request.get_param_value("profile"), split(request.get_param_value("addons"), ','));
  }

  void answer(const Request& request, Response& response) {
    if (const int status = objection_to(request)) return void(response.status = status);
    const std::string name = request.path == "/" ? "/index.html" : request.path;
    const auto file = shipped_files().find("dashboard" + name);
    response.status = 200;
    if (file != shipped_files().end()) {
      const std::string type = name.ends_with(".js") ? "javascript" : name.substr(name.rfind('.') + 1);
      return response.set_content(std::string(file->second), "text/" + type + "; charset=utf-8");
    }
    Json view;
    try {
      view = view_for(request);
      if (view.is_null()) response.status = 404;
    } catch (const std::exception& error) {
      view = {{"error", error.what()}};
      response.status = kFailed;
    }
    // With the parameter, the library does not spend seconds on compressing it.
    response.set_content(to_text(view), "application/json; charset=utf-8");
  }

  SessionDir session_;
  httplib::Server server_;
  std::string host_;
  std::string token_ = random_hex(24);
  Fd claim_;
  std::mutex one_at_a_time_;
};

}  // namespace

int serve_dashboard(const SessionDir& session, Fd report) {
  signal(SIGPIPE, SIG_IGN);
  fcntl(report.get(), F_SETFD, FD_CLOEXEC);
  try {
    const Fd only_one = lock_file(session.file("dashboard.lock"));
    Dashboard dashboard(session);
    write_all(report.get(), "ready");
    report.reset();
    dashboard.run();
    return 0;
  } catch (const std::exception& error) {
    write_all(report.get(), error.what());
    return 1;
  }
}

}  // namespace cordon
