#include "supervisor/server.hpp"

#include <fcntl.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <future>

#include "gateway/asio.hpp"
#include "git/libgit.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "supervisor/keeper.hpp"
#include "supervisor/tool_gate.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using Clock = asio::steady_timer::clock_type;

constexpr auto kBusyTick = 200ms;
// Waking for every file slows a job that makes thousands of them, so a flood of events is read in batches.
constexpr int kFloodWakes = 20;
constexpr auto kFloodRest = 10ms;

/// Calls back whenever a descriptor that someone else owns is readable.
class Readable {
 public:
  Readable(asio::io_context& io, int fd, std::function<bool()> callback)
      : stream_(io, fd), callback_(std::move(callback)) {
    wait();
  }
  ~Readable() { stream_.release(); }
  Readable(const Readable&) = delete;
  Readable& operator=(const Readable&) = delete;

 private:
  // The callback returns false if it has arranged for this object to go.
  void wait() {
    stream_.async_wait(asio::posix::stream_descriptor::wait_read, [this](const boost::system::error_code& error) {
      if (!error && callback_()) wait();
    });
  }
  asio::posix::stream_descriptor stream_;
  std::function<bool()> callback_;
};

struct Client {
  Channel channel;
  std::optional<CallId> call = {};
  std::optional<Readable> watch = {};
};

/// One thread does everything, so requests never overlap.
class Server {
 public:
  explicit Server(const SessionDir& session) : keeper_(session, io_), listener_(listen_unix(control_socket(session))) {
    set_nonblocking(listener_.get());
    watch(listener_.get(), [this] { accept_clients(); });
    watch_files();
    if (SignalBroker* broker = keeper_.broker())
      watch(broker->fd(), [this, broker] { broker->serve(keeper_.backend()); });
    signals_.async_wait([this](const boost::system::error_code&, int) { stop(); });
    tick();
  }

  void run() { io_.run(); }

 private:
  /// A failure in background work must not take down the jobs.
  template <typename Work>
  static void logged(const Work& work) {
    try {
      work();
    } catch (const std::exception& error) {
      spdlog::error("{}", error.what());
    }
  }

  void watch(int fd, const std::function<void()>& work) {
    watches_.push_back(std::make_unique<Readable>(io_, fd, [work] {
      logged(work);
      return true;
    }));
  }

  void watch_files() {
    if (keeper_.monitor_fd() < 0) return;
    files_.emplace(io_, keeper_.monitor_fd(), [this] {
      const auto now = Clock::now();
      wakes_ = now - last_sweep_ < 2 * kFloodRest ? std::min(wakes_ + 1, kFloodWakes) : 0;
      logged([this] { keeper_.sweep(false); });
      last_sweep_ = Clock::now();
      if (wakes_ < kFloodWakes) return true;
      // While it is registered, each event wakes this thread even if nothing waits for it.
      asio::post(io_, [this] { files_.reset(); });
      rest_.expires_after(kFloodRest);
      rest_.async_wait([this](const boost::system::error_code&) { watch_files(); });
      return false;
    });
  }

  void tick() {
    timer_.expires_after(keeper_.busy() ? kBusyTick : 1s);
    timer_.async_wait([this](const boost::system::error_code& error) {
      if (error) return;
      logged([this] { keeper_.tick(); });
      if (keeper_.is_live()) {
        tick();
      } else {
        stop();
      }
    });
  }

  void stop() {
    unlink(control_socket(keeper_.session()).c_str());
    logged([this] { keeper_.shut_down(); });
    io_.stop();
  }

  void accept_clients() {
    while (Fd socket{accept(listener_.get(), nullptr, nullptr)}) {
      const int fd = socket.get();
      fcntl(fd, F_SETFD, FD_CLOEXEC);
      Client& client = *(clients_[fd] = std::unique_ptr<Client>(new Client{Channel(std::move(socket))}));
      // The request has usually arrived by now.
      if (serve(client)) client.watch.emplace(io_, fd, [this, &client] { return serve(client); });
    }
  }

  bool serve(Client& client) {
    bool broken = true;
    logged([&] {
      while (auto message = client.channel.receive_now()) respond(client, std::move(*message));
      broken = client.channel.closed();
    });
    if (broken) {
      if (client.call) logged([&] { keeper_.end(*client.call, std::nullopt); });
      asio::post(io_, [this, fd = client.channel.fd()] { clients_.erase(fd); });
    }

    return !broken;
  }

