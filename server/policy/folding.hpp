#pragma once

#include <string>

namespace cordon {

/// One form for all the spellings that a file system which ignores case takes for the same name or path.
std::string fold_name(std::string_view name);

}  // namespace cordon
