#include "supervisor/known_failures.hpp"

#include "policy/judge.hpp"
#include "policy/objections.hpp"

namespace cordon {
namespace {

/// Tells whether a line of the output matches one of some patterns in lower case.
auto matcher_for(const std::string& output) {
  return [lines = split(lower(ends_of(output, 32'768)), '\n')](std::initializer_list<std::string_view> patterns) {
    return std::any_of(lines.begin(), lines.end(), [&](const std::string& line) {
      return std::any_of(patterns.begin(), patterns.end(), [&](auto each) { return wildcard_match(each, trim(line)); });
    });
  };
}

/// For a feature, and the shipped add-on that switches it on.
std::optional<Verdict> ceiling_on_switch(const Policy& policy, Feature feature, const char* addon) {
  const auto objection = ceiling_on_feature(policy, feature);
  return objection ? objection : ceiling_on_addon(policy, shipped_profile(addon).value());
}

}  // namespace

std::string suggest_containers(const std::string& output, const Policy& policy, const Capabilities& can) {
  const auto has_line = matcher_for(output);
  if (policy.features.contains(Feature::Containers)) {
    return has_line({"*docker: command not found", "*docker: not found", "*command not found: docker"})
               ? "+containers has an engine but no client. The user can install Docker's, as docs/containers.md says"
               : "";
  }
  const auto opens_an_engine = [&](const NameRule& rule) {
    return contains(rule.pattern, "docker") && judge_socket(policy, rule.pattern).allowed();
  };
  if (!has_line({"*connect to the docker daemon*", "*connect to the docker api*", "*connect e*docker.sock",
                 "*could not find a working container runtime*", "*could not find a valid docker environment*",
                 "*error while fetching server api version*",
                 // Docker Desktop keeps the plugin in the hidden ~/.docker.
                 "usage:  docker [options] command*", "docker: unknown command: docker compose"}) ||
      std::any_of(policy.sockets.begin(), policy.sockets.end(), opens_an_engine))
    return "";
  const std::string why(can.why_no_containers);
  if (!why.empty()) return "the sandbox has no container engine: " + why + ". docs/containers.md has the alternatives";
  if (const auto objection = ceiling_on_switch(policy, Feature::Containers, "containers"))
    return "the sandbox has no container engine (" + objection->rule.text + ")";
  return "the sandbox has no container engine yet, and the machine's own would give commands the whole machine\n"
         "        for an engine inside the sandbox, the user can type: /cordon:profile +containers";
}

Strings explain_known_failures(const std::string& output, const Policy& policy, const Capabilities& can) {
  const std::string outside =
      ceiling_on_exec(policy) ? "" : "\n        to run it outside the sandbox, the user can type: /cordon:exec COMMAND";
  const auto has_line = matcher_for(output);
  Strings texts;
  if (has_line({"sudo: *no new privileges*", "sudo: *must be owned by uid 0*", "sudo: *is owned by uid *",
                "sudo: effective uid is not 0*", "sudo: *: setres?id(*", "sudo: *operation not permitted",
                "*: /usr/bin/sudo: operation not permitted", "doas: not installed setuid*"}))
    texts.push_back(std::string("no command can gain privileges in the sandbox, so sudo does not work there") +
                    outside);
  if (has_line({"bwrap: *namespace*", "bwrap: *not permitted*", "bwrap: *permission denied*", "unshare: *not permitted",
                "*sandbox_apply: operation not permitted*"}))
    texts.push_back(std::string("a program cannot start a sandbox of its own inside Cordon's. Switch its sandbox off: "
                                "it is confined already") +
                    outside);
  if (has_line({"*no usable sandbox!*"}) && !policy.features.contains(Feature::NestedSandboxes)) {
    texts.push_back(std::string("Chromium cannot start its own sandbox inside Cordon's. Give it --no-sandbox") +
                    (can.nests && !ceiling_on_switch(policy, Feature::NestedSandboxes, "browser")
                         ? "\n        or the user can type: /cordon:profile +browser"
                         : ""));
  }
  return texts;
}

}  // namespace cordon
