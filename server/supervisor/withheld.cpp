#include "supervisor/withheld.hpp"

#include "formats/logins.hpp"
#include "os/error.hpp"
#include "policy/credential.hpp"
#include "policy/login.hpp"
#include "session/git_values.hpp"
#include "session/logins.hpp"

namespace cordon {
namespace {

constexpr size_t kMostNamed = 3;
constexpr size_t kReadOutput = 32'768;

bool has_any_word(const std::string& text, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [folded = lower(text)](auto word) { return has_word(folded, word); });
}

/// A pipe hides a command's exit status, and leaves only its words.
bool complains_of(const std::string& output, const std::string& name) {
  const Strings lines = split(output, '\n');
  return std::any_of(lines.begin(), lines.end(), [&](const std::string& line) {
    return has_word(line, name) && has_any_word(line, {"error", "keyerror", "failed", "missing", "required", "not set",
                                                       "not found", "unset", "undefined", "unbound"});
  });
}

Strings git_logins_asked_for(const std::string& output) {
  Strings names;
  for (const auto& line : split(output, '\n')) {
    if (!contains(line, "could not read Username") && !contains(line, "could not read Password")) continue;
    for (std::string url : urls_in(line)) {
      if (const size_t sign = url.rfind('@'); sign != kNone) url = "https://" + url.substr(sign + 1);
      if (const auto host = parse_endpoint(url)) add_once(names, LoginSecretName{kGitCredential, *host}.text());
    }
  }
  return names;
}

}  // namespace

void Withheld::call_began(const std::map<std::string, ValueKind>& variables, const CallEnvironment& environment) {
  dropped_.emplace();
  for (const auto& name : environment.drop) {
    if (variables.contains(name) && !environment.set.contains(name) && !is_session_plumbing(name))
      dropped_->insert(*variables.find(name));
  }
  hosts_.clear();
  told_for_call_.clear();
  failed_ = false;
}

Strings Withheld::variables_to_blame(const FailedCommand& failed) {
  Strings names;
  for (const auto& [name, value] : dropped_.value()) {
    const bool is_used = has_word(failed.command, "$" + name) || has_word(failed.command, "${" + name);
    if (failed_ ? is_used || has_word(failed.output, name)
                : (is_used || complains_of(failed.output, name)) && told_for_session_.insert(name).second)
      names.push_back(name);
  }
  return names;
}

std::vector<Refusal> Withheld::explain(const FailedCommand& whole, const SessionState& record, const Policy& policy) {
  std::vector<Refusal> refusals;
  if (!dropped_) return refusals;
  const FailedCommand failed{ends_of(whole.output, kReadOutput), whole.command, whole.directory};
  const Strings blamed = variables_to_blame(failed);
  const bool is_refused =
      failed_ || has_any_word(failed.output, {"401", "e401", "403", "e403", "e404", "unauthorized", "authentication"});
  const auto add = [&](const std::string& action, const Access& access, const Verdict& verdict) {
    if (!verdict.allowed() && refusals.size() < kMostNamed && told_for_call_.insert(target_of(access)).second)
      refusals.push_back({"shell", action, access, verdict});
  };

  Strings offers = git_logins_asked_for(failed.output);
  if (!offers.empty() && !has_credential_helper(record)) offers.clear();
  if (is_refused || !blamed.empty()) {
    Strings variables;
    for (const auto& [name, value] : *dropped_) variables.push_back(name);
    for (const auto& [name, secret] : policy.secrets) offers.push_back(name);
    for (const auto& host : hosts_)
      add_once(offers, LoginSecretName{"", parse_endpoint(host).value_or(Endpoint{})}.text());
    for (const auto& name : guess_login_secrets(record, policy, variables)) add_once(offers, name);
  }
  std::set<std::string> served;
  const bool wants_any = failed_ && has_any_word(failed.output, {"no authentication", "eneedauth", "no token found"});
  const Strings tools = wants_any ? words_in_name(failed.command) : Strings{};
  for (const auto& offer : offers) {
    const auto name = parse_login_secret(offer);
    const auto secret = name ? login_secret(*name, policy.logins) : std::nullopt;
    if (!secret) continue;
    bool is_likely = secret->from_helper || (is_refused && hosts_.contains(name->host.text()));
    for (const Login& login : secret->logins) {
      // Gradle asks for a login by its key before it connects.
      const bool is_named = !login.name.empty() && lower(login.key).starts_with(login.name) && failed_ &&
                            has_word(failed.output, login.key);
      // Yarn does not connect without one, and says only that.
      const auto is_its_tool = [&](const std::string& word) {
        return word.size() > 2 && contains(login.usual, "/." + word);
      };
      const bool is_missed = wants_any && hosts_.empty() && std::any_of(tools.begin(), tools.end(), is_its_tool);
      is_likely = is_likely || is_named || is_missed || std::count(blamed.begin(), blamed.end(), login.variable) > 0;
      served.insert(login.variable);
    }
    const bool is_guess = !name->login.empty() && !secret->from_helper;
    if (is_likely)
      add(fmt::format("use the login for {}{} from {}, which the command may have needed", name->host.host,
                      is_guess ? " (a host that only the project names)" : "", describe_source(*secret, policy.home)),
          UseSecret{offer}, judge_secret(policy, offer));
  }
  for (const auto& name : blamed) {
    if (!served.contains(name))
      add("pass the variable " + escape_controls(name), PassVariable{name},
          judge_variable(policy, name, dropped_->at(name)));
  }
  return refusals;
}

}  // namespace cordon
