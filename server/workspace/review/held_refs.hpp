#pragma once

#include "workspace/review/pending.hpp"

namespace cordon {

/// Marks the references and the index of each repository whose held commits have a protected file of their own.
void mark_risky_commits(std::vector<Change>& changes, const Policy& policy);

}  // namespace cordon
