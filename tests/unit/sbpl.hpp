#pragma once

#include <map>
#include <regex>
#include <string>
#include <vector>

namespace cordon::test {

/// Evaluates a Seatbelt profile by the rules that its users have documented:
///  - a rule that names the operation beats one that names a wildcard, which beats "default", in any order;
///  - among equally specific rules the last match wins;
///  - the filters of a rule are alternatives, and a rule without any matches everything.
/// It is case-sensitive, which is the harder case for a profile. It throws on anything that it does not know.
class Sbpl {
 public:
  explicit Sbpl(const std::string& text, const std::vector<std::pair<std::string, std::string>>& parameters = {});
  /// `subject` is a path, a service's or sysctl's name, an address, or a signal's target.
  bool allows(const std::string& operation, const std::string& subject) const;
  /// Whether every deny rule carries a message for the system log.
  bool tags_every_denial() const;

 private:
  struct Node {
    std::string text;
    bool is_list = false;
    std::vector<Node> items = {};
  };
  static Node parse(std::string_view& text);
  std::string value_of(const Node& node) const;
  bool matches(const Node& filter, const std::string& subject) const;

  std::vector<Node> rules_;
  std::map<std::string, std::string> parameters_;
  mutable std::map<std::string, std::regex> compiled_;
};

}  // namespace cordon::test
