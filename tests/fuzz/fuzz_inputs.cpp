// libFuzzer's entry for what is parsed outside the sandbox: hook events, profiles, typed commands, commands' output
// and the gateway's messages.
// A parser may refuse its input with an Error. Anything else that it throws is a finding.

#include <cstdlib>

#include "formats/logins.hpp"
#include "formats/redact.hpp"
#include "hooks/agents.hpp"
#include "hooks/claude_code/tools.hpp"
#include "hooks/rewriting/rewriting_agent.hpp"
#include "os/error.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
#include "policy/compile.hpp"
#include "policy/duration.hpp"
#include "policy/login.hpp"
#include "protocol/codec.hpp"
#include "protocol/gateway.hpp"
#include "supervisor/error_output_parser.hpp"
#include "verbs/target.hpp"

namespace cordon {
namespace {

void expect(bool promise) {
  if (!promise) std::abort();
}

template <typename Work>
void may_refuse(Work work) {
  try {
    work();
  } catch (const Error& error) {
    expect(*error.what() != 0);
  }
}

void check_call(const ToolCall& call) {
  if (call.kind <= ToolKind::Worktree) expect(call.target == normalize(call.target) && call.target.starts_with('/'));
}

void try_event(std::string_view data) {
  const Json event = parse_json(data);
  may_refuse([&] { check_call(claude_code::describe_tool(event, "/h")); });
  for (const Agent* agent : all_agents()) {
    const auto* rewriting = dynamic_cast<const RewritingAgent*>(agent);
    if (rewriting == nullptr) continue;
    may_refuse([&] {
      ToolUseBuilder builder(event, "/h");
      const ToolUse described = rewriting->describe(event, builder).done();
      expect(!described.calls.empty());
      for (const ToolCall& call : described.calls) check_call(call);
    });
  }
}

void try_profile(std::string_view data) {
  static const Profile kBaseline = parse_profile(R"({"files": {"project": "write", "home": "read"}})", "b", "b");
  CompileInputs inputs{
      "/h/p", "/h", {}, {}, {lock(Effect::Hide, "/h/state", "state")}, false, [](const std::string& path) {
        return Resolved{normalize(path), {}, {}};
      }};
  may_refuse([&] {
    const Policy policy = compile({kBaseline, parse_profile(data, "p", "p.json")}, {}, inputs);
    expect(!judge_file(policy, "/h/state/f", Use::Read, Via::Command, FileType::File).allowed());
  });
}

void try_message(const std::string& data) {
  may_refuse([&] { expect(encode(decode<FromGateway>({data, {}})).bytes == data); });
}

void try_command(const std::string& line) {
  const Strings words = shell_split(line).value_or(Strings{});
  if (line.find('\0') == std::string::npos) expect(shell_split(shell_join(words)) == words);
  may_refuse([&] { expect(!target_of(parse_target("allow", words, "/nonexistent").access).empty()); });
  may_refuse([&] { expect(parse_duration(line) > 0); });
  expect(escape_controls(line).find_first_of("\x1b\r\n") == std::string::npos);
}

void try_logins(const std::string& data) {
  if (const auto name = parse_login_secret(data))
    expect(parse_login_secret(name->text()).value_or(LoginSecretName{}).text() == name->text());
  Variables placeholders;
  for (const Login& login : logins_in_urls(data)) placeholders[login.source()] = "placeholder";
  with_placeholders_in_urls(data, placeholders);
  for (const char* usual : {"~/.npmrc", "~/.netrc"}) may_refuse([&] { logins_in_settings(usual, data); });
}

void try_settings(const std::string& data) {
  files_sourced_by(data, "/h/p", {{"HOME", "/h"}});
  files_named_in(data, "/h/p", "/h");
  for (const SettingsFormat format :
       {SettingsFormat::Lines, SettingsFormat::Properties, SettingsFormat::Ini, SettingsFormat::Xml,
        SettingsFormat::Git, SettingsFormat::Shell, SettingsFormat::Netrc}) {
    try {
      without_credentials(format, data);
    } catch (const Error&) {
      // Such a file is hidden.
    }
  }
}

}  // namespace
}  // namespace cordon

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string data(reinterpret_cast<const char*>(bytes), size);
  cordon::try_event(data);
  cordon::try_profile(data);
  cordon::try_command(data);
  cordon::try_message(data);
  cordon::parse_error_output(data, "");
  cordon::try_settings(data);
  cordon::try_logins(data);
  return 0;
}
