#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

/// For each `.git`, the held changes to the files that its held commits and staging change. Those are the files in
/// which the held index differs from the real one. If one of the two cannot be read, every file in the checkout counts.
std::map<std::string, std::vector<const Change*>> files_of_commits(const Pending& pending);

}  // namespace cordon
