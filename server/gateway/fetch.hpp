#pragma once

#include <string>

#include "os/json.hpp"

namespace cordon {

/// Gets a URL, as any client would: it runs inside the sandbox, where each redirect is a new connection for the
/// gateway to judge. Returns the last URL, the status, the content type, the body and whether that was cut.
Json fetch_url(std::string url, size_t offset, size_t limit);

}  // namespace cordon
