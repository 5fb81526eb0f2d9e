#pragma once

#include "policy/judge.hpp"

namespace cordon {

/// The ceiling's verdict, if `wanted` gives more of the access than `clamped` does. `type` is that of its file.
std::optional<Verdict> excess_in(const Policy& wanted, const Policy& clamped, const Access& access, FileType type);

/// Examples of what `wanted` allows and `clamped` does not. They are made from the rules of both.
std::vector<Excess> find_excess(const Policy& wanted, const Policy& clamped);

}  // namespace cordon
