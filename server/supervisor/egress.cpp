#include "supervisor/egress.hpp"

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/rewrite.hpp"
#include "session/journal.hpp"
#include "session/requests.hpp"

namespace cordon {
namespace {

constexpr const char* kCertificates = "/.cordon-certificates.pem";
constexpr const char* kAgentSocket = "/.cordon-ssh-agent";

bool is_once(const NetRule& rule) { return !rule.origin.once_grant.empty(); }

void add_secrets(std::vector<Secret>& secrets, const Policy& policy, bool once) {
  for (const auto& [name, secret] : policy.secrets) {
    const Verdict verdict = judge_secret(policy, name);
    if (verdict.allowed() && verdict.once_grant.empty() != once) secrets.push_back(secret);
  }
}

}  // namespace

Egress::Egress(boost::asio::io_context& io, Setup setup)
    : io_(io),
      setup_(std::move(setup)),
      vault_(setup_.session, setup_.record.user_environment),
      gateway_(io, {setup_.session, setup_.backend.private_network(), setup_.record.user_environment, vault_,
                    setup_.tell, setup_.on_connect}),
      admitted_(setup_.backend.admit_gateway(gateway_.port())) {}

/// A --once grant holds only while the call that spent it is under way, and until any later deny or taint.
void Egress::follow(const LoadedPolicy& loaded, const std::vector<OpenCall>& calls, const std::string& spared) {
  const Policy& policy = *loaded.policy;
  Policy network;
  network.publish_ports = policy.publish_ports;
  network.taint = policy.taint;
  network.secrets = policy.secrets;
  std::remove_copy_if(policy.net.begin(), policy.net.end(), std::back_inserter(network.net), is_once);
  std::vector<Secret> secrets;
  add_secrets(secrets, policy, false);
  for (const OpenCall& call : calls) {
    const auto overrules = [&](const Grant& grant) {
      return !grant.allow && is_one_of(grant.kind, {"net", "secret"}) && grant.given >= call.began;
    };
    if (std::any_of(loaded.grants.begin(), loaded.grants.end(), overrules) ||
        (!policy.taint.cause.empty() && call.policy.taint.cause.empty()))
      continue;
    std::copy_if(call.policy.net.begin(), call.policy.net.end(), std::back_inserter(network.net), is_once);
    add_secrets(secrets, call.policy, true);
  }
  std::stable_sort(network.net.begin(), network.net.end(),
                   [](const auto& a, const auto& b) { return a.origin.rank < b.origin.rank; });
  vault_.follow(secrets);
  gateway_.follow(network, spared);
}

void Egress::close() {
  vault_.follow({});
  gateway_.follow({}, "");
}

// Both files lie in the session's temp directory. The agent can replace them, and so only fool itself.
Vault::Variables Egress::furnish(const Policy& policy, const std::string& temp_inside) {
  const std::string temp = setup_.record.temp + "/tmp";
  Vault::Variables variables = vault_.variables();
  if (vault_.any_on()) {
    const std::string file = temp + kCertificates;
    if (certificates_stamp_.empty() || file_stamp(file) != certificates_stamp_) {
      const std::string text = trusted_certificates(setup_.record.user_environment) + vault_.authority().certificate();
      put_file(file, S_IFREG | 0600, [&](const Sink& sink) { sink(text); });
      certificates_stamp_ = file_stamp(file);
    }
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT",
                             "REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT"})
      variables[name] = temp_inside + kCertificates;
  }
  const std::string real_agent = setup_.record.user_variable("SSH_AUTH_SOCK");
  if (!policy.features.contains(feature::kSshAgent) || real_agent.empty()) return variables;
  if (!ssh_agent_ || !S_ISSOCK(examine(temp + kAgentSocket).st_mode)) {
    remove_tree(temp + kAgentSocket);
    ssh_agent_.emplace(io_,
                       SshAgent::Setup{temp + kAgentSocket, real_agent,
                                       [this] { return setup_.current_policy().features.contains(feature::kSshAgent); },
                                       [this](const Signature& signature) { return approve(signature); }});
  }
  variables["SSH_AUTH_SOCK"] = temp_inside + kAgentSocket;
  return variables;
}

bool Egress::approve(const Signature& signature) {
  const Verdict verdict = judge_secret(setup_.current_policy(), kSshSecret);
  const Json details{{"key", signature.key}, {"purpose", signature.purpose}};
  if (verdict.allowed()) {
    journal(setup_.session, "signature", details);
    if (!verdict.once_grant.empty()) setup_.spend({verdict.once_grant});
    return true;
  }
  const std::string action = fmt::format("sign {} with the key {}", signature.purpose, signature.key);
  setup_.tell(
      report_refusal(setup_.session, setup_.record.home, {"ssh", action, "secret", kSshSecret, verdict, "", details}),
      true);
  store_request(setup_.session, {"secret", kSshSecret}, [&](Request& request, const auto&) {
    request.state = Request::State::Waiting;
    request.reason = action;
  });
  return false;
}

}  // namespace cordon
