#include "policy/request_rule.hpp"

#include <fmt/format.h>

#include "os/path.hpp"
#include "policy/document.hpp"

namespace cordon {
namespace {

bool path_matches(const std::string& pattern, const std::string& path) {
  return has_wildcard(pattern) ? wildcard_match(pattern, path) : within(path, normalize(pattern));
}

/// `*` stays within one name, and `**` stands for any number of them.
bool names_match(const std::string& pattern, const std::string& path) {
  if (!has_wildcard(pattern)) return within(path, normalize(pattern));
  const Strings names = split(path, '/');
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const auto& part : split(pattern, '/')) {
    std::vector<bool> next(reached.size());
    for (size_t i = 0; i < reached.size(); ++i) {
      next[i] = part == "**" ? reached[i] || (i > 0 && next[i - 1])
                             : i > 0 && reached[i - 1] && wildcard_match(part, names[i - 1]);
    }
    reached = std::move(next);
  }
  return reached.back();
}

/// Nothing for a path that servers could cut short or decode twice, or in which they differ on what `..` takes away.
Strings readings_of(const std::string& target) {
  const std::string sent = target.substr(0, target.find('?'));
  const std::string decoded = percent_decoded(sent);
  if (decoded.find_first_of(std::string_view("\\;%#?\0", 6)) != std::string::npos) return {};
  if (contains(decoded + "/", "/../") && (decoded != sent || contains(sent, "//"))) return {};
  const auto normal = [](const std::string& path) {
    return path.ends_with('/') ? join_path(normalize(path), "") : normalize(path);
  };
  return {decoded, normal(decoded), percent_decoded(normal(sent))};
}

RequestRule parse_request_rule(const Section& entry) {
  RequestRule rule;
  for (const auto& host : entry.list("hosts")) {
    const auto pattern = parse_host_pattern(host);
    if (!pattern)
      entry.complain("hosts", fmt::format("\"{}\" is not a host, such as example.com or *.example.com", host));
    rule.hosts.push_back(*pattern);
  }
  if (rule.hosts.empty()) entry.complain("hosts", "must name the hosts that the rule is for");
  for (const std::string key : {"methods", "paths", "content_types"}) {
    if (entry.is_list(key) && entry.list(key).empty()) entry.complain(key, "is empty; leave it out to allow any");
  }
  for (const auto& method : entry.list("methods")) {
    if (lower(method).find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != kNone)
      entry.complain("methods", fmt::format("\"{}\" is not a method, such as GET", method));
    rule.methods.push_back(lower(method));
  }
  for (const auto& type : entry.list("content_types")) rule.content_types.push_back(lower(type));
  rule.paths = parse_request_paths(entry);
  rule.query = entry.flag("query").value_or(true);
  return rule;
}

}  // namespace

bool RequestRule::admits(const WebRequest& request) const {
  const auto has = [](const Strings& list, std::string_view item) {
    return list.empty() || std::count(list.begin(), list.end(), lower(item)) > 0;
  };
  const Strings readings = readings_of(request.target);
  const auto matches = [&](const std::string& pattern) {
    const auto fits = [&](const std::string& path) { return names_match(pattern, path); };
    // A forge's API takes a file's name at the end of a path, with its slashes encoded.
    return !readings.empty() && std::all_of(readings.begin(), readings.end(), fits) &&
           fits(request.target.substr(0, request.target.find('?')));
  };
  // Some servers choose their parser by any word in the header, so it may have no other parameter than this one.
  std::string type = lower(request.content_type);
  std::erase(type, ' ');
  if (constexpr std::string_view kCharset = ";charset=utf-8"; type.ends_with(kCharset))
    type.resize(type.size() - kCharset.size());
  return has(methods, request.method) && has(content_types, type) && (query || !contains(request.target, "?")) &&
         (paths.empty() || std::any_of(paths.begin(), paths.end(), matches));
}

std::vector<RequestRule> parse_request_rules(const Section& network) {
  std::vector<RequestRule> rules;
  for (const Section& entry : network.sections("requests", {"hosts", "methods", "paths", "content_types", "query"}))
    rules.push_back(parse_request_rule(entry));
  return rules;
}

Strings parse_request_paths(const Section& entry) {
  Strings paths = entry.list("paths");
  for (const auto& path : paths) {
    if (!path.starts_with('/')) entry.complain("paths", fmt::format("\"{}\" must start with /", path));
  }
  return paths;
}

bool is_allowed_path(const Strings& patterns, const std::string& target) {
  const Strings readings = readings_of(target);
  return !readings.empty() && std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return std::all_of(readings.begin(), readings.end(), [&](const auto& path) { return path_matches(pattern, path); });
  });
}

}  // namespace cordon
