#pragma once

#include <string>

namespace cordon {

/// A tool's configuration without its credentials and proxies. It knows ini, TOML, YAML, Java properties and Maven's
/// XML.
std::string without_credentials(std::string text);

}  // namespace cordon
