#pragma once

// Cordon's part of Codex's system-wide TOML files. Each of its lines ends in a mark, and no other line is touched.

#include <string>

#include "os/text.hpp"

namespace cordon::codex {

constexpr const char* kRequirementsFile = "/etc/codex/requirements.toml";

/// These throw if the file is not valid TOML, or would not be. `file` is how messages name it.
std::string with_cordons_lines(const std::string& text, const Strings& lines, const std::string& file);
/// Keeps users from switching hooks off.
std::string with_hooks_required(const std::string& text, const std::string& file);
std::string without_cordons_lines(const std::string& text);

}  // namespace cordon::codex
