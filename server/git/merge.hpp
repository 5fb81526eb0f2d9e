#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

/// Makes in one text the changes that lead from `base` to each of the other two. Nothing if they touch the same lines,
/// or if one of the three is no text.
std::optional<std::string> merge_text(std::string_view base, std::string_view one, std::string_view other);

}  // namespace cordon
