#include "supervisor/redacted_copies.hpp"

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/redact.hpp"
#include "policy/walk.hpp"

namespace cordon {

void RedactedCopies::add_to(Survey& survey, const Policy& policy) {
  for (const auto& path : policy.redacted) {
    const auto found = survey.files.find(path);
    if (found == survey.files.end() || found->second != FileType::File) continue;
    const Walk parent = Walk::to(policy, parent_of(path));
    if (parent.view() == View::Hidden || !parent.into(name_of(path), FileType::File).rights().read->redacts) continue;
    const std::string copy = fmt::format("{}/bin/{:016x}{}", temp_, name_hash(path), name_of(path));
    const std::string stamp = file_stamp(path);
    if (stamps_[path] != stamp)
      replace_file(copy, without_credentials(read_untrusted(path, kMaxDocument).value_or("")));
    stamps_[path] = stamp;
    survey.redacted_files[path] = copy;
  }
}

}  // namespace cordon
