#pragma once

#include <string>

#include "os/reflect.hpp"

namespace cordon {

enum class Scope { Public, Private, Loopback, LinkLocal };
CORDON_WORDS(Scope, "public", "private", "loopback", "link-local")

/// `address` is spelled as normalize_host() spells it. Whatever is not plainly public counts as private.
Scope scope_of(const std::string& address);
/// Whether a host, going by its spelling alone, is on the public internet.
bool looks_public(const std::string& host);
/// "localhost", 127.0.0.1 and ::1 all mean the same in a rule.
bool is_localhost(const std::string& host);

}  // namespace cordon
