#include "supervisor/environment.hpp"

#include "os/file.hpp"
#include "policy/judge.hpp"
#include "workspace/review/caches.hpp"

namespace cordon {
namespace {

using Variables = std::map<std::string, std::string>;

void add_proxy_settings(const EnvironmentInputs& call, Variables& set) {
  if (call.proxy_url.empty()) return;
  set["CORDON_PROXY"] = call.proxy_url;
  if (call.transparent) return;
  for (const std::string name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"})
    set[name] = set[lower(name)] = call.proxy_url;
  // Under Landlock even the host's loopback is reached through the gateway.
  if (call.record.backend != "landlock") set["NO_PROXY"] = set["no_proxy"] = "localhost,127.0.0.1,::1";
  set["NODE_USE_ENV_PROXY"] = "1";
  set["GIT_HTTP_PROXY_AUTHMETHOD"] = "basic";
}

}  // namespace

Json call_environment(const EnvironmentInputs& call, const Json& variables) {
  const SessionState& record = call.record;
  Strings drop;
  for (const auto& item : variables.items()) {
    if (!judge_variable(call.policy, item.key(), item.value() == true).allowed()) drop.push_back(item.key());
  }
  const std::string temp = record.backend == "linux" ? "/tmp" : record.temp + "/tmp";
  Variables set{{"TMPDIR", temp}, {"TMPPREFIX", temp + "/zsh"}};
  for (const char* name : {"TMP", "TEMP"}) {
    if (variables.contains(name)) set[name] = temp;
  }
  // npm gives up if it cannot write its cache.
  const View npm_cache = Walk::to(call.policy, record.home + "/.npm").view();
  if (npm_cache != View::Writable && npm_cache != View::Layered) set["npm_config_cache"] = temp + "/npm-cache";
  for (const auto& [name, value] : call.policy.caches.empty() ? Variables{} : cache_variables(call.policy.caches)) {
    if (name != "MAVEN_OPTS" || !variables.contains(name)) set[name] = value;
  }
  if (!record.npm_registry.empty() && Walk::to(call.policy, record.home + "/.npmrc").view() == View::Hidden &&
      !exists(record.project + "/.npmrc")) {
    set["npm_config_registry"] = record.npm_registry;
  }
  for (const auto& [path, copy] : record.backend == "linux" ? Variables{} : call.redacted_files) {
    if (path.ends_with("/.npmrc")) set["NPM_CONFIG_USERCONFIG"] = copy;
    if (path.ends_with("/pip.conf")) set["PIP_CONFIG_FILE"] = copy;
    if (path.ends_with("/uv.toml")) set["UV_CONFIG_FILE"] = copy;
    if (path.ends_with("/.condarc")) set["CONDARC"] = copy;
    if (path.ends_with("/.gitconfig")) set["GIT_CONFIG_GLOBAL"] = copy;
  }
  add_proxy_settings(call, set);
  const std::string prelude = call.brokers_signals ? record.temp + "/bin/prelude.sh" : "";
  if (call.brokers_signals && !variables.contains("BASH_ENV")) set["BASH_ENV"] = prelude;
  for (const auto& [name, value] : call.policy.env_set)
    set[name] = value.starts_with("$TMPDIR/") ? temp + value.substr(std::string_view("$TMPDIR").size()) : value;
  set["CORDON_SESSION"] = call.session;
  return {{"drop", drop},
          {"set", set},
          {"path_prefix", call.brokers_signals ? record.temp + "/bin:" : ""},
          {"shell_prelude", prelude},
          {"temp_inside", temp},
          {"temp_outside", record.temp + "/tmp"}};
}

}  // namespace cordon
