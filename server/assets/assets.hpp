#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cordon {

/// The profiles, schemas, pages and plugins that cmake/embed.cmake builds into the programs, by name.
const std::map<std::string, std::string_view>& shipped_files();

}  // namespace cordon
