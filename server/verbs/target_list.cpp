#include "verbs/target_list.hpp"

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/login.hpp"
#include "policy/profile.hpp"

namespace cordon {
namespace {

using Word = Strings::const_iterator;

std::string path_of_word(const std::string& word, const std::string& home) {
  return absolute(word, current_directory(), home);
}

bool starts_a_path(const std::string& word) {
  return word.find_first_of("/~") == 0 || word.starts_with("./") || word.starts_with("../");
}

/// Nothing unless the word is all numbers, as in "2", "#2" or "2,3".
std::optional<std::vector<uint64_t>> numbers_in(const std::string& word) {
  std::vector<uint64_t> numbers;
  for (const auto& part : split(word, ',')) {
    const auto number = parse_number(part.substr(part.starts_with('#') ? 1 : 0));
    if (!number) return std::nullopt;
    numbers.push_back(static_cast<uint64_t>(*number));
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers);
}

bool looks_like_a_host(const std::string& word) {
  const std::string ending = word.substr(word.rfind('.') + 1);
  return word.find_first_of(".:") != kNone && (!contains(word, "/") || contains(word, "://")) &&
         parse_host_pattern(word) &&
         !is_one_of(ending, {"txt", "json", "csv", "js", "ts", "log", "yml", "yaml", "toml", "lock", "html", "xml",
                             "env", "pem"});
}

AccessKind infer_kind(const std::string& verb, const std::string& word, const std::string& home,
                      const Strings& secrets) {
  const std::string shown = escape_controls(word);
  if (starts_a_path(word) || exists(path_of_word(word, home))) {
    if (S_ISSOCK(examine(resolve(path_of_word(word, home)).path).st_mode)) return AccessKind::Socket;
  } else if (is_signature(UseSecret{word}) ||
             (word.find_first_of("@+") != kNone && !contains(word, "://") && parse_login_secret(word))) {
    return AccessKind::Secret;
  } else if (is_one_of(word, {"for", "once", "save"})) {
    reject("nothing was changed: did you mean --{}?", word);
  } else if (word.starts_with("mcp__")) {
    return AccessKind::Tool;
  } else if (std::count(secrets.begin(), secrets.end(), word) > 0) {
    reject(
        "nothing was changed: did you mean \"secret {0}\", which the agent does not see, or \"env {0}\", which it "
        "does?",
        shown);
  } else if (looks_like_a_host(word)) {
    return AccessKind::Net;
  } else if (word.starts_with('$') || (contains(word, "_") && is_variable_name(word) &&
                                       word.find_first_of("abcdefghijklmnopqrstuvwxyz") == kNone)) {
    return AccessKind::Env;
  } else if (word.find_first_of("./") == kNone) {
    static const Variables kSynonyms{{"host", "net"},    {"domain", "net"},   {"network", "net"}, {"url", "net"},
                                     {"port", "net"},    {"file", "write"},   {"path", "write"},  {"dir", "write"},
                                     {"edit", "write"},  {"variable", "env"}, {"var", "env"},     {"token", "secret"},
                                     {"login", "secret"}};
    const std::string meant =
        kSynonyms.contains(lower(word)) ? kSynonyms.at(lower(word)) : close_match(word, all_words<AccessKind>());
    reject("\"{}\" is not a kind{}\nusage: {} KIND TARGET, where KIND is one of {}", shown,
           meant.empty() ? "" : "; did you mean \"" + meant + "\"?", verb, join(all_words<AccessKind>(), ", "));
  }
  reject("nothing was changed: a path needs its kind; did you mean \"write {0}\" or \"read {0}\"?", shown);
}

/// A path with blanks may come without quotes.
Word end_of_path(Word first, Word last, const std::string& home) {
  const auto is_there = [&](Word from, Word to) { return exists(path_of_word(join({from, to}, " "), home)); };
  for (auto end = last; end > first + 1; --end) {
    if (is_there(first, end)) return end;
  }
  auto end = first + 1;
  while (end != last && !starts_a_path(*end) && !(parse_word<AccessKind>(*end) && end + 1 != last)) ++end;
  for (auto each = first; each != end; ++each) {
    if (!is_there(each, each + 1)) return end;
  }
  return first + 1;
}

}  // namespace

std::vector<TargetOrNumber> parse_targets(const std::string& verb, const Strings& words, const std::string& home,
                                          const Strings& secrets) {
  std::vector<TargetOrNumber> targets;
  std::optional<AccessKind> stated;
  bool needs_target = true;
  for (auto word = words.begin(); word != words.end();) {
    const auto kind = needs_target && stated ? std::nullopt : parse_word<AccessKind>(lower(*word));
    const auto numbers = stated ? std::nullopt : numbers_in(*word);
    needs_target = kind.has_value();
    if (kind) stated = kind;
    for (const uint64_t number : numbers.value_or(std::vector<uint64_t>{})) targets.emplace_back(number);
    if (kind || numbers) {
      ++word;
      continue;
    }
    const AccessKind meant = stated ? *stated : infer_kind(verb, *word, home, secrets);
    const auto end = is_path(make_access(meant, "")) ? end_of_path(word, words.end(), home) : word + 1;
    // The rest of a sentence, such as "for 10m", must not pass for further hosts or variables.
    const bool is_further = stated && !parse_word<AccessKind>(lower(*(word - 1)));
    if (is_further && !is_path(make_access(meant, "")) && word->find_first_of(".:_*@") == kNone &&
        !is_signature(UseSecret{*word}) && (meant != AccessKind::Env || lower(*word) == *word))
      reject("nothing was changed: \"{}\" does not look like another target; an option starts with --, as in --for 10m",
             escape_controls(*word));
    Strings one{word_for(meant)};
    one.insert(one.end(), word, end);
    if (end != words.end() && !is_path(make_access(meant, "")) && one.back().ends_with(',')) one.back().pop_back();
    targets.emplace_back(parse_target(verb, one, home));
    word = end;
  }
  if (needs_target) parse_target(verb, {}, home);
  return targets;
}

Reply run_each(const std::vector<std::function<Reply()>>& steps) {
  Reply all = steps.front()();
  if (steps.size() > 1) all.json["each"] = Json::array({all.json});
  for (size_t i = 1; i < steps.size(); ++i) {
    try {
      const Reply next = steps[i]();
      all.text += "\n" + next.text;
      all.json["each"].push_back(next.json);
      all.status = std::max(all.status, next.status);
    } catch (const Error& error) {
      all.text += fmt::format("\nThe rest was not done: {}", error.what());
      all.json["error"] = error.what();
      all.status = error.status;
      break;
    }
  }
  return all;
}

}  // namespace cordon
