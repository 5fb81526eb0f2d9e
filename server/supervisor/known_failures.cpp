#include "supervisor/known_failures.hpp"

namespace cordon {

Strings explain_known_failures(const std::string& output, const Policy& policy, const Capabilities& can) {
  constexpr const char* kOutside = "\n        to run it outside the sandbox, the user can type: /cordon:exec COMMAND";
  const Strings lines = split(lower(ends_of(output, 32'768)), '\n');
  const auto has_line = [&](std::initializer_list<std::string_view> patterns) {
    return std::any_of(lines.begin(), lines.end(), [&](const std::string& line) {
      return std::any_of(patterns.begin(), patterns.end(), [&](auto each) { return wildcard_match(each, trim(line)); });
    });
  };
  Strings texts;
  if (has_line({"sudo: *no new privileges*", "sudo: *must be owned by uid 0*", "sudo: *is owned by uid *",
                "sudo: effective uid is not 0*", "sudo: *: setres?id(*", "sudo: *operation not permitted",
                "*: /usr/bin/sudo: operation not permitted", "doas: not installed setuid*"}))
    texts.push_back(std::string("no command can gain privileges in the sandbox, so sudo does not work there") +
                    kOutside);
  if (has_line({"bwrap: *namespace*", "bwrap: *not permitted*", "bwrap: *permission denied*", "unshare: *not permitted",
                "*sandbox_apply: operation not permitted*"}))
    texts.push_back(std::string("a program cannot start a sandbox of its own inside Cordon's. Switch its sandbox off: "
                                "it is confined already") +
                    kOutside);
  if (has_line({"*no usable sandbox!*"}) && !policy.features.contains(Feature::NestedSandboxes)) {
    texts.push_back(std::string("Chromium cannot start its own sandbox inside Cordon's. Give it --no-sandbox") +
                    (can.nests ? "\n        or the user can type: /cordon:profile +browser" : ""));
  }
  return texts;
}

}  // namespace cordon
