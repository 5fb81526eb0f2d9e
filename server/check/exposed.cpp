#include "check/files.hpp"
#include "check/finding.hpp"
#include "formats/redact.hpp"
#include "os/path.hpp"
#include "policy/credential.hpp"
#include "policy/judge.hpp"

namespace cordon {
namespace {

/// Sources and their tests are full of examples, so only settings and key files are opened.
bool may_hold_credentials(const std::string& path, const Policy& policy) {
  const std::string name = name_of(path);
  const std::string ending = name.substr(std::min(name.rfind('.'), name.size()));
  const bool is_setting = !within(path, policy.project) && path.starts_with(policy.home + "/.") &&
                          (ending.empty() || ending == name ||
                           is_one_of(ending, {".json", ".toml", ".yml", ".yaml", ".ini", ".conf", ".cfg"}));
  return is_setting || is_dotenv(path) || name.starts_with("id_") || is_one_of(ending, {".pem", ".key", ".tfvars"}) ||
         is_one_of(name, {".npmrc", ".pypirc", ".netrc", ".git-credentials"}) ||
         (names_a_credential(name) && is_one_of(ending, {"", ".txt", ".json", ".yml", ".yaml", ".csv"}));
}

/// Empty if it has none.
std::string credential_in(const std::string& path) {
  const std::string text = small_text(path);
  if (contains(text, "PRIVATE KEY-----")) return "a private key";
  if (text.find('\0') != kNone) return "";
  const bool has_assignments = is_dotenv(path) || name_of(path) == ".npmrc";
  return (has_assignments ? without_credentials(SettingsFormat::Shell, text).differs : without_tokens(text) != text)
             ? "a token or a password"
             : "";
}

}  // namespace

std::vector<Finding> find_exposed(const SessionState& record, const Policy& policy) {
  std::vector<Finding> found;
  const auto look = [&](const std::string& path) {
    const std::string what = may_hold_credentials(path, policy) ? credential_in(path) : "";
    if (!what.empty()) found.push_back({display_path(policy, path) + " has " + what, ReadFile{path}});
  };
  visit_readable_files(policy, record.project, 6, 20'000, look);
  if (!within(record.home, record.project)) visit_readable_files(policy, record.home, 4, 50'000, look);
  return found;
}

}  // namespace cordon
