#pragma once

#include <regex.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "os/text.hpp"

namespace cordon::test {

using SbplParameters = std::vector<std::pair<std::string, std::string>>;

/// Evaluates a Seatbelt profile by the rules that its users have measured:
///  - a rule that names the operation beats one that names a wildcard, which beats "default", in any order;
///  - among equally specific rules, one with a filter beats one without, and otherwise the last match wins;
///  - the filters of a rule are alternatives, and a rule without any matches everything;
///  - neither "default" nor a wildcard reaches the operations in open_operations(), except for "process-info*".
/// It is case-sensitive, which is the harder case for a profile. It throws at any name that Seatbelt is not known to
/// have, and at any form that it is known to refuse or ignore.
class Sbpl {
 public:
  struct Decision {
    bool allowed = true;
    bool by_rule = false;      ///< A rule other than "default" has decided.
    std::string message = {};  ///< What the rule adds to the system log.
  };
  /// What else is true of a request: "udp" and "ip6" if it is not TCP over IPv4, "DIRECTORY", or an extension's name.
  using Facts = std::set<std::string>;

  explicit Sbpl(const std::string& text, const SbplParameters& parameters = {});
  /// `subject` is a path, a service's or sysctl's name, "HOST:PORT", or a process: "self", "same-sandbox" or "others".
  Decision decide(const std::string& operation, const std::string& subject, const Facts& facts = {}) const;
  bool allows(const std::string& operation, const std::string& subject, const Facts& facts = {}) const {
    return decide(operation, subject, facts).allowed;
  }
  /// Whether every deny rule carries a message for the system log.
  bool tags_every_denial() const;
  /// Drops each deny rule that names this operation or filter, as a faulty Seatbelt might.
  void ignore_denials_of(const std::string& name);

 private:
  struct Node;
  struct Filter {
    std::string kind;
    Strings values = {};
    std::vector<Filter> parts = {};
    std::shared_ptr<regex_t> regex = {};
    bool matches(const std::string& subject, const Facts& facts) const;
  };
  struct Rule {
    bool allows = false;
    Strings operations = {};
    std::vector<Filter> filters = {};
    std::string message = {};
  };
  void add_rule(const Node& form);
  Filter read_filter(const Node& node) const;
  std::string value_of(const Node& node) const;

  std::vector<Rule> rules_;
  Variables parameters_;
  Variables definitions_;
};

}  // namespace cordon::test
