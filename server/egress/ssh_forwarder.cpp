#include "egress/ssh_forwarder.hpp"

#include <sys/stat.h>

#include "egress/signatures.hpp"
#include "gateway/ssh_wire.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/socket.hpp"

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

Async<AgentReply> SshForwarder::answer(Strings bindings, std::optional<SignWithSsh> signature) {
  AgentReply reply{ssh_message(kSshFailure)};
  if (!owner_.current_policy()->features.contains(Feature::SshAgent) || bindings.size() > kMostSshBindings)
    co_return reply;
  const Fd agent = connect_unix_now(owner_.record.user_variable("SSH_AUTH_SOCK"));
  if (!agent || (signature && !approve_signature(owner_, kSshSecret, {signature->key, signature->purpose})))
    co_return reply;
  Strings requests;
  for (const auto& binding : bindings) requests.push_back(ssh_message(kSshExtension, std::string(kSshBind) + binding));
  requests.push_back(signature ? ssh_message(kSshSign, signature->request) : ssh_message(kSshListKeys));
  for (const auto& request : requests) {
    co_await write_whole(agent.get(), request, kAgentPatience);
    reply.message = co_await read_exactly(agent.get(), 4, kAgentPatience);
    const size_t length = ssh_length_in(reply.message);
    if (length > kLongestSshMessage) fail("this is not the ssh agent's protocol");
    reply.message += co_await read_exactly(agent.get(), length, kAgentPatience);
  }
  co_return reply;
}

}  // namespace cordon
