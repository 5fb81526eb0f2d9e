#include "supervisor/environment.hpp"

#include <sys/stat.h>

#include "assets/assets.hpp"
#include "formats/logins.hpp"
#include "git/config.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/rewrite.hpp"
#include "policy/credential.hpp"
#include "policy/judge.hpp"
#include "policy/toolchain.hpp"
#include "protocol/broker.hpp"
#include "workspace/review/private_home.hpp"
#include "workspace/review/project_clone.hpp"

namespace cordon {
namespace {

/// Each name in `values` stands for its value.
void put_all(CallEnvironment& environment, const Variables& variables, const Variables& values) {
  for (auto [name, value] : variables) {
    for (const auto& [word, meaning] : values) replace_all(value, word, meaning);
    environment.put(name, value);
  }
}

void add_proxy_settings(const EnvironmentInputs& call, CallEnvironment& environment) {
  Variables& set = environment.set;
  if (call.can.network == NetworkSupport::Closed) return;
  set["CORDON_PROXY"] = call.proxy_url;
  if (call.transparent) return;
  for (const std::string name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"})
    set[name] = set[lower(name)] = call.proxy_url;
  // With only the gateway's port open, even the machine's loopback is reached through it.
  const bool has_loopback = call.can.network != NetworkSupport::ProxyPort;
  Strings direct{"localhost", "127.0.0.1", "::1"};
  direct.insert(direct.end(), call.local_names.begin(), call.local_names.end());
  if (has_loopback) set["NO_PROXY"] = set["no_proxy"] = join(direct, ",");
  set["NODE_USE_ENV_PROXY"] = "1";
  set["GIT_HTTP_PROXY_AUTHMETHOD"] = "basic";
  const std::string port = call.proxy_url.substr(call.proxy_url.rfind(':') + 1);
  // Or git would give the gateway's token to the user's credential helper to store.
  environment.put("GIT_CONFIG_PARAMETERS", fmt::format(" 'credential.http://127.0.0.1:{}.helper='", port));
  put_all(environment, toolchains().proxy_variables,
          {{"$PORT", port}, {"$DIRECT", has_loopback ? "localhost|127.*|[::1]" : ""}});
}

std::string temp_inside(const SessionState& record, const Capabilities& can) {
  return can.temp == TempSupport::Private ? "/tmp" : record.temp + "/tmp";
}

constexpr const char* kGitWrapper = "/.cordon-git";
constexpr const char* kPrelude = "/.cordon-prelude.sh";

std::string signal_prelude(const SessionState& record, const Capabilities& can) {
  return can.signals_across_calls ? "" : record.temp + "/bin/prelude.sh";
}

std::string path_prefix(const SessionState& record, const Capabilities& can) {
  return (can.wraps_git() ? temp_inside(record, can) + kGitWrapper + ":" : "") +
         (can.has_own_commands() ? BrokerPaths{record.temp}.commands() + ":" : "");
}

std::string shell_prelude(const SessionState& record, const Capabilities& can) {
  return path_prefix(record, can).empty() ? "" : temp_inside(record, can) + kPrelude;
}

void add_toolchain_settings(const EnvironmentInputs& call, CallEnvironment& environment) {
  Variables& set = environment.set;
  const SessionState& record = call.record;
  const auto view_of = [&](const std::string& name) {
    return Walk::to(call.policy, join_path(record.home, name)).view();
  };
  for (const auto& [name, cache] : toolchains().temp_caches) {
    if (const View view = view_of(cache); view != View::Writable && view != View::Layered)
      set[name] = temp_inside(record, call.can) + "/" + cache.substr(cache.find_first_not_of('.')) + "-cache";
  }
  if (Walk::to(call.policy, record.project).view() == View::ReadOnly)
    put_all(environment, toolchains().read_only_variables, {{"$TMPDIR", temp_inside(record, call.can)}});
  for (const auto& [name, usual] : toolchains().daemon_ports) {
    // Where loopback is shared, the session's server would be found by the user's own client.
    const auto port = static_cast<uint16_t>(parse_number(usual).value_or(0));
    if (judge_host(call.policy, {"localhost", port}).allowed()) continue;
    set[name] = call.can.network == NetworkSupport::Private
                    ? usual
                    : std::to_string(20'000 + name_hash(record.temp + name) % 10'000);
  }
  if (!call.policy.caches.empty())
    put_all(environment, toolchains().cache_variables, {{"$CACHES", call.policy.caches}});
  if (const std::string home = private_home_of(call.policy, call.can); !home.empty())
    put_all(environment, toolchains().home_variables, {{"$HOME", home}});
  if (call.can.temp != TempSupport::Private)
    put_all(environment, toolchains().temp_variables, {{"$TMPDIR", temp_inside(record, call.can)}});
  for (const auto& [name, file] : toolchains().registry_files) {
    if (record.main_registries.contains(name) && view_of(file) == View::Hidden &&
        !exists(join_path(record.project, file)))
      set[name] = record.main_registries.at(name);
  }
  if (call.can.mounts_files) return;
  for (const auto& [path, copy] : call.redacted_files) {
    const Redaction& redaction = call.policy.redacted.at(path);
    for (const auto& [ending, name] : toolchains().config_variables) {
      if (redaction.in_use && redaction.usual.ends_with(ending)) set[name] = copy;
    }
  }
}

}  // namespace

void provide_shell_files(const SessionState& record, const Capabilities& can) {
  const auto provide = [&](const std::string& name, unsigned mode, std::string_view text) {
    const std::string path = record.temp + "/tmp" + name;
    if (!exists(path)) put_file(path, S_IFREG | mode, text);
  };
  const std::string prefix = path_prefix(record, can);
  if (prefix.empty()) return;
  if (can.wraps_git())
    provide(std::string(kGitWrapper) + "/git", 0700, shipped_files().at("server/supervisor/git_wrapper.sh"));
  // An agent's shell may set PATH anew.
  std::string prelude = fmt::format("case $PATH in *{0}*) ;; *) PATH={0}$PATH ;; esac\n", shell_quote(prefix));
  if (std::string installed = toolchains().cache_variables.at("PATH"); !record.caches.empty()) {
    replace_all(installed, "$CACHES", record.caches);
    prelude += fmt::format("case $PATH in *{0}*) ;; *) PATH=$PATH{0} ;; esac\n", shell_quote(installed));
  }
  if (const std::string signals = signal_prelude(record, can); !signals.empty())
    prelude += ". " + shell_quote(signals) + "\n";
  provide(kPrelude, 0600, prelude);
}

CallContext call_context(const SessionState& record, const Capabilities& can) {
  static const std::string helper = sibling_program("cordon-hook");
  return {temp_inside(record, can), record.temp + "/tmp", shell_prelude(record, can), record.project, helper};
}

CallEnvironment call_environment(const EnvironmentInputs& call, const std::map<std::string, ValueKind>& variables) {
  CallEnvironment environment;
  for (const auto& [name, value] : variables) {
    if (judge_variable(call.policy, name, value).allowed()) continue;
    environment.drop.push_back(name);
    // git gives up if one of the settings that this counts is missing.
    if (name.starts_with("GIT_CONFIG_VALUE_")) environment.drop.emplace_back("GIT_CONFIG_COUNT");
  }
  const std::string temp = temp_inside(call.record, call.can);
  Variables& set = environment.set = {{"TMPDIR", temp}, {"TMPPREFIX", temp + "/zsh"}};
  for (const char* name : {"TMP", "TEMP"}) {
    if (variables.contains(name)) set[name] = temp;
  }
  add_toolchain_settings(call, environment);
  for (const auto& name : environment.drop) {
    // Without its registry, a tool would go to the public one in silence.
    const std::string value = call.record.user_variable(name);
    if (!value.empty() && names_a_registry(name) && judge_variable(call.policy, name).allowed())
      set[name] = without_tokens(with_placeholders_in_urls(value, call.placeholders));
  }
  add_proxy_settings(call, environment);
  environment.path_prefix = path_prefix(call.record, call.can);
  if (!call.can.signals_across_calls && !variables.contains("BASH_ENV"))
    set["BASH_ENV"] = signal_prelude(call.record, call.can);
  if (call.can.has_own_commands() && call.policy.features.contains(Feature::HostProcesses))
    set["CORDON_HOST_PROCESSES"] = "1";
  if (call.can.has_own_git() && call.policy.needs_guards.empty()) {
    set["CORDON_OWN_GIT"] = "1";
    environment.put("GIT_CONFIG_PARAMETERS",
                    " " + git_include_parameter(BrokerPaths{call.record.temp}.own_git_settings()));
  }
  // The clone's files have other inodes than the index has noted, and git would read them all.
  if (works_in_clone(call.policy))
    environment.put("GIT_CONFIG_PARAMETERS", " 'core.checkstat=minimal' 'core.trustctime=false'");
  for (const auto& [name, value] : call.policy.env_set)
    set[name] = value.starts_with("$TMPDIR/") ? temp + value.substr(std::string_view("$TMPDIR").size()) : value;
  set["CORDON_SESSION"] = call.session;
  return environment;
}

}  // namespace cordon
