// fmt's formatter, compiled once. cordon-hook is static, and distributions ship fmt only as a shared library.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace cordon {

// Taking its address makes the compiler emit it here, for every other unit to link to.
std::string (*keep_formatter)(fmt::string_view, fmt::format_args) = &fmt::vformat;

}  // namespace cordon
