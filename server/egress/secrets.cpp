#include "egress/secrets.hpp"

#include <sys/stat.h>

#include "loop/workers.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/resolve.hpp"
#include "os/rewrite.hpp"
#include "policy/toolchain.hpp"
#include "session/journal.hpp"

namespace cordon {
namespace {

constexpr const char* kCertificates = "/.cordon-certificates.pem";
constexpr int kCommandSeconds = 30;
constexpr size_t kLongestValue = 16'384;
constexpr size_t kShortestValue = 4;

bool same_source(const Secret& a, const Secret& b) {
  return a.from_env == b.from_env && a.from_file == b.from_file && a.from_command == b.from_command;
}

}  // namespace

void Secrets::switch_on(const std::vector<Secret>& secrets) {
  const auto before = std::exchange(on_, {});
  for (const Secret& secret : secrets) {
    std::string& placeholder = placeholders_[secret.name];
    if (placeholder.empty()) placeholder = "cordon_" + random_hex(20);
    const auto old = before.find(secret.name);
    on_[secret.name] = {secret, placeholder,
                        old != before.end() && same_source(old->second.secret, secret) ? old->second.value : ""};
  }
  send_changes();
}

SetSecrets Secrets::message() const {
  SetSecrets all;
  for (const auto& [name, entry] : on_) all.secrets.push_back(entry);
  return all;
}

void Secrets::send_changes() {
  if (any_on() && !authority_) {
    SessionCa authority;
    certificates_ = {authority.with_key(), upstream_authorities(owner_.record.user_environment)};
    authority_ = std::move(authority);
    gateway_.send(certificates_);
  }
  const SetSecrets all = message();
  if (const std::string bytes = encode(all).bytes; std::exchange(sent_, bytes) != bytes) gateway_.enforce(all);
}

void Secrets::brief_gateway() {
  gateway_.send(certificates_);
  gateway_.send(message());
}

Async<std::string> Secrets::read_source(LiveSecret entry, Strings search_path) {
  const Secret& secret = entry.secret;
  if (offered_.contains(secret.from_env)) co_return offered_.at(secret.from_env);
  const auto content =
      secret.from_file.empty() ? std::nullopt : read_untrusted(resolve(secret.from_file).path, kLongestValue);
  if (content) co_return *content;
  if (secret.from_command.empty()) {
    fail("{}", secret.from_file.empty() ? "the variable " + secret.from_env + " is not set for the agent's host"
                                        : "cannot read " + escape_controls(secret.from_file));
  }
  if (!entry.value.empty()) co_return entry.value;
  // What it says on stderr could hold the secret.
  Command command{{"/bin/sh", "-c", "exec 2>/dev/null\n" + secret.from_command},
                  {"HOME=" + environment_value("HOME"), "PATH=" + join(search_path, ":")}};
  for (const auto& [name, value] : owner_.record.user_environment)
    command.environment.push_back(fmt::format("{}={}", name, value));
  command.seconds = kCommandSeconds;
  const Output output = co_await run_program(command);
  if (output.status != 0) fail("its command ended with status {}; try it in a terminal", output.status);
  co_return output.text;
}

Async<> Secrets::load(Variables offered, Strings search_path) {
  const Turn::Held turn = co_await loading_.take();
  for (const auto& [name, value] : offered) offered_[name] = value;
  const SetSecrets due = message();
  for (const LiveSecret& entry : due.secrets) {
    if (!on_.contains(entry.secret.name)) continue;
    std::string value;
    try {
      const std::string text = co_await read_source(entry, search_path);
      value = trim(text);
      if (value.size() < kShortestValue || value.size() > kLongestValue || escape_controls(value) != value)
        fail("its source must give one line of 4 to 16,384 characters");
    } catch (const Error& error) {
      value.clear();
      owner_.tell_both(fmt::format("the secret {} has no value: {}", entry.secret.name, error.what()));
    }
    // It may have been switched off or redefined while its command ran.
    const auto now = on_.find(entry.secret.name);
    if (now != on_.end() && same_source(now->second.secret, entry.secret)) now->second.value = value;
  }
  send_changes();
}

/// The file lies in the session's temp directory. The agent can replace it, and so only fool itself.
void Secrets::write_certificates() {
  const std::string file = owner_.record.temp + "/tmp" + kCertificates;
  if (!certificates_stamp_.empty() && file_stamp(file) == certificates_stamp_) return;
  const std::string text = trusted_certificates(owner_.record.user_environment) + authority_.value().certificate();
  put_file(file, S_IFREG | 0600, [&](const Sink& sink) { sink(text); });
  certificates_stamp_ = file_stamp(file);
}

Variables Secrets::variables(const std::string& temp_inside) {
  Variables variables;
  if (!any_on()) return variables;
  write_certificates();
  for (const auto& name : toolchains().certificate_variables) variables[name] = temp_inside + kCertificates;
  variables.merge(Variables(toolchains().authority_variables));
  Strings git;
  for (const auto& [name, entry] : on_) {
    variables[name] = entry.placeholder;
    if (entry.secret.git_user.empty()) continue;
    for (const HostPattern& host : entry.secret.hosts) {
      // The empty one keeps the user's own helpers from storing the placeholder.
      git.push_back(fmt::format("'credential.https://{}.helper='", host.text()));
      git.push_back(fmt::format("'credential.https://{}.helper=!f() {{ echo username={}; echo password={}; }}; f'",
                                host.text(), entry.secret.git_user, entry.placeholder));
    }
  }
  if (!git.empty()) variables["GIT_CONFIG_PARAMETERS"] = " " + join(git, " ");
  return variables;
}

void Secrets::spend(const SpendSecrets& question, const Endpoint& target) {
  for (const auto& name : question.names) {
    if (!on_.contains(name) || question.names.size() > on_.size())
      turn_away(Rebuff::Forbidden, "its secret has just been switched off");
    const int64_t most = on_.at(name).secret.max_requests;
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
