#include "supervisor/redacted_copies.hpp"

#include "formats/logins.hpp"
#include "formats/redact.hpp"
#include "git/conditions.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"

namespace cordon {

Variables redacted_copies(const std::string& temp, const Policy& policy) {
  Variables copies;
  for (const auto& [path, redaction] : policy.redacted) {
    const Walk parent = Walk::to(policy, parent_of(path));
    const bool shown = (parent.view() != View::Hidden || redaction.needed) &&
                       parent.into(name_of(path), FileType::File).rights().read->redacts;
    if (shown && file_type(path) == FileType::File) copies[path] = temp + "/bin/" + redacted_name(path);
  }
  return copies;
}

void RedactedCopies::add_to(Survey& survey, const Policy& policy, const Variables& placeholders) {
  const Variables copies = redacted_copies(temp_, policy);
  std::string switched_on;
  for (const auto& [source, placeholder] : placeholders) switched_on += placeholder;
  for (const auto& each : copies) {
    const std::string& path = each.first;
    const Redaction& redaction = policy.redacted.at(path);
    const Relocate relocate = [&](const std::string& typed) {
      if (mounts_files_) return typed;
      const std::string included = absolute(typed, parent_of(redaction.in_use ? redaction.usual : path), policy.home);
      const auto copy = copies.find(resolve(included).path);
      return copy == copies.end() ? included : copy->second;
    };
    const std::string stamp = file_stamp(path) + std::to_string(copies.size()) + policy.clone + switched_on;
    if (stamps_[path] != stamp) {
      const SettingsFormat format = format_of_settings(redaction.usual);
      std::string text = read_untrusted(path, kMaxDocument).value_or("");
      if (format == SettingsFormat::Git && !mounts_files_) text = with_real_places_in_conditions(text, policy);
      KeptLogins logins{.nothing_else = redaction.only_logins};
      if (format != SettingsFormat::Shell) {
        text = with_placeholders_in_urls(std::move(text), placeholders);
        logins.values = settings_with_placeholders(redaction.usual, text, placeholders);
      }
      replace_file(each.second, without_credentials(format, text, relocate, logins).text);
    }
    stamps_[path] = stamp;
    survey.files[path] = FileType::File;
    survey.redacted_files.insert(each);
  }
}

void RedactedCopies::add_ssh_configs(Survey& survey, const Policy& policy, const Strings& configs) {
  // ssh takes the first value that it finds. The user's shared connections and their own agent are out of reach.
  constexpr const char* kFirstSettings = "ControlPath none\nIdentityAgent SSH_AUTH_SOCK\n";
  for (const auto& config : mounts_files_ ? configs : Strings{}) {
    const std::string path = resolve(config).path;
    const struct stat info = examine(path);
    const View view = Walk::to(policy, path, Via::Command, FileType::File).view();
    // Another user's file seems to be nobody's inside, and ssh gives up on that.
    const bool is_first = config == configs.front();
    if (!S_ISREG(info.st_mode) || (view != View::ReadOnly && view != View::Layered) ||
        (!is_first && info.st_uid == geteuid()))
      continue;
    const std::string copy = temp_ + "/bin/" + redacted_name(path);
    if (const std::string stamp = file_stamp(path); std::exchange(stamps_[path], stamp) != stamp)
      replace_file(copy, (is_first ? kFirstSettings : "") + read_untrusted(path, kMaxDocument).value_or(""));
    survey.files[path] = FileType::File;
    survey.redacted_files.try_emplace(path, copy);
  }
}

}  // namespace cordon
