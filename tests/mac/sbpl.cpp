#include "mac/sbpl.hpp"

#include <algorithm>

#include "mac/vocabulary.hpp"
#include "os/error.hpp"
#include "os/path.hpp"

namespace cordon::test {
namespace {

constexpr size_t kLongestString = 1024;

void skip_blanks(std::string_view& text) {
  while (!text.empty() && contains(" \n;", text.substr(0, 1))) {
    text.remove_prefix(text[0] == ';' ? std::min(text.find('\n'), text.size()) : 1);
  }
}

/// 0 if the rule's operation does not cover the one asked about.
size_t specificity(std::string_view named, std::string_view operation) {
  if (named == operation) return SIZE_MAX;
  if (named.ends_with('*') && operation.starts_with(named.substr(0, named.size() - 1))) return named.size();
  return named == "default" ? 1 : 0;
}

std::shared_ptr<regex_t> compile_regex(const std::string& pattern) {
  if (contains(pattern, "(?")) fail("such a group never matches: {}", pattern);
  auto regex = std::make_unique<regex_t>();
  if (regcomp(regex.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) fail("a bad regex: {}", pattern);
  return {regex.release(), [](regex_t* done) {
            regfree(done);
            delete done;
          }};
}

void check_address(const std::string& protocol, const std::string& address) {
  if (!is_one_of(protocol, {"ip", "ip4", "ip6", "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6"}))
    fail("unbound variable: {}", protocol);
  const size_t colon = address.find(':');
  const std::string port = address.substr(colon + 1);
  if (!is_one_of(address.substr(0, colon), {"localhost", "*"})) fail("host must be * or localhost in {}", address);
  if (port != "*" && (parse_number(port) < 1 || parse_number(port) > UINT16_MAX)) fail("invalid port in {}", address);
}

}  // namespace

struct Sbpl::Node {
  std::string text;
  bool is_list = false;
  bool is_string = false;
  std::vector<Node> items = {};

  const std::string& head() const { return items.at(0).text; }

