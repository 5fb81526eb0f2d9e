// libFuzzer's entry for other programs' configuration files.

#include "check/needs.cpp"
#include "containers/setup.hpp"
#include "egress/local_names.cpp"
#include "formats/logins.hpp"
#include "formats/redact.hpp"
#include "fuzz/entry.hpp"
#include "guard/instructions.hpp"
#include "hooks/claude_code/import.hpp"
#include "hooks/codex/requirements.hpp"
#include "os/named_files.hpp"
#include "policy/login.hpp"
#include "session/host_settings.cpp"
#include "session/logins.cpp"
#include "session/ssh_setup.hpp"

namespace cordon {
namespace {

void try_logins(const std::string& data) {
  if (const auto name = parse_login_secret(data))
    expect(parse_login_secret(name->text()).value_or(LoginSecretName{}).text() == name->text());
  Variables placeholders;
  for (const Login& login : logins_in_urls(data)) placeholders[login.source()] = "placeholder";
  with_placeholders_in_urls(data, placeholders);
  for (const char* usual : {"~/.npmrc", "~/.netrc", "~/.yarnrc.yml", "~/.m2/settings.xml", "~/.cargo/credentials.toml",
                            "~/.gradle/gradle.properties", "~/.docker/config.json"}) {
    may_refuse([&] {
      for (const Login& login : logins_in_settings(usual, data).logins) placeholders[login.source()] = "placeholder";
      settings_with_placeholders(usual, data, placeholders);
    });
  }
  host_beside(data, "TOKEN");
  endpoint_in(data);
}

void try_settings(const std::string& data) {
  files_sourced_by(data, "/h/p", {{"HOME", "/h"}});
  files_named_in(data, "/h/p", "/h");
  using enum SettingsFormat;
  for (const SettingsFormat format : {Unknown, Lines, Properties, Ini, Toml, Yaml, Xml, Jsonc, Git, Netrc, Shell})
    may_refuse([&] { without_credentials(format, data); });
  imports_in(data, "/h/p", "/h");
  front_matter_of(data);
}

void try_single_programs(const std::string& data) {
  const std::string file = file_with("settings", data);
  may_refuse([&] { read_ssh_setup(file, "/h"); });
  may_refuse([&] { claude_code::import_sandbox_settings(file, "/h"); });
  may_refuse([&] { codex::without_cordons_lines(codex::with_hooks_required(data, file)); });
  may_refuse([&] { range_of_user(data, "user", 1000); });
  loopback_names_in(data);
}

}  // namespace

void try_parsers(const std::string& data) {
  try_logins(data);
  try_settings(data);
  try_single_programs(data);
}

}  // namespace cordon
