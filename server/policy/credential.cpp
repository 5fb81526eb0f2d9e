#include "policy/credential.hpp"

#include <algorithm>
#include <cctype>

namespace cordon {
namespace {

constexpr std::string_view kAlphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
constexpr std::string_view kEndOfAuthority = "/ \t\r\n\"'<";

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool starts_with_one_of(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(), [&](std::string_view start) { return text.starts_with(start); });
}

bool is_credential_word(std::string_view word) {
  if (is_one_of(word, {"compass", "bypass", "askpass", "hotkey", "bindkey", "monkey", "valkey", "pubkey", "publickey",
                       "hostkey", "signingkey"}))
    return false;
  for (const char* ending : {"token", "secret", "password", "passwd", "passphrase", "pass", "key"}) {
    if (word.ends_with(ending)) return true;
  }
  return is_one_of(word, {"auth", "authorization", "bearer", "cookie", "credential", "credentials", "creds", "dsn",
                          "extraheader", "jwt", "pat", "pw", "pwd", "secrets", "webhook"});
}

/// A name that ends in such a word says where a credential is, or how it is used.
bool is_about_a_credential(std::string_view last_word) {
  return is_one_of(last_word, {"bindings", "cmd",      "command",   "dir",      "enabled", "file",  "format",  "helper",
                               "host",     "id",       "length",    "limit",    "method",  "mode",  "name",    "path",
                               "port",     "provider", "providers", "registry", "sock",    "store", "timeout", "type"});
}

/// For "user:password@". The other half is what formats/logins.cpp has found to be no secret.
bool has_placeholder(std::string_view login) {
  const std::string any = placeholder_of(std::string(40, '?'));
  return wildcard_match("*:" + any + "@", login) || wildcard_match(any + "*@", login);
}

void erase_logins_in_urls(std::string& text) {
  for (size_t at = 0; (at = text.find("://", at)) != kNone;) {
    const bool web = std::string_view(text).substr(0, at).ends_with("http") ||
                     std::string_view(text).substr(0, at).ends_with("https");
    at += 3;
    const std::string_view authority = std::string_view(text).substr(at, text.find_first_of(kEndOfAuthority, at) - at);
    const size_t login = authority.rfind('@') + 1;
    // Over HTTP a token often stands in the place of the user's name.
    if ((web || contains(authority.substr(0, login), ":")) && !has_placeholder(authority.substr(0, login)))
      text.erase(at, login);
    // conda puts its tokens into the path.
    const size_t path = text.find_first_of(kEndOfAuthority, at);
    const size_t next =
        path == kNone || text.compare(path, 3, "/t/") != 0 ? kNone : text.find_first_of(kEndOfAuthority, path + 3);
    if (web && next != kNone && text[next] == '/') text.erase(path, next - path);
  }
}

/// `word` has only the characters that tokens have.
bool has_token_shape(std::string_view word) {
  constexpr size_t kShortest = 20;
  if (word.size() < kShortest) return false;
  if (starts_with_one_of(
          word, {"ghp_",      "gho_",    "ghu_",  "ghs_",    "ghr_",     "github_pat_",    "glpat-",   "gldt-",
                 "xoxb-",     "xoxp-",   "xapp-", "sk-ant-", "sk-proj-", "sk_live_",       "sk_test_", "rk_live_",
                 "dckr_pat_", "dop_v1_", "hvs.",  "AIza",    "ya29.",    "AGE-SECRET-KEY-"}))
    return true;
  // Ordinary names start like these too, but have no such long run of letters and digits.
  if (!starts_with_one_of(
          word, {"sk-", "npm_", "pypi-", "hf_", "gsk_", "xai-", "SG.", "AKIA", "ASIA", "eyJhbGci", "eyJ0eXAi"}))
    return false;
  for (size_t at = 0; at < word.size();) {
    const size_t end = std::min(word.find_first_not_of(kAlphanumerics, at), word.size());
    if (end - at >= kShortest) return true;
    at = end + 1;
  }
  return false;
}

std::string without_token_shapes(std::string_view text) {
  const auto is_part = [](char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; };
  std::string kept;
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && is_part(text[end])) ++end;
    const bool in_path = at > 0 && text[at - 1] == '/';
    if (in_path || !has_token_shape(text.substr(at, end - at))) kept += text.substr(at, end - at);
    if (end < text.size()) kept += text[end];
    at = end + 1;
  }
  return kept;
}

void erase_private_keys(std::string& text) {
  constexpr std::string_view kStart = "PRIVATE KEY-----";
  for (size_t at = 0; (at = text.find(kStart, at)) != kNone;) {
    const bool begins =
        text.rfind("-----BEGIN", at) != kNone && text.rfind("-----", at) == text.rfind("-----BEGIN", at);
    at += kStart.size();
    if (begins) text.erase(at, text.find("-----END", at) - at);
  }
}

void erase_authorizations(std::string& text) {
  constexpr std::string_view kHeader = "authorization:";
  const std::string folded = lower(text);
  for (size_t at = folded.rfind(kHeader); at != kNone; at = at == 0 ? kNone : folded.rfind(kHeader, at - 1)) {
    const size_t value = at + kHeader.size();
    const size_t length = std::min(text.find_first_of("\"'\r\n", value), text.size()) - value;
    if (!contains(std::string_view(text).substr(value, length), "$")) text.erase(value, length);
  }
}

}  // namespace

Strings words_in_name(std::string_view name) {
  Strings words;
  unsigned char last = 0;
  for (const unsigned char c : name) {
    const bool starts = std::isalpha(last) == 0 || (std::islower(last) != 0 && std::isupper(c) != 0);
    last = c;
    if (std::isalpha(c) == 0) continue;
    if (starts) words.emplace_back();
    words.back() += static_cast<char>(std::tolower(c));
  }
  return words;
}

bool names_a_credential(std::string_view name) {
  const Strings words = words_in_name(name);
  if (words.empty() || name == "PWD" || is_about_a_credential(words.back())) return false;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool other_key = words[i] == "key" && i > 0 && is_one_of(words[i - 1], {"public", "config", "cache", "sort"});
    if (!other_key && is_credential_word(words[i])) return true;
  }
  return words[0] == "tokens";
}

std::string without_tokens(std::string text) {
  erase_logins_in_urls(text);
  erase_private_keys(text);
  erase_authorizations(text);
  return without_token_shapes(text);
}

}  // namespace cordon