  static Node parse(std::string_view& text) {
    const auto take = [&] {
      if (text.empty()) fail("the profile ends too early");
      return std::exchange(text, text.substr(1))[0];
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
      node.is_string = true;
      for (char c = take(); c != '"'; c = take()) node.text += c == '\\' && !raw ? take() : c;
    } else {
      node.text += take();
      while (!text.empty() && !contains(" \n()", text.substr(0, 1))) node.text += take();
    }
    return node;
  }
};

Sbpl::Sbpl(const std::string& text, const SbplParameters& parameters)
    : parameters_(parameters.begin(), parameters.end()) {
  std::string_view rest = text;
  for (skip_blanks(rest); !rest.empty(); skip_blanks(rest)) {
    const Node form = Node::parse(rest);
    if (is_one_of(form.head(), {"allow", "deny"})) {
      add_rule(form);
    } else if (form.head() == "define") {
      definitions_[form.items.at(1).text] = value_of(form.items.at(2));
    } else if (form.head() != "version" || form.items.at(1).text != "1") {
      fail("unknown form {}", form.head());
    }
  }
}

void Sbpl::add_rule(const Node& form) {
  Rule rule{form.head() == "allow"};
  for (auto item = form.items.begin() + 1; item != form.items.end(); ++item) {
    if (!item->is_list) {
      rule.operations.push_back(current_name(item->text));
      if (!known_operations().contains(rule.operations.back())) fail("unbound variable: {}", item->text);
    } else if (item->head() != "with") {
      rule.filters.push_back(read_filter(*item));
    } else if (item->items.at(1).text == "message") {
      rule.message = value_of(item->items.at(2));
    } else {
      fail("unknown modifier {}", item->items.at(1).text);
    }
  }
  rules_.push_back(std::move(rule));
}

std::string Sbpl::value_of(const Node& node) const {
  std::string value = node.text;
  if (node.is_list) {
    const auto given = parameters_.find(node.items.at(1).text);
    if (node.head() != "param" || given == parameters_.end()) fail("no parameter {}", node.items.at(1).text);
    value = given->second;
  } else if (const auto defined = definitions_.find(value); !node.is_string && defined != definitions_.end()) {
    value = defined->second;
  }
  if (value.size() > kLongestString) fail("a string is too long for Seatbelt");
  return value;
}

Sbpl::Filter Sbpl::read_filter(const Node& node) const {
  Filter filter{node.head()};
  const std::string& kind = filter.kind;
  if (!known_filters().contains(kind)) fail("unbound variable: {}", kind);
  if (node.items.size() < 2) fail("{} lacks its argument", kind);
  for (auto item = node.items.begin() + 1; item != node.items.end(); ++item) {
    if (item->is_list && item->head() != "param") {
      filter.parts.push_back(read_filter(*item));
    } else {
      filter.values.push_back(value_of(*item));
    }
  }
  if (kind.ends_with("regex")) filter.regex = compile_regex(filter.values.at(0));
  if (kind == "subpath" && filter.values.at(0) != "/" && filter.values[0].ends_with('/'))
    fail("a trailing slash makes a rule inert");
  if (is_one_of(kind, {"local", "remote"}) && filter.parts.empty())
    check_address(filter.values.at(0), filter.values.at(1));
  return filter;
}

bool Sbpl::Filter::matches(const std::string& subject, const Facts& facts) const {
  const auto holds = [&](const Filter& part) { return part.matches(subject, facts); };
  if (regex) return regexec(regex.get(), subject.c_str(), 0, nullptr, 0) == 0;
  if (kind == "subpath") return subject.starts_with('/') && within(subject, values[0]);
  if (kind == "require-all") return std::all_of(parts.begin(), parts.end(), holds);
  if (kind == "require-any") return std::any_of(parts.begin(), parts.end(), holds);
  if (kind == "require-not") return !holds(parts.at(0));
  if (kind == "local" || kind == "remote") {
    if (values[0] == "unix-socket") return holds(parts.at(0));
    const std::string& protocol = values[0];
    const bool same_protocol = (protocol.starts_with("ip") || protocol.starts_with("udp") == facts.contains("udp")) &&
                               !protocol.ends_with(facts.contains("ip6") ? '4' : '6');
    return !subject.starts_with('/') && same_protocol && wildcard_match(values.at(1), subject);
  }
  return std::any_of(values.begin(), values.end(), [&](const std::string& value) {
    if (is_one_of(kind, {"extension", "vnode-type", "socket-protocol"})) return facts.contains(value);
    return kind.ends_with("prefix") ? subject.starts_with(value) : subject == value;
  });
}

Sbpl::Decision Sbpl::decide(const std::string& operation, const std::string& subject, const Facts& facts) const {
  if (!known_operations().contains(operation) && !open_operations().contains(operation))
    fail("Seatbelt has no operation {}", operation);
  std::pair<size_t, bool> best{0, true};
  if (open_operations().contains(operation))
    best.first = operation.starts_with("process-info-") ? specificity("process*", operation) : SIZE_MAX - 1;
  Decision decision;
  for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
    std::pair<size_t, bool> rank{0, !rule->filters.empty()};
    for (const auto& named : rule->operations) rank.first = std::max(rank.first, specificity(named, operation));
    const auto holds = [&](const Filter& filter) { return filter.matches(subject, facts); };
    if (rank <= best || (rank.second && std::none_of(rule->filters.begin(), rule->filters.end(), holds))) continue;
    best = rank;
    decision = {rule->allows, rank.first > 1, rule->message};
  }
  return decision;
}

void Sbpl::ignore_denials_of(const std::string& name) {
  const auto is_named = [&](const Filter& filter) { return filter.kind == name; };
  std::erase_if(rules_, [&](const Rule& rule) {
    return !rule.allows && (std::count(rule.operations.begin(), rule.operations.end(), name) > 0 ||
                            std::any_of(rule.filters.begin(), rule.filters.end(), is_named));
  });
}

bool Sbpl::tags_every_denial() const {
  return std::all_of(rules_.begin(), rules_.end(),
                     [](const Rule& rule) { return rule.allows || !rule.message.empty(); });
}

}  // namespace cordon::test
