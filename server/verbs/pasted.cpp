#include "verbs/pasted.hpp"

#include <array>
#include <span>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

using Marks = std::span<const std::string_view>;

constexpr auto kDashes =
    std::to_array<std::string_view>({"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2015", "\u2212"});
constexpr auto kQuotes = std::to_array<std::string_view>(
    {"\u201c", "\u201d", "\u201e", "\u2018", "\u2019", "\u201a", "\u00ab", "\u00bb", "`", "\"", "'"});
constexpr auto kBlanks = std::to_array<std::string_view>({"\u00a0", "\u2007", "\u2009", "\u202f", "\u3000"});
constexpr auto kInvisible = std::to_array<std::string_view>({"\u200b", "\u2060", "\ufeff"});

bool remove_start(std::string& word, Marks marks) {
  const auto found = std::find_if(marks.begin(), marks.end(), [&](auto mark) { return word.starts_with(mark); });
  if (found != marks.end()) word.erase(0, found->size());
  return found != marks.end();
}

bool remove_end(std::string& word, Marks marks) {
  const auto found = std::find_if(marks.begin(), marks.end(), [&](auto mark) { return word.ends_with(mark); });
  if (found != marks.end()) word.resize(word.size() - found->size());
  return found != marks.end();
}

bool names_a_file(const std::string& word) {
  return !word.empty() && exists(absolute(word, current_directory(), environment_value("HOME")));
}

Strings with_plain_blanks(const Strings& words) {
  Strings plain;
  for (std::string word : words) {
    const bool is_literal = names_a_file(word);
    if (!is_literal && contains(trim(word), "\n"))
      reject("nothing was done: \"{}\" has a second line", escape_controls(word));
    for (const auto mark : is_literal ? Marks() : kInvisible) replace_all(word, mark, "");
    size_t blanks = 0;
    for (const auto mark : is_literal ? Marks() : kBlanks) blanks += replace_all(word, mark, "\n");
    for (const auto& part : blanks > 0 ? split(word, '\n') : Strings{word}) plain.push_back(part);
  }
  return plain;
}

}  // namespace

Strings as_meant(const std::string& verb, const Strings& words) {
  const Strings plain = with_plain_blanks(words);
  Strings meant;
  for (auto next = plain.begin(); next != plain.end();) {
    const std::string typed = *next++;
    std::string word = typed;
    if (names_a_file(word)) {
      meant.push_back(word);
      continue;
    }
    if (remove_start(word, kQuotes)) {
      while (!remove_end(word, kQuotes)) {
        if (next == plain.end())
          reject("nothing was done: the quote at the start of {} does not end", escape_controls(typed));
        word += " " + *next++;
      }
      meant.push_back(word);
    } else if (remove_start(word, kDashes)) {
      while (remove_start(word, kDashes) || word.starts_with('-')) word.erase(0, word.find_first_not_of('-'));
      if (word.empty())
        reject("nothing was done: \"{}\" is a typographic dash; leave it out, or type -- for an option", typed);
      // `profile -NAME` switches an add-on off.
      meant.push_back((verb == "profile" ? "-" : "--") + word);
    } else {
      meant.push_back(word);
    }
  }
  return meant;
}

void refuse_garbled_path(const std::string& path, bool unquoted) {
  std::string existing = path;
  while (!exists(existing)) existing = parent_of(existing);
  std::string missing = path.substr(existing.size());
  const auto has = [&](std::string_view mark) { return contains(missing, mark); };
  if (unquoted && has(" "))
    reject("nothing was changed: there is no \"{}\". Put a new path with blanks in quotes; an option starts with --",
           escape_controls(path));
  const bool ends_a_sentence = !missing.empty() && contains(".,;:!)", missing.substr(missing.size() - 1));
  if (ends_a_sentence || std::any_of(kDashes.begin(), kDashes.end(), has) || remove_end(missing, kQuotes))
    reject(
        "nothing was changed: there is no \"{}\", and it has punctuation that may be left over from pasting. If you "
        "mean it, create it first",
        escape_controls(path));
}

}  // namespace cordon
