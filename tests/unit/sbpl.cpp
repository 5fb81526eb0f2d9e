#include "unit/sbpl.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/text.hpp"

namespace cordon::test {
namespace {

void skip_blanks(std::string_view& text) {
  while (!text.empty() && contains(" \n;", text.substr(0, 1))) {
    text.remove_prefix(text[0] == ';' ? std::min(text.find('\n'), text.size()) : 1);
  }
}

/// 0 if the rule's operation does not cover the one asked about.
size_t specificity(const std::string& named, const std::string& operation) {
  if (named == operation) return SIZE_MAX;
  if (named.ends_with('*') && operation.starts_with(named.substr(0, named.size() - 1))) return named.size();
  return named == "default" ? 1 : 0;
}

}  // namespace

Sbpl::Node Sbpl::parse(std::string_view& text) {
  const auto take = [&] {
    if (text.empty()) fail("the profile ends too early");
    const char c = text[0];
    text.remove_prefix(1);
    return c;
  };
  Node node;
  if (text.starts_with('(')) {
    take();
    node.is_list = true;
    for (skip_blanks(text); !text.starts_with(')'); skip_blanks(text)) node.items.push_back(parse(text));
    take();
  } else if (text.starts_with('"') || text.starts_with("#\"")) {
    const bool raw = take() == '#';
    if (raw) take();
    for (char c = take(); c != '"'; c = take()) node.text += c == '\\' && !raw ? take() : c;
  } else {
    node.text += take();
    while (!text.empty() && !contains(" \n()", text.substr(0, 1))) node.text += take();
  }
  return node;
}

Sbpl::Sbpl(const std::string& text, const std::vector<std::pair<std::string, std::string>>& parameters)
    : parameters_(parameters.begin(), parameters.end()) {
  parameters_["TERMINAL"] = "/dev/ttys001";
  std::string_view rest = text;
  for (skip_blanks(rest); !rest.empty(); skip_blanks(rest)) {
    Node form = parse(rest);
    const std::string head = form.items.at(0).text;
    if (is_one_of(head, {"allow", "deny"})) {
      rules_.push_back(std::move(form));
    } else if (!is_one_of(head, {"version", "define"})) {
      fail("unknown form {}", head);
    }
  }
}

std::string Sbpl::value_of(const Node& node) const {
  std::string value = node.is_list ? parameters_.at(node.items.at(1).text) : node.text;
  if (value.size() > 1024) fail("a string is too long for Seatbelt");
  return value;
}

bool Sbpl::matches(const Node& filter, const std::string& subject) const {
  const std::string& kind = filter.items.at(0).text;
  if (kind == "require-all") {
    return std::all_of(filter.items.begin() + 1, filter.items.end(),
                       [&](const Node& each) { return matches(each, subject); });
  }
  if (kind == "require-not") return !matches(filter.items.at(1), subject);
  if (is_one_of(kind, {"local", "remote"})) {
    const Node& address = filter.items.at(2);
    return address.is_list ? matches(address, subject) : wildcard_match(address.text, subject);
  }
  if (is_one_of(kind, {"extension", "socket-protocol"})) return false;
  const std::string value = value_of(filter.items.at(1));
  if (kind == "subpath") {
    if (value != "/" && value.ends_with('/')) fail("a trailing slash makes a rule inert");
    return within(subject, value);
  }
  if (kind.ends_with("regex")) {
    if (contains(value, "(?:")) fail("such a group never matches");
    return std::regex_search(subject, compiled_.try_emplace(value, value, std::regex::ECMAScript).first->second);
  }
  if (kind == "sysctl-name-prefix") return subject.starts_with(value);
  if (is_one_of(kind, {"literal", "global-name", "sysctl-name", "target", "socket-domain", "fcntl-command",
                       "iokit-registry-entry-class"}))
    return subject == value;
  fail("unknown filter {}", kind);
}

bool Sbpl::allows(const std::string& operation, const std::string& subject) const {
  size_t best = 0;
  bool allowed = true;
  for (const Node& rule : rules_) {
    size_t own = 0;
    std::vector<const Node*> filters;
    for (auto item = rule.items.begin() + 1; item != rule.items.end(); ++item) {
      if (!item->is_list) own = std::max(own, specificity(item->text, operation));
      if (item->is_list && item->items.at(0).text != "with") filters.push_back(&*item);
    }
    if (own == 0 || own < best) continue;
    if (filters.empty() ||
        std::any_of(filters.begin(), filters.end(), [&](const Node* filter) { return matches(*filter, subject); })) {
      best = own;
      allowed = rule.items[0].text == "allow";
    }
  }
  return allowed;
}

bool Sbpl::tags_every_denial() const {
  return std::all_of(rules_.begin(), rules_.end(), [](const Node& rule) {
    return rule.items[0].text == "allow" || (rule.items.back().is_list && rule.items.back().items.at(0).text == "with");
  });
}

}  // namespace cordon::test
