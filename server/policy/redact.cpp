#include "policy/redact.hpp"

#include "os/text.hpp"

namespace cordon {
namespace {

void erase_elements(std::string& text, const std::string& name) {
  const std::string end = "</" + name + ">";
  for (size_t at = 0; (at = text.find("<" + name + ">", at)) != kNone;) {
    const size_t close = text.find(end, at);
    text.erase(at, close == kNone ? kNone : close + end.size() - at);
  }
}

void erase_logins_in_urls(std::string& text) {
  for (size_t at = 0; (at = text.find("://", at)) != kNone;) {
    at += 3;
    const std::string_view authority = std::string_view(text).substr(at, text.find_first_of("/ \t\r\n\"'<", at) - at);
    const size_t login = authority.rfind('@') + 1;
    if (authority.substr(0, login) != "git@") text.erase(at, login);
    // conda puts its tokens into the path.
    const size_t path = text.find_first_of("/ \t\r\n\"'<", at);
    if (path != kNone && text.compare(path, 3, "/t/") == 0)
      text.erase(path, text.find_first_of("/ \r\n", path + 3) - path);
  }
}

bool names_a_credential(const std::string& key) {
  if (is_one_of(key, {"always-auth", "npmalwaysauth", "credential-provider", "global-credential-providers",
                      "keyring-provider"}))
    return false;
  // The gateway goes through the user's proxy, which is out of reach from inside.
  if (key.ends_with("proxy") && key != "goproxy") return true;
  // Bundler keeps a login under the name of its host.
  if (key.starts_with("bundle_") && contains(key, "__"))
    return !is_one_of(key.substr(0, key.find("__")), {"bundle_build", "bundle_mirror", "bundle_local", "bundle_gem"});
  for (const char* word : {"token", "pass", "pwd", "secret", "credential", "authident", "authorization", "webhook"}) {
    if (contains(key, word)) return true;
  }
  return key.ends_with("auth") || key.ends_with("key") || key.ends_with(".pat") || key.ends_with("_pat");
}

bool sets_a_credential(const std::string& line) {
  std::string folded = lower(trim(line));
  // Yarn 1 has only a blank between key and value.
  if (const size_t blank = folded.find_first_of(" \t"); blank != kNone) folded.insert(blank, 1, '=');
  for (size_t at = folded.find_first_of("=:"); at != kNone; at = folded.find_first_of("=:", at + 1)) {
    const std::string before = folded.substr(0, at == 0 ? 0 : folded.find_last_not_of(" \t\"'", at - 1) + 1);
    if (names_a_credential(before.substr(before.find_last_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") + 1)))
      return true;
  }
  return false;
}

}  // namespace

std::string without_credentials(std::string text) {
  for (const char* name : {"servers", "proxies", "password", "passphrase"}) erase_elements(text, name);
  erase_logins_in_urls(text);
  std::string kept;
  size_t dropped_indent = kNone;
  bool continued = false;
  for (size_t at = 0; at < text.size();) {
    const std::string line = text.substr(at, std::min(text.find('\n', at), text.size() - 1) + 1 - at);
    at += line.size();
    const size_t indent = line.find_first_not_of(" \t");
    const std::string_view content = trim(line);
    const bool element = content.starts_with('<') && wildcard_match("<*>*</*>", content) &&
                         names_a_credential(lower(content.substr(1, content.find('>') - 1)));
    const bool rest_of_value = continued || (dropped_indent != kNone && indent > dropped_indent);
    if (!rest_of_value) dropped_indent = element || sets_a_credential(line) ? indent : kNone;
    continued = dropped_indent != kNone && content.ends_with('\\');
    if (dropped_indent == kNone) kept += line;
  }
  return kept;
}

}  // namespace cordon
