#include "sandbox/backend_kind.hpp"

#include "os/error.hpp"
#include "os/process.hpp"
#include "sandbox/system.hpp"

namespace cordon {
namespace {

constexpr std::array kBackends{&kNamespaceBackend, &kLandlockBackend, &kSeatbeltBackend};

}  // namespace

Strings backend_names() {
  Strings names;
  for (const BackendKind* kind : kBackends) names.emplace_back(kind->name);
  return names;
}

const BackendKind& backend_named(const std::string& name) {
  if (name.empty()) return strongest_backend();
  for (const BackendKind* kind : kBackends) {
    if (kind->name == name) return *kind;
  }
  fail("the backend \"{}\" needs a newer Cordon", escape_controls(name));
}

std::vector<BuiltinRule> backend_rules(const BackendKind& kind, const std::string& temp) {
  const char* const system = "the sandbox has its own, and file tools would see the host's";
  std::vector<BuiltinRule> rules{
      lock(Effect::Private, "/dev", system),
      lock(Effect::Private, "/proc", system),
      lock(Effect::Protect, "/sys", "the kernel's settings"),
      {Effect::Read, sibling_program("cordon-hook"), "Cordon's helper for files and signals"},
      {Effect::Read, sibling_program("cordon"), "Cordon's helper for fetching"}};
  for (BuiltinRule& rule : kind.rules(temp)) rules.push_back(std::move(rule));
  return rules;
}

std::vector<BuiltinRule> rules_for_own_temp(const std::string& temp) {
  return {{Effect::Hide, "/var/tmp", kSharedTempRule},
          {Effect::Write, temp + "/tmp", "the session's temp directory"},
          {Effect::Read, temp + "/bin", "the session's own commands, and copies of configuration"}};
}

LoadedPolicy load_policy(const std::string& state, const SessionState& record,
                         const std::optional<CeilingFile>& instead) {
  const Capabilities can = backend_named(record.backend).capabilities();
  return load_policy(
      state, record,
      {*can.why_no_layers, can.folds_case, can.guards_new_names, can.network == NetworkSupport::SharedLoopback},
      instead);
}

}  // namespace cordon