  void respond(Client& client, Message message) {
    const std::string request = text_of(message.body, "request");
    if (request == "started") {
      keeper_.started(client.call.value(), std::move(message.fds));
      return;
    }
    Json answer;
    try {
      answer = handle(client, request, message.body);
    } catch (const Error& error) {
      if (request == "begin") {
        const Json entry{{"tool", "shell"},
                         {"kind", "command"},
                         {"target", text_of(message.body, "command")},
                         {"rule", error.what()}};
        journal_if_possible(keeper_.session(), "refusal", entry);
      }
      client.channel.send({{"error", error.what()}, {"status", error.status}});
      return;
    }
    client.channel.send(answer, request == "begin" ? keeper_.backend().descriptors() : std::vector<int>{});
    // Nobody waits for these, unless the next call comes at once.
    if (request == "end" || (request == "recheck" && member(message.body, "last") == true)) keeper_.checkpoint_after();
    if (request == "greet" && !keeper_.busy()) {
      keeper_.checkpointer().before("", {});
    }
  }

  Strings explain(const Json& body) {
    if (text_of(body, "output").empty()) return {};
    return keeper_.explain({text_of(body, "output"), text_of(body, "command"), text_of(body, "directory")});
  }

  Json handle(Client& client, const std::string& request, const Json& body) {
    if (request == "stop") {
      stop();
      return Json::object();
    }
    if (member(body, "protocol") != kProtocolVersion) {
      fail("the session runs under another version of Cordon; `cordon session stop {}` restarts it",
           keeper_.session().id());
    }
    const Progress::Report report = [&](const std::string& text) {
      logged([&] { client.channel.send({{"progress", text}}); });
    };
    if (request == "begin") {
      auto [call, answer] = keeper_.begin(body, report);
      client.call = call;
      if (timer_.expiry() > Clock::now() + kBusyTick) tick();
      return std::move(answer);
    }
    if (request == "end") {
      const CallId call = std::exchange(client.call, std::nullopt).value();
      Strings notices = keeper_.end(call, body.at("status").get<int>());
      for (auto& text : explain(body)) notices.push_back(std::move(text));
      return {{"notices", notices}};
    }
    if (request == "explain") return {{"notices", explain(body)}};
    if (request == "fetched") {
      const auto source = parse_endpoint(text_of(body, "url")).value_or(Endpoint{});
      if (!is_trusted(*keeper_.current().policy, source)) keeper_.take_in("web", "content from " + source.host);
      return Json::object();
    }
    if (request == "secrets") {
      keeper_.load_secrets(body.at("values").get<Vault::Variables>());
      return Json::object();
    }
    if (request == "tool") return gate_.judge(body, report);
    if (request == "recheck") return gate_.recheck(body);
    if (request == "vouch") {
      for (const Json& path : body.at("paths")) keeper_.clear_for_host(path.get<std::string>());
    }
    if (request == "settle") {
      keeper_.settle();
      keeper_.drain_events();
      keeper_.checkpoint_after(report);
    }
    if (is_one_of(request, {"changed", "greet"})) keeper_.invalidate();
    if (request == "kill") keeper_.stop_calls(body.at("calls").get<std::vector<CallId>>());
    if (!is_one_of(request, {"status", "changed", "greet", "kill", "vouch", "settle"}))
      fail("unknown request \"{}\"", escape_controls(request));
    return keeper_.status();
  }

  asio::io_context io_{1};
  Keeper keeper_;
  // It reads the system's certificates, which takes as long as the policy does. After the keeper, whose backend
  // clones this process and so needs it to have one thread.
  std::future<void> libgit_ = std::async(std::launch::async, start_libgit);
  ToolGate gate_{keeper_};
  Fd listener_;
  asio::steady_timer timer_{io_};
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  std::vector<std::unique_ptr<Readable>> watches_;
  std::optional<Readable> files_;
  asio::steady_timer rest_{io_};
  Clock::time_point last_sweep_;
  int wakes_ = 0;  ///< in a row, each soon after the last
  std::map<int, std::unique_ptr<Client>> clients_;
};

}  // namespace

int run_supervisor(const SessionDir& session, Fd report) {
  signal(SIGPIPE, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  umask(022);
  fcntl(report.get(), F_SETFD, FD_CLOEXEC);
  allow_many_descriptors();
  try {
    // Held until this process ends, so that a successor waits until the temp directory has been cleared.
    const Fd only_one = lock_file(session.file("supervisor.lock"));
    spdlog::set_default_logger(spdlog::rotating_logger_st("supervisor", session.file("supervisor.log"), 1 << 20, 1));
    spdlog::flush_on(spdlog::level::info);
    register_supervisor(session);
    Server server(session);
    write_all(report.get(), "ready");
    report.reset();
    server.run();
    return 0;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    write_all(report.get(), error.what());
    return 1;
  }
}

}  // namespace cordon
