#include "sandbox/seatbelt/profile_text.hpp"

#include <cctype>

#include "assets/assets.hpp"
#include "os/error.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxString = 1023;

std::string name_regex(const std::string& name, ProfileText::Names names) {
  std::string regex;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (names == ProfileText::Names::Patterns && (c == '*' || c == '?')) {
      regex += c == '*' ? "[^/]*" : "[^/]";
    } else if (std::isalpha(byte) != 0) {
      regex += {'[', static_cast<char>(std::tolower(byte)), static_cast<char>(std::toupper(byte)), ']'};
    } else if (contains(".*?+(){}|$", std::string(1, c))) {
      regex += {'[', c, ']'};
    } else {
      regex += contains("^[]\\", std::string(1, c)) ? std::string{'\\', c} : std::string{c};
    }
  }
  return regex;
}

std::string string_literal(const std::string& value) {
  if (escape_controls(value) != value) fail("{} cannot be written into a profile's text", escape_controls(value));
  std::string literal = "\"";
  for (const char c : value) literal += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return literal + "\"";
}

}  // namespace

void ProfileText::append(std::string_view text) {
  end_rule();
  plan_.text += text;
}

void ProfileText::include(const std::string& name) {
  append("\n");
  append(shipped_files().at("seatbelt/" + name + ".sb"));
}

void ProfileText::add_rule(const std::string& head, const std::string& filters) {
  if (head != open_rule_) append("(" + head);
  open_rule_ = head;
  plan_.text += "\n " + filters;
}

void ProfileText::end_rule() {
  const std::string head = std::exchange(open_rule_, "");
  if (!head.empty()) plan_.text += head.starts_with("deny") ? " (with message tag))\n" : ")\n";
}

std::string ProfileText::filter(const char* kind, const std::string& value) {
  if (value.size() > kMaxString)
    fail("Seatbelt cannot take a rule as long as the one for {}", escape_controls(value.substr(0, 200)));
  const auto [known, added] = names_.try_emplace(value, fmt::format("P{}", names_.size() + 1));
  if (added) plan_.parameters.emplace_back(known->second, value);
  return fmt::format("({} (param \"{}\"))", kind, known->second);
}

std::string ProfileText::tail_regex(const Strings& tail, Names names) {
  std::string regex;
  for (const auto& name : tail)
    regex += names == Names::Patterns && name == "**" ? "(/[^/]+)*" : "/" + name_regex(name, names);
  return regex;
}

// A regex counts the base's components instead of spelling them: the subpath filter beside it checks their names.
std::string ProfileText::below(const std::string& base, const Strings& tails) {
  constexpr std::string_view kAnyDepth = "(/[^/]+)*";
  constexpr std::string_view kEnd = ")(/|$)";
  std::string start = "^";
  for (size_t depth = components(base).size(); depth > 0; --depth) start += "/[^/]+";
  std::map<std::string, Strings> regexes;
  for (const std::string_view tail : tails) {
    const std::string_view shared = tail.starts_with(kAnyDepth) ? kAnyDepth : "";
    const std::string head = fmt::format("{}{}(", start, shared);
    Strings& alike = regexes[head];
    if (alike.empty() || alike.back().size() + tail.size() + kEnd.size() >= kMaxString) alike.push_back(head);
    alike.back() += fmt::format("{}{}", alike.back() == head ? "" : "|", tail.substr(shared.size()));
  }
  Strings filters;
  for (const auto& [head, alike] : regexes) {
    for (const auto& regex : alike) filters.push_back(filter("regex", regex + std::string(kEnd)));
  }
  return fmt::format("(require-all {} (require-any {}))", filter("subpath", base), join(filters, " "));
}

SeatbeltPlan ProfileText::finish() {
  end_rule();
  return std::move(plan_);
}

std::string standalone_text(const SeatbeltPlan& plan) {
  constexpr std::string_view kOpen = "(param \"";
  const std::string& text = plan.text;
  std::map<std::string, std::string> values(plan.parameters.begin(), plan.parameters.end());
  values["TERMINAL"] = "/dev/tty";
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(kOpen); at != std::string::npos; at = text.find(kOpen, done)) {
    const size_t name = at + kOpen.size();
    const size_t end = text.find("\")", name);
    result += text.substr(done, at - done) + string_literal(values.at(text.substr(name, end - name)));
    done = end + 2;
  }
  return result + text.substr(done);
}

}  // namespace cordon
