#include "egress/secrets.hpp"

#include <sys/stat.h>

#include "loop/workers.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/resolve.hpp"
#include "os/rewrite.hpp"
#include "policy/credential.hpp"
#include "policy/judge.hpp"
#include "policy/toolchain.hpp"
#include "session/journal.hpp"

namespace cordon {
namespace {

constexpr const char* kCertificates = "/.cordon-certificates.pem";
constexpr const char* kTrustStore = "/.cordon-certificates.p12";
constexpr int kCommandSeconds = 30;
// Some helpers give tokens that last an hour.
constexpr int64_t kHelperMs = 600'000;
constexpr size_t kLongestValue = 16'384;
constexpr size_t kShortestValue = 4;

bool same_source(const Secret& a, const Secret& b) {
  return a.from_env == b.from_env && a.from_file == b.from_file && a.from_command == b.from_command;
}

bool is_usable(const std::string& value) {
  return value.size() >= kShortestValue && value.size() <= kLongestValue && escape_controls(value) == value;
}

/// git names a host without its usual port.
std::string git_name_of(const HostPattern& host) {
  return host.port == 443 ? HostPattern{host.host}.text() : host.text();
}

std::string ask_helper_script(const HostPattern& host) {
  return fmt::format(
      "printf 'protocol=https\\nhost=%s\\n' {} | GIT_TERMINAL_PROMPT=0 GCM_INTERACTIVE=never git credential fill || "
      "true",
      shell_quote(git_name_of(host)));
}

std::string field_of_helper(const std::string& answer, const std::string& name) {
  for (const auto& line : split(answer, '\n')) {
    if (line.starts_with(name + "=")) return line.substr(name.size() + 1);
  }
  return "";
}

}  // namespace

const std::string& Secrets::placeholder_for(const std::string& source) {
  std::string& placeholder = placeholders_[source];
  return placeholder.empty() ? placeholder = placeholder_of(random_hex(20)) : placeholder;
}

void Secrets::switch_on(const std::vector<Secret>& secrets, Strings authority_files, bool reads_requests) {
  reads_requests_ = reads_requests;
  authority_files_ = std::move(authority_files);
  const auto before = std::exchange(on_, {});
  const auto add = [&](const Secret& secret, const std::string& source, const std::string& value) {
    LiveSecret& entry = on_[{secret.name, source}] = {secret, placeholder_for(source), value};
    const auto old = before.find({secret.name, source});
    if (old == before.end() || !same_source(old->second.secret, secret)) return;
    entry.value = old->second.value;
    entry.user = old->second.user;
  };
  for (Secret secret : secrets) {
    if (secret.logins.empty()) add(secret, secret.name, "");
    for (const Login& login : std::vector<Login>(secret.logins)) {
      secret.from_env = login.variable;
      secret.logins = {login};
      add(secret, login.source(), is_usable(login.value) ? login.value : "");
    }
  }
  send_changes();
}

Variables Secrets::login_placeholders(const Policy& policy) {
  Variables placeholders;
  for (const auto& [name, secret] : policy.secrets) {
    if (!judge_secret(policy, name).allowed()) continue;
    for (const Login& login : secret.logins) placeholders[login.source()] = placeholder_for(login.source());
  }
  return placeholders;
}

SetSecrets Secrets::message() const {
  SetSecrets all;
  for (const auto& [name, entry] : on_) all.secrets.push_back(entry);
  return all;
}

std::string Secrets::trusted_inside() {
  if (!authority_) authority_.emplace();
  return trusted_certificates(owner_.record.user_environment, authority_files_) + authority_->certificate();
}

void Secrets::send_changes() {
  if (opens_tls() && certificates_.session_ca.empty()) {
    if (!authority_) authority_.emplace();
    certificates_ = {authority_->with_key(), upstream_authorities(owner_.record.user_environment, authority_files_)};
    gateway_.send(certificates_);
  }
  const SetSecrets all = message();
  if (const std::string bytes = encode(all).bytes; std::exchange(sent_, bytes) != bytes) gateway_.enforce(all);
}

void Secrets::brief_gateway() {
  gateway_.send(certificates_);
  gateway_.send(message());
}

Async<std::string> Secrets::run_source(std::string script, Strings search_path) {
  // What it says on stderr could hold the secret.
  const Command command = command_of_user(owner_.record, "exec 2>/dev/null\n" + script, search_path, kCommandSeconds);
  const Output output = co_await run_program(command);
  if (output.status != 0) fail("its command ended with status {}; try it in a terminal", output.status);
  co_return output.text;
}

Async<LiveSecret> Secrets::read_source(LiveSecret entry, Strings search_path) {
  const Secret& secret = entry.secret;
  const auto content =
      secret.from_file.empty() ? std::nullopt : read_untrusted(resolve(secret.from_file).path, kLongestValue);
  if (offered_.contains(secret.from_env)) {
    entry.value = offered_.at(secret.from_env);
  } else if (!secret.logins.empty() && secret.from_env.empty()) {
    entry.value = secret.logins[0].value;
  } else if (content) {
    entry.value = *content;
  } else if (secret.from_helper) {
    if (entry.value.empty() || now_ms() - asked_helper_ > kHelperMs) {
      const std::string script = ask_helper_script(secret.hosts[0]);
      const std::string answer = co_await run_source(script, search_path);
      entry.value = field_of_helper(answer, "password");
      entry.user = field_of_helper(answer, "username");
      if (entry.value.empty())
        fail("git's credential helper has no login for it; fetch or push once in your own terminal");
    }
  } else if (secret.from_command.empty()) {
    fail("{}", secret.from_file.empty() ? "the variable " + secret.from_env + " was not set when the agent was started"
                                        : "cannot read " + escape_controls(secret.from_file));
  } else if (entry.value.empty()) {
    entry.value = co_await run_source(secret.from_command, search_path);
  }
  entry.value = std::string(trim(entry.value));
  if (!is_usable(entry.value)) fail("its source must give one line of 4 to 16,384 characters");
  co_return entry;
}

Async<> Secrets::load(Variables offered, Strings search_path) {
  const Turn::Held turn = co_await loading_.take();
  for (const auto& [name, value] : offered) offered_[name] = value;
  const auto due = on_;
  const int64_t began = now_ms();
  for (const auto& each : due) {
    if (!on_.contains(each.first)) continue;
    LiveSecret entry = each.second;
    try {
      entry = co_await read_source(entry, search_path);
    } catch (const Error& error) {
      entry.value.clear();
      // A host can have several logins, of which commands may never need this one.
      const std::string text = fmt::format("the secret {} has no value: {}", entry.secret.name, error.what());
      if (told_.insert(text).second || !entry.secret.is_login()) owner_.tell_both(text);
    }
    // It may have been switched off or redefined while its command ran.
    const auto now = on_.find(each.first);
    if (now == on_.end() || !same_source(now->second.secret, entry.secret)) continue;
    now->second.value = entry.value;
    now->second.user = entry.user;
  }
  if (began - asked_helper_ > kHelperMs) asked_helper_ = began;
  send_changes();
}

/// The file lies in the session's temp directory. The agent can replace it, and so only fool itself.
void Secrets::write_certificates() {
  const std::string file = owner_.record.temp + "/tmp" + kCertificates;
  if (!certificates_stamp_.empty() && file_stamp(file) == certificates_stamp_) return;
  const std::string text = trusted_inside();
  put_file(file, S_IFREG | 0600, text);
  put_file(owner_.record.temp + "/tmp" + kTrustStore, S_IFREG | 0600, java_trust_store(text));
  certificates_stamp_ = file_stamp(file);
}

Variables Secrets::variables(const std::string& temp_inside) {
  Variables variables;
  if (!opens_tls()) return variables;
  write_certificates();
  for (const auto& name : toolchains().certificate_variables) variables[name] = temp_inside + kCertificates;
  for (const auto& [name, value] : toolchains().authority_variables)
    replace_all(variables[name] = value, "$TRUST_STORE", temp_inside + kTrustStore);
  Strings git;
  for (const auto& [key, entry] : on_) {
    const std::string& name = entry.secret.is_login() ? entry.secret.from_env : entry.secret.name;
    if (!name.empty()) variables[name] = entry.placeholder;
    if (entry.secret.git_user.empty()) continue;
    for (const HostPattern& host : entry.secret.hosts) {
      // The empty one keeps the user's own helpers from storing the placeholder.
      git.push_back(fmt::format("'credential.https://{}.helper='", git_name_of(host)));
      git.push_back(fmt::format("'credential.https://{}.helper=!f() {{ echo username={}; echo password={}; }}; f'",
                                git_name_of(host), entry.secret.git_user, entry.placeholder));
    }
  }
  if (!git.empty()) variables["GIT_CONFIG_PARAMETERS"] = " " + join(git, " ");
  return variables;
}

void Secrets::spend(const SpendSecrets& question, const Endpoint& target) {
  for (const auto& name : question.names) {
    const auto entry = on_.lower_bound({name, ""});
    if (entry == on_.end() || entry->first.first != name || question.names.size() > on_.size())
      turn_away(Rebuff::Forbidden, "its secret has just been switched off");
    const int64_t most = entry->second.secret.max_requests;
    if (most == 0) continue;
    // The count is one byte for each use, in a file, so that a new supervisor does not start it again.
    const std::string file = owner_.session.file("uses-" + name);
    if (examine(file).st_size >= most)
      turn_away(Rebuff::Forbidden,
                fmt::format("the secret {}: its {} requests for this session are used up", name, most));
    append_file(file, ".");
  }
  for (const auto& name : question.names)
    journal(owner_.session,
            SecretEvent{name, target.host, target.port, escape_controls(question.request.substr(0, 1000))});
}

}  // namespace cordon
