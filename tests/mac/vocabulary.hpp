#pragma once

// The names that Seatbelt is known to have. One that it lacks makes it refuse the whole profile, and so every call.

#include <set>
#include <string>

namespace cordon::test {

/// Every supported system has these.
const std::set<std::string>& known_operations();
const std::set<std::string>& known_filters();
/// Those that "(version 1) (deny default)" leaves allowed. Only newer systems have some of them.
const std::set<std::string>& open_operations();
/// Version 1 has older names for some operations.
std::string current_name(const std::string& operation);

}  // namespace cordon::test
