#include "egress/signatures.hpp"

#include "os/error.hpp"
#include "policy/judge.hpp"
#include "session/journal.hpp"
#include "session/requests.hpp"

namespace cordon {

bool approve_signature(EgressOwner& owner, const std::string& secret, const SignatureEvent& signature) {
  const PolicyPtr policy = owner.current_policy();
  const Verdict verdict = judge_secret(*policy, secret);
  const SignatureEvent event{escape_controls(signature.key.substr(0, 100)),
                             escape_controls(signature.purpose.substr(0, 500))};
  if (verdict.allowed()) {
    journal(owner.session, event);
    if (!verdict.rule.once_grant.empty()) owner.spend({verdict.rule.once_grant});
    return true;
  }
  const std::string action = fmt::format("sign {} with the key {}", event.purpose, event.key);
  RefusalEvent entry;
  entry.key = event.key;
  entry.purpose = event.purpose;
  owner.tell_both(report_refusal(owner.session, *policy, {secret, action, UseSecret{secret}, verdict}, entry));
  store_request(owner.session, {UseSecret{secret}}, [&](Request& request, const auto&) {
    request.state = Request::State::Waiting;
    request.reason = action;
  });
  return false;
}

}  // namespace cordon
