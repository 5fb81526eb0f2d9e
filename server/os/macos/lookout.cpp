#include "os/lookout.hpp"

// FSEvents reports a change some time after it has happened, so its silence proves nothing.

namespace cordon {

class Lookout::State {};

Lookout::Lookout(Aspect /*aspect*/) {}
Lookout::~Lookout() = default;

// NOLINTBEGIN(readability-convert-member-functions-to-static)
void Lookout::watch(const Strings& /*paths*/, const std::string& /*steady*/) {}
void Lookout::forget() {}
bool Lookout::is_quiet() { return false; }
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace cordon
