#include "supervisor/redacted_copies.hpp"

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

void RedactedCopies::add_to(Survey& survey, const Policy& policy) {
  const Variables copies = redacted_copies(temp_, policy);
  for (const auto& each : copies) {
    const std::string& path = each.first;
    const Redaction& redaction = policy.redacted.at(path);
    const Relocate relocate = [&](const std::string& typed) {
      if (mounts_files_) return typed;
      const std::string included = absolute(typed, parent_of(redaction.in_use ? redaction.usual : path), policy.home);
      const auto copy = copies.find(resolve(included).path);
      return copy == copies.end() ? included : copy->second;
    };
    const std::string stamp = file_stamp(path) + std::to_string(copies.size()) + policy.clone;
    if (stamps_[path] != stamp) {
      const SettingsFormat format = format_of_settings(redaction.usual);
      std::string text = read_untrusted(path, kMaxDocument).value_or("");
      if (format == SettingsFormat::Git && !mounts_files_) text = with_real_places_in_conditions(text, policy);
      replace_file(each.second, without_credentials(format, text, relocate).text);
    }
    stamps_[path] = stamp;
    survey.files[path] = FileType::File;
    survey.redacted_files.insert(each);
  }
}

}  // namespace cordon
