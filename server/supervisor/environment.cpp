#include "supervisor/environment.hpp"

#include <sys/stat.h>

#include "assets/assets.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/rewrite.hpp"
#include "policy/judge.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

void add_proxy_settings(const EnvironmentInputs& call, Variables& set) {
  if (call.can.network == NetworkSupport::Closed) return;
  set["CORDON_PROXY"] = call.proxy_url;
  if (call.transparent) return;
  for (const std::string name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"})
    set[name] = set[lower(name)] = call.proxy_url;
  // With only the gateway's port open, even the machine's loopback is reached through it.
  if (call.can.network != NetworkSupport::ProxyPort) set["NO_PROXY"] = set["no_proxy"] = "localhost,127.0.0.1,::1";
  set["NODE_USE_ENV_PROXY"] = "1";
  set["GIT_HTTP_PROXY_AUTHMETHOD"] = "basic";
}

std::string temp_inside(const SessionState& record, const Capabilities& can) {
  return can.temp == TempSupport::Private ? "/tmp" : record.temp + "/tmp";
}

constexpr const char* kGitWrapper = "/.cordon-git";

std::string signal_prelude(const SessionState& record, const Capabilities& can) {
  return can.signals_across_calls ? "" : record.temp + "/bin/prelude.sh";
}

std::string shell_prelude(const SessionState& record, const Capabilities& can) {
  return can.wraps_git() ? temp_inside(record, can) + kGitWrapper + "/prelude.sh" : signal_prelude(record, can);
}

void add_toolchain_settings(const EnvironmentInputs& call, const std::map<std::string, ValueKind>& variables,
                            Variables& set) {
  const SessionState& record = call.record;
  const auto view_of = [&](const std::string& name) {
    return Walk::to(call.policy, join_path(record.home, name)).view();
  };
  for (const auto& [name, cache] : toolchains().temp_caches) {
    if (const View view = view_of(cache); view != View::Writable && view != View::Layered)
      set[name] = temp_inside(record, call.can) + "/" + cache.substr(cache.find_first_not_of('.')) + "-cache";
  }
  for (auto [name, value] : call.policy.caches.empty() ? Variables{} : toolchains().cache_variables) {
    // A value that is more than a path holds options, and must not replace the user's own.
    if (!value.starts_with("$CACHES") && variables.contains(name)) continue;
    replace_all(value, "$CACHES", call.policy.caches);
    set[name] = value;
  }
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

void provide_git_wrapper(const SessionState& record, const Capabilities& can) {
  const std::string directory = record.temp + "/tmp" + kGitWrapper;
  if (!can.wraps_git() || (exists(directory + "/git") && exists(directory + "/prelude.sh"))) return;
  put_file(directory + "/git", S_IFREG | 0700,
           [](const Sink& sink) { sink(shipped_files().at("server/supervisor/git_wrapper.sh")); });
  // An agent's shell may set PATH anew.
  std::string prelude = fmt::format("case $PATH in *{0}:*) ;; *) PATH={0}:$PATH ;; esac\n",
                                    shell_quote(temp_inside(record, can) + kGitWrapper));
  if (const std::string signals = signal_prelude(record, can); !signals.empty())
    prelude += ". " + shell_quote(signals) + "\n";
  put_file(directory + "/prelude.sh", S_IFREG | 0600, [&](const Sink& sink) { sink(prelude); });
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
  add_toolchain_settings(call, variables, set);
  add_proxy_settings(call, set);
  if (!call.can.signals_across_calls) {
    environment.path_prefix = call.record.temp + "/bin:";
    if (!variables.contains("BASH_ENV")) set["BASH_ENV"] = signal_prelude(call.record, call.can);
  }
  if (call.can.wraps_git()) environment.path_prefix += temp + kGitWrapper + ":";
  for (const auto& [name, value] : call.policy.env_set)
    set[name] = value.starts_with("$TMPDIR/") ? temp + value.substr(std::string_view("$TMPDIR").size()) : value;
  set["CORDON_SESSION"] = call.session;
  return environment;
}

}  // namespace cordon
