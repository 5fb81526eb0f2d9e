#include "egress/egress.hpp"

#include <sys/socket.h>

#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"

namespace cordon {
namespace {

/// It is more than all connections and ssh clients together can have.
constexpr size_t kMaxOpenQuestions = 8192;

}  // namespace

Egress::Egress(asio::io_context& io, EgressOwner owner, PrivateNetwork* network)
    : io_(io),
      owner_(std::move(owner)),
      credentials_(network == nullptr ? "cordon:" + random_hex(16) : ""),
      gateway_(
          io, {[this] { gateway_started(); },
               [this](FromGateway message, GatewayProcess::Reply reply) { take(std::move(message), std::move(reply)); },
               [this](const std::string& why) { gateway_ended(why); }}),
      router_(io, owner_, gateway_),
      entrances_(io, network, router_),
      publisher_(io, owner_, network, router_),
      secrets_(owner_, gateway_),
      ssh_(io, owner_, gateway_),
      gpg_(io, owner_, gateway_),
      network_(network) {
  await_first_look_up();
}

void Egress::set_allowance(Allowance allowance, const std::string& spared) {
  const bool reads_requests = !hosts_with_request_rules(allowance.network).empty();
  router_.set_policy(std::move(allowance.network), spared);
  entrances_.open_host_services();
  if (engine_) engine_->entrances().open_host_services();
  publisher_.set_policy(router_.policy());
  secrets_.switch_on(allowance.secrets, std::move(allowance.authority_files), reads_requests);
}

void Egress::publish_ports() {
  if (engine_) engine_->forward_ports();
  publisher_.publish(entrances_.servers());
}

void Egress::link_engine(std::shared_ptr<PrivateNetwork> engine) {
  engine_.emplace(io_, owner_, router_, entrances_, *network_, std::move(engine));
  gateway_.send(SetEngineResolver{engine_resolver()});
  await_first_look_up();
}

void Egress::unlink_engine() {
  if (!engine_) return;
  first_look_ups_.clear();
  engine_.reset();
  gateway_.send(SetEngineResolver{});
  await_first_look_up();
  logging_failure([this] { publish_ports(); });
}

Variables Egress::furnish(const Policy& policy, const std::string& temp_inside) {
  Variables variables = secrets_.variables(temp_inside);
  variables.merge(ssh_.variables(policy, temp_inside));
  variables.merge(gpg_.variables(policy, temp_inside));
  return variables;
}

std::string Egress::proxy_url() const {
  return fmt::format("http://{}127.0.0.1:{}", credentials_.empty() ? "" : credentials_ + "@", port());
}

Strings Egress::problems() const {
  Strings problems = entrances_.problems();
  if (!gateway_.problem().empty())
    problems.push_back("the network is closed, because the gateway cannot start: " + gateway_.problem());
  return problems;
}

void Egress::await_first_look_up() {
  first_look_ups_.clear();
  for (const SharedFd& resolver : {entrances_.resolver(), engine_resolver()}) {
    if (!resolver || gateway_.runs()) continue;
    first_look_ups_.emplace_back(io_, resolver->get(), [this, resolver] {
      char dropped = 0;
      if (!gateway_.start()) recv(resolver->get(), &dropped, 1, MSG_DONTWAIT);
    });
  }
}

void Egress::gateway_started() {
  first_look_ups_.clear();
  gateway_.send(GatewaySetup{entrances_.resolver(), credentials_, router_.limit()});
  if (engine_) gateway_.send(SetEngineResolver{engine_resolver()});
  secrets_.brief_gateway();
}

void Egress::gateway_ended(const std::string& why) {
  router_.forget_all();
  await_first_look_up();
  log_error("the gateway is gone: " + why);
  owner_.tell_both(
      fmt::format("the network gateway is gone ({}), and its connections with it; the next one starts another", why));
}

void Egress::take(FromGateway message, GatewayProcess::Reply reply) {
  if (const auto* closed = std::get_if<ConnectionClosed>(&message)) return router_.note(*closed);
  if (const auto* refused = std::get_if<RequestRefused>(&message)) return router_.note(*refused);
  if (open_questions_ == kMaxOpenQuestions) fail("it asked too much at once");
  ++open_questions_;
  in_background(io_, answer(std::get<GatewayQuestion>(std::move(message)), std::move(reply)));
}

Async<> Egress::answer(GatewayQuestion question, GatewayProcess::Reply reply) {
  GatewayAnswer given{question.ticket, Done{}};
  try {
    if (const auto* name = std::get_if<LookUpName>(&question.about)) {
      given.reply = entrances_.answer(*name);
    } else if (const auto* dial = std::get_if<Dial>(&question.about)) {
      given.reply = co_await router_.answer(*dial);
    } else if (const auto* server = std::get_if<NameServer>(&question.about)) {
      router_.answer(*server);
    } else if (const auto* request = std::get_if<JudgeRequest>(&question.about)) {
      router_.answer(*request);
    } else if (const auto* spend = std::get_if<SpendSecrets>(&question.about)) {
      secrets_.spend(*spend, router_.target_of(spend->connection));
    } else if (const auto* gpg = std::get_if<AskGpgAgent>(&question.about)) {
      given.reply = co_await gpg_.answer(*gpg);
    } else if (const auto* signature = std::get_if<SignWithSsh>(&question.about)) {
      given.reply = co_await ssh_.answer(signature->bindings, *signature);
    } else {
      given.reply = co_await ssh_.answer(std::get<ListSshKeys>(question.about).bindings, std::nullopt);
    }
  } catch (const TurnedAway& refusal) {
    given.reply = refusal;
  } catch (const Error& error) {
    given.reply = TurnedAway{Rebuff::Unreachable, error.what()};
  }
  --open_questions_;
  reply(given);
}

}  // namespace cordon
