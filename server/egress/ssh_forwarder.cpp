#include "egress/ssh_forwarder.hpp"

#include <sys/stat.h>

#include "gateway/ssh_wire.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/socket.hpp"
#include "policy/judge.hpp"
#include "session/journal.hpp"
#include "session/requests.hpp"

namespace cordon {
namespace {

constexpr const char* kAgentSocket = "/.cordon-ssh-agent";
// The user may have to touch a key or type a PIN.
constexpr auto kAgentPatience = std::chrono::minutes(10);

}  // namespace

Variables SshForwarder::variables(const Policy& policy, const std::string& temp_inside) {
  if (!policy.features.contains(Feature::SshAgent) || owner_.record.user_variable("SSH_AUTH_SOCK").empty()) return {};
  // It lies in the session's temp directory. The agent can replace it, and so only fool itself.
  const std::string path = owner_.record.temp + "/tmp" + kAgentSocket;
  if (!listener_ || !S_ISSOCK(examine(path).st_mode)) {
    remove_tree(path);
    listener_.emplace(io_, listen_unix(path), [this](Fd client) {
      if (gateway_.start() && gateway_.keeps_up()) gateway_.send(ServeSshClient{share(std::move(client))});
    });
  }
  return {{"SSH_AUTH_SOCK", temp_inside + kAgentSocket}};
}

Async<SshReply> SshForwarder::answer(std::optional<SignWithSsh> signature) {
  SshReply reply{ssh_message(kSshFailure)};
  if (!owner_.current_policy()->features.contains(Feature::SshAgent)) co_return reply;
  const Fd agent = connect_unix_now(owner_.record.user_variable("SSH_AUTH_SOCK"));
  if (!agent || (signature && !approve(*signature))) co_return reply;
  const std::string request = signature ? ssh_message(kSshSign, signature->request) : ssh_message(kSshListKeys);
  co_await write_whole(agent.get(), request, kAgentPatience);
  reply.message = co_await read_exactly(agent.get(), 4, kAgentPatience);
  const size_t length = ssh_length_in(reply.message);
  if (length > kLongestSshMessage) fail("this is not the ssh agent's protocol");
  reply.message += co_await read_exactly(agent.get(), length, kAgentPatience);
  co_return reply;
}

bool SshForwarder::approve(const SignWithSsh& signature) {
  const Verdict verdict = judge_secret(*owner_.current_policy(), kSshSecret);
  const SignatureEvent event{escape_controls(signature.key.substr(0, 100)),
                             escape_controls(signature.purpose.substr(0, 500))};
  if (verdict.allowed()) {
    journal(owner_.session, event);
    if (!verdict.rule.once_grant.empty()) owner_.spend({verdict.rule.once_grant});
    return true;
  }
  const std::string action = fmt::format("sign {} with the key {}", event.purpose, event.key);
  RefusalEvent entry;
  entry.key = event.key;
  entry.purpose = event.purpose;
  owner_.tell_both(
      report_refusal(owner_.session, owner_.record.home, {"ssh", action, UseSecret{kSshSecret}, verdict}, entry));
  store_request(owner_.session, {UseSecret{kSshSecret}}, [&](Request& request, const auto&) {
    request.state = Request::State::Waiting;
    request.reason = action;
  });
  return false;
}

}  // namespace cordon
