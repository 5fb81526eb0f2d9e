#include "session/logins.hpp"

#include "formats/logins.hpp"
#include "git/checkout.hpp"
#include "git/discovery.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/login.hpp"
#include "session/inspection.hpp"

namespace cordon {
namespace {

std::string text_at(const std::string& path) { return read_through_links(path, kMaxDocument).value_or(""); }

/// The login goes first, because a password may hold "?", "#" or a backslash.
std::optional<Endpoint> host_of_url(std::string url) {
  const size_t start = url.find("//") + 2;
  const size_t sign = url.substr(0, url.find('/', start)).rfind('@');
  return parse_endpoint(sign == kNone ? url : url.erase(start, sign + 1 - start));
}

void set_host(Login& login, const std::string& url) {
  login.host = host_of_url(url).value_or(Endpoint{});
  login.plain = url.starts_with("http:");
}

/// npm and .netrc name a host without its scheme, which the registry's own address then gives.
void set_host_by_name(Login& login, const Strings& urls) {
  const size_t slashes = login.name.find("//");
  const std::string named = slashes == kNone ? login.name : login.name.substr(slashes + 2);
  const std::string authority = named.substr(0, named.find('/'));
  set_host(login, login.name.starts_with("http:") ? login.name : "https://" + authority);
  for (const auto& url : urls) {
    const auto host = host_of_url(url);
    if (!host || host->host != login.host.host || (contains(authority, ":") && host->port != login.host.port)) continue;
    set_host(login, url);
    if (!login.plain) break;
  }
  login.name.clear();
}

/// The address that stands closest to a mention of `word`.
std::optional<Endpoint> host_beside(const std::string& text, const std::string& word) {
  constexpr size_t kFarthest = 400;
  const auto is_letter = [&](size_t at) { return at < text.size() && std::isalnum(text[at] & 0xff) != 0; };
  std::optional<Endpoint> nearest;
  size_t best = kFarthest;
  for (size_t at = text.find(word); at != kNone; at = text.find(word, at + 1)) {
    if (is_letter(at - 1) || (is_letter(at + word.size()) && !is_one_of(text.substr(at + word.size(), 4), {"pass"})))
      continue;
    const size_t from = at - std::min(at, kFarthest);
    const std::string near = text.substr(from, 2 * kFarthest);
    for (size_t slashes = near.find("//"); slashes != kNone; slashes = near.find("//", slashes + 2)) {
      const size_t end = std::min(near.find_first_of("/ \t\r\n\"'<", slashes + 2), near.size());
      const auto host = host_of_url("https:" + near.substr(slashes, end - slashes));
      // An address on the same line is closer than any other.
      const size_t first = std::min(at - from, end);
      const std::string between = near.substr(first, std::max(at - from, slashes) - first);
      const size_t distance = contains(between, "\n") ? between.size() : 0;
      if (!host || (distance >= best && distance != 0)) continue;
      best = distance;
      nearest = host;
    }
  }
  return nearest;
}

/// What the files of a project call the registry that a variable is for.
Strings words_for_variable(const std::string& variable) {
  Strings words{lower(variable)};
  for (const auto& pattern : toolchains().login_variables) {
    const auto name = captured_name(pattern, lower(variable));
    if (!name) continue;
    words.push_back(*name);
    std::replace(words.back().begin(), words.back().end(), '_', '-');
    add_once(words, *name);
  }
  return words;
}

}  // namespace

std::vector<Login> find_logins(const SessionState& record, const WatchFile& watched) {
  std::vector<Login> logins;
  std::map<std::string, LoginsInFile> files;
  Strings urls;
  for (const auto& [name, value] : record.user_environment) {
    if (!names_a_registry(name)) continue;
    for (auto& url : urls_in(value)) urls.push_back(std::move(url));
    for (Login& login : logins_in_urls(value)) logins.emplace_back(std::move(login)).name = name;
  }
  for (const LoginRule& rule : toolchains().logins) {
    for (const auto& typed : rule.files) {
      const std::string usual = absolute(typed, "/", record.home);
      const Strings moved = moved_paths(record.moves(), usual);
      const std::string path = watched(moved.empty() ? usual : moved.back());
      try {
        if (files.contains(typed) || !exists(path)) continue;
        LoginsInFile& found = files[typed] = logins_in_settings(usual, text_at(path));
        urls.insert(urls.end(), found.urls.begin(), found.urls.end());
        for (Login& login : found.logins) {
          login.file = resolve(path).path;
          login.usual = usual;
        }
      } catch (const Error&) {
        // The policy has a note about a file that does not parse.
      }
    }
  }
  for (const auto& [typed, file] : files) {
    const auto is_its_rule = [&name = typed](const LoginRule& rule) {
      return std::count(rule.files.begin(), rule.files.end(), name) > 0;
    };
    const LoginRule& rule = *std::find_if(toolchains().logins.begin(), toolchains().logins.end(), is_its_rule);
    for (Login login : file.logins) {
      const size_t before = logins.size();
      login.any_port = rule.named_by_host;
      if (login.host.host.empty() && (rule.named_by_host || contains(login.name, "//"))) set_host_by_name(login, urls);
      if (const auto other = rule.sent_to.find(login.host.host); other != rule.sent_to.end())
        login.host.host = other->second;
      for (const auto& other : login.host.host.empty() ? rule.files : Strings{}) {
        const auto beside = files.find(other);
        if (beside == files.end()) continue;
        for (auto [each, end] = beside->second.addresses.equal_range(login.name); each != end; ++each)
          set_host(logins.emplace_back(login), each->second);
      }
      if (logins.size() == before) logins.push_back(std::move(login));
    }
  }
  return logins;
}

Strings guess_login_secrets(const SessionState& record, const Policy& policy, const Strings& variables) {
  std::map<std::string, Strings> words;
  for (const Login& login : policy.logins) {
    if (login.host.host.empty() && is_variable_name(login.name)) words[login.name] = {login.name};
  }
  for (const auto& variable : variables) words[variable] = words_for_variable(variable);
  Strings names;
  for (const ProjectRegistries& source : toolchains().project_registries) {
    if (words.empty() || contains(source.file, "lock")) continue;
    const std::string text = lower(text_at(absolute(source.file, record.project, record.home)));
    for (const auto& [login, spellings] : words) {
      for (const auto& word : spellings) {
        const auto host = host_beside(text, word);
        const auto covers_it = [&, &variable = login](const Login& known) {
          return known.variable == variable && known.host.text() == host->text();
        };
        if (!host) continue;
        const bool is_known = std::any_of(policy.logins.begin(), policy.logins.end(), covers_it);
        add_once(names, LoginSecretName{is_known ? "" : login, *host}.text());
        break;
      }
    }
  }
  return names;
}

}  // namespace cordon
