#pragma once

// Attaching Cordon to a host, and checking that it is.

#include "doctor/doctor.hpp"
#include "session/hosts.hpp"
#include "verbs/verbs.hpp"

namespace cordon {

Reply setup_claude_code(bool remove);
Reply setup_other(const Host& host, bool remove);

/// Both are empty if the host is not installed, or for another host if Cordon was never attached to it.
std::vector<Diagnosis> check_claude_code();
std::vector<Diagnosis> check_other(const Host& host);

/// A host's own program. Empty if it is not on the PATH.
std::string find_client(const std::string& name);
Output run_client(const std::string& client, Strings arguments);
/// Throws if it fails.
void require_client(const std::string& client, const Strings& arguments);

}  // namespace cordon
