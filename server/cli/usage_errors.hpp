#pragma once

#include <CLI/CLI.hpp>

#include "os/text.hpp"

namespace cordon {

/// Says in Cordon's own words what is wrong with a command line, and what was most likely meant.
std::string explain_usage_error(const CLI::App& app, const CLI::ParseError& error, const Strings& typed);

}  // namespace cordon
