#include "hooks/commands/options.hpp"

#include <unistd.h>

#include "os/error.hpp"
#include "os/process.hpp"

namespace cordon {

Options::Options(const std::string& command, const Strings& arguments, const std::string& plain,
                 const std::string& valued) {
  std::string letters = plain;
  for (const char letter : valued) letters += {letter, ':'};
  Strings words{command};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers = c_strings(words);
  const auto next = [&] { return getopt(static_cast<int>(words.size()), pointers.data(), letters.c_str()); };
  opterr = 0;
  for (int letter = next(); letter != -1; letter = next()) {
    if (letter == '?') {
      reject("{} answers here for the session's own processes, and takes only the options -{}{}", command, plain,
             valued);
    }
    values[static_cast<char>(letter)].emplace_back(optarg == nullptr ? "" : optarg);
  }
  operands.assign(pointers.begin() + optind, pointers.end() - 1);
}

bool Options::selects(char letter, int64_t number) const {
  std::string listed = value(letter);
  replace_all(listed, " ", ",");
  return !has(letter) || contains("," + listed + ",", fmt::format(",{},", number));
}

}  // namespace cordon
