#include "egress/gpg_forwarder.hpp"

#include <sys/stat.h>

#include "egress/signatures.hpp"
#include "loop/workers.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/rewrite.hpp"
#include "os/socket.hpp"
#include "session/policy_source.hpp"

namespace cordon {
namespace {

constexpr const char* kGpgHome = "/.cordon-gnupg";
// It lies outside that home, which a command could replace with a symlink.
constexpr const char* kGpgSocket = ".cordon-gpg-agent";
constexpr size_t kLargestKeyring = size_t{64} << 20;
// The user may have to touch a key or type a PIN.
constexpr int kSigningSeconds = 600;

bool is_hex(const std::string& text, size_t shortest, size_t longest) {
  return text.size() >= shortest && text.size() <= longest && text.find_first_not_of("0123456789ABCDEFabcdef") == kNone;
}

/// Empty for a question that is not well-formed. A raw block to sign could be one to decrypt, so only a hash counts.
Strings commands_for(const AskGpgAgent& question) {
  const Strings& keys = question.keygrips;
  if (keys.size() > 24 || !std::all_of(keys.begin(), keys.end(), [](const auto& key) { return is_hex(key, 40, 40); }))
    return {};
  switch (question.what) {
    case GpgQuestion::AgentVersion:
      return {"GETINFO version"};
    case GpgQuestion::HasKeys:
      return {keys.empty() ? "HAVEKEY --list=1000" : "HAVEKEY " + join(keys, " ")};
    case GpgQuestion::KeyInfo:
      return keys.size() == 1 ? Strings{"KEYINFO " + keys[0]} : Strings{};
    case GpgQuestion::Sign:
      break;
  }
  if (keys.size() != 1 || !is_hex(question.hash, 40, 128)) return {};
  return {"SIGKEY " + keys[0], "SETKEYDESC A+coding+agent+in+Cordon's+sandbox+asks+for+a+signature.",
          fmt::format("SETHASH {} {}", question.algorithm, question.hash), "PKSIGN"};
}

/// The answer to the last of several commands, or the first error.
std::string last_answer(const std::string& output, size_t commands) {
  std::string answer;
  for (const auto& line : split(output, '\n')) {
    if (line.starts_with("ERR ")) return line + "\n";
    if (line.starts_with("D ") || line.starts_with("S KEYINFO ")) answer += line + "\n";
    if (line.starts_with("OK") && --commands == 0) return answer + "OK\n";
  }
  return "ERR 67108941 No agent running <GPG Agent>\n";
}

/// Only the choice of key: other settings can hold a passphrase, or name files that are out of reach.
std::string settings_for_sandbox(const std::string& own) {
  std::string settings = "no-autostart\n";
  for (const auto& line : split(own, '\n')) {
    if (trim(line).starts_with("default-key") || trim(line).starts_with("local-user")) settings += line + "\n";
  }
  return settings;
}

}  // namespace

Command GpgForwarder::outside(const std::string& script, int seconds) const {
  Command command = command_of_user(owner_.record, "exec 2>/dev/null\n" + script,
                                    safe_search_path(*owner_.current_policy(), owner_.record.search_path), seconds);
  command.limit = kLargestKeyring;
  return command;
}

std::string GpgForwarder::stamp_of_keys() const {
  const std::string home = owner_.record.gpg_home();
  return file_stamp(home + "/pubring.kbx") + file_stamp(home + "/pubring.gpg") +
         file_stamp(home + "/public-keys.d/pubring.db");
}

bool GpgForwarder::lacks_keys(const Policy& policy) const {
  return policy.features.contains(Feature::GpgAgent) && exported_ != stamp_of_keys();
}

Async<> GpgForwarder::export_keys() {
  const Command command = outside("gpg --batch --no-armor --export-options export-local-sigs --export", 60);
  const Output output = co_await run_program(command);
  exported_ = stamp_of_keys();
  keys_ = output.status == 0 ? output.text : "";
  written_ = false;
  if (keys_.empty()) owner_.tell_both("nothing can be signed, because `gpg --export` gives no key outside the sandbox");
}

Variables GpgForwarder::variables(const Policy& policy, const std::string& temp_inside) {
  if (!policy.features.contains(Feature::GpgAgent)) return {};
  // All of it lies in the session's temp directory. The agent can replace it, and so only fool itself.
  const std::string temp = owner_.record.temp + "/tmp";
  const std::string socket = temp + "/" + kGpgSocket;
  if (!listener_ || !S_ISSOCK(examine(socket).st_mode)) {
    remove_tree(socket);
    listener_.emplace(io_, listen_unix(socket), [this](Fd client) {
      if (gateway_.start() && gateway_.keeps_up()) gateway_.send(ServeGpgClient{share(std::move(client))});
    });
  }
  const std::string home = temp + kGpgHome;
  if (!std::exchange(written_, true) || examine(home + "/pubring.gpg").st_mode == 0) {
    const auto put = [&](const char* name, unsigned mode, const std::string& content) {
      put_file(home + name, mode, content);
    };
    const std::string own = resolve(owner_.record.gpg_home()).path;
    remove_tree(home);
    put_directory(home, 0700);
    put("/S.gpg-agent", S_IFLNK, std::string("../") + kGpgSocket);
    put("/gpg.conf", S_IFREG | 0600,
        settings_for_sandbox(read_untrusted(resolve(own + "/gpg.conf").path, kMaxDocument).value_or("")));
    if (const auto trust = read_untrusted(own + "/trustdb.gpg", kLargestKeyring))
      put("/trustdb.gpg", S_IFREG | 0600, *trust);
    put("/pubring.gpg", S_IFREG | 0600, keys_);
  }
  return {{"GNUPGHOME", temp_inside + kGpgHome}};
}

Async<AgentReply> GpgForwarder::answer(AskGpgAgent question) {
  const Strings commands = commands_for(question);
  // One at a time, so that a flood of questions starts no flood of programs.
  const Turn::Held turn = co_await asking_.take();
  AgentReply reply{kGpgForbidden};
  if (commands.empty() || !owner_.current_policy()->features.contains(Feature::GpgAgent)) co_return reply;
  const bool signs = question.what == GpgQuestion::Sign;
  if (signs && !approve_signature(owner_, kGpgSecret, {question.keygrips[0], "a message for GnuPG"})) co_return reply;
  const Command command = outside("exec gpg-connect-agent " + shell_join(commands) + " /bye", kSigningSeconds);
  const Output output = co_await run_program(command);
  reply.message = last_answer(output.text, commands.size());
  if (signs && reply.message.starts_with("ERR "))
    owner_.tell_both(
        fmt::format("the user's GnuPG agent did not sign ({}). If the key is locked, the user can unlock it in a "
                    "terminal of their own: echo | gpg --clearsign",
                    escape_controls(trim(reply.message))));
  co_return reply;
}

}  // namespace cordon
