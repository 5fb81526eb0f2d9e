#include "gateway/vault.hpp"

#include "gateway/upstream.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

constexpr int kCommandSeconds = 30;
constexpr size_t kLongestValue = 16'384;
constexpr size_t kShortestValue = 4;

/// False if the field does not hold the placeholder.
bool swap_in(std::string& field, const std::string& placeholder, const std::string& value) {
  constexpr std::string_view kBasic = "basic ";
  if (replace_all(field, placeholder, value) > 0) return true;
  std::string login = lower(field).starts_with(kBasic) ? from_base64(trim(field.substr(kBasic.size()))) : "";
  if (replace_all(login, placeholder, value) == 0) return false;
  field = basic_authorization(login);
  return true;
}

bool may_carry(const Secret& secret, const std::string& header) {
  if (is_one_of(header, {"host", "content-length", "transfer-encoding"})) return false;
  return secret.headers.empty() || std::count(secret.headers.begin(), secret.headers.end(), header) > 0;
}

}  // namespace

void Vault::follow(const std::vector<Secret>& secrets) {
  for (auto& [name, entry] : entries_) entry.on = false;
  for (const Secret& secret : secrets) {
    Entry& entry = entries_[secret.name];
    const Secret& old = entry.secret;
    if (old.from_env != secret.from_env || old.from_file != secret.from_file || old.from_command != secret.from_command)
      entry.value.clear();
    if (entry.placeholder.empty()) entry.placeholder = "cordon_" + random_hex(20);
    entry.secret = secret;
    entry.on = true;
  }
  for (auto& [name, entry] : entries_) {
    if (!entry.on) entry.value.clear();
  }
}

bool Vault::any_on() const {
  return std::any_of(entries_.begin(), entries_.end(), [](const auto& each) { return each.second.on; });
}

std::string Vault::read_source(const Entry& entry, const Strings& search_path) const {
  const Secret& secret = entry.secret;
  if (offered_.contains(secret.from_env)) return offered_.at(secret.from_env);
  const auto content =
      secret.from_file.empty() ? std::nullopt : read_untrusted(resolve(secret.from_file).path, kLongestValue);
  if (content) return *content;
  if (secret.from_command.empty()) {
    fail("{}", secret.from_file.empty() ? "the variable " + secret.from_env + " is not set for the agent's host"
                                        : "cannot read " + escape_controls(secret.from_file));
  }
  if (!entry.value.empty()) return entry.value;
  // What it says on stderr could hold the secret.
  Command command{{"/bin/sh", "-c", "exec 2>/dev/null\n" + secret.from_command},
                  {"HOME=" + environment_value("HOME"), "PATH=" + join(search_path, ":")}};
  for (const auto& [name, value] : user_environment_) command.environment.push_back(fmt::format("{}={}", name, value));
  command.seconds = kCommandSeconds;
  const Output output = capture(command);
  if (output.status != 0) fail("its command ended with status {}; try it in a terminal", output.status);
  return output.text;
}

Strings Vault::load(const Variables& offered, const Strings& search_path) {
  for (const auto& [name, value] : offered) offered_[name] = value;
  Strings problems;
  for (auto& [name, entry] : entries_) {
    try {
      if (!entry.on) continue;
      const std::string value(trim(read_source(entry, search_path)));
      if (value.size() < kShortestValue || value.size() > kLongestValue || escape_controls(value) != value)
        fail("its source must give one line of 4 to 16,384 characters");
      entry.value = value;
      add_spellings(spellings_, value, entry.placeholder);
    } catch (const Error& error) {
      entry.value.clear();
      problems.push_back(fmt::format("the secret {} has no value: {}", name, error.what()));
    }
  }
  return problems;
}

Vault::Variables Vault::variables() const {
  Variables variables;
  Strings git;
  for (const auto& [name, entry] : entries_) {
    if (!entry.on) continue;
    variables[name] = entry.placeholder;
    for (const HostPattern& host : entry.secret.git_user.empty() ? std::vector<HostPattern>{} : entry.secret.hosts) {
      // The empty one keeps the user's own helpers from storing the placeholder.
      git.push_back(fmt::format("'credential.https://{}.helper='", host.text()));
      git.push_back(fmt::format("'credential.https://{}.helper=!f() {{ echo username={}; echo password={}; }}; f'",
                                host.text(), entry.secret.git_user, entry.placeholder));
    }
  }
  if (!git.empty()) variables["GIT_CONFIG_PARAMETERS"] = join(git, " ");
  return variables;
}

SecretTransport Vault::transport_to(const Endpoint& endpoint, bool loopback) const {
  SecretTransport transport = SecretTransport::None;
  for (const auto& [name, entry] : entries_) {
    if (entry.on) transport = std::max(transport, cordon::transport_to(entry.secret, endpoint, loopback));
  }
  return transport;
}

/// One byte for each use, in a file, so that a new supervisor does not start the count again.
void Vault::count_use(const Secret& secret) const {
  if (secret.max_requests == 0) return;
  const std::string file = session_.file("uses-" + secret.name);
  if (examine(file).st_size >= secret.max_requests) {
    throw Error(
        fmt::format("the secret {}: its {} requests for this session are used up", secret.name, secret.max_requests),
        kForbidden);
  }
  append_file(file, ".");
}

Strings Vault::inject(HttpHead& head, const Endpoint& endpoint, bool loopback, SecretTransport needed) {
  Strings used;
  for (const auto& [name, entry] : entries_) {
    const Secret& secret = entry.secret;
    if (entry.value.empty() || cordon::transport_to(secret, endpoint, loopback) < needed) continue;
    bool found = false;
    for (auto& [header, field] : head.fields) {
      const std::string sent = field;
      if (!may_carry(secret, lower(header)) || !swap_in(field, entry.placeholder, entry.value)) continue;
      found = true;
      // A value too short for add_spellings() to find in Base64.
      if (!contains(field, entry.value) && spellings_.size() < 1000) spellings_[field.substr(6)] = sent.substr(6);
    }
    if (!found) continue;
    if (const std::string objection = objection_to(secret, head.method, head.target); !objection.empty())
      throw Error(fmt::format("the secret {}: {}", name, objection), kForbidden);
    count_use(secret);
    used.push_back(name);
  }
  return used;
}

SessionCa& Vault::authority() { return authority_ ? *authority_ : authority_.emplace(); }

const TlsContext& Vault::client() { return client_ ? client_ : client_ = client_context(user_environment_); }

}  // namespace cordon
