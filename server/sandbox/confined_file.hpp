#pragma once

// Files as commands see them. A confined helper does the work, so the kernel judges every name and symlink on the way.

#include <optional>
#include <string>

#include "session/directory.hpp"

namespace cordon {

constexpr size_t kMaxConfinedFile = size_t{64} << 20;

/// `tool` names the caller in the journal. Nothing if there is no such file.
std::optional<std::string> read_confined(const SessionDir& session, const std::string& tool, const std::string& path);
/// Makes missing directories. Returns what the supervisor had to say.
std::string write_confined(const SessionDir& session, const std::string& tool, const std::string& path,
                           std::string_view content);

/// `cordon-hook file`: enters the sandbox.
int start_file_helper(const SessionDir& session, const std::string& tool, const std::string& action,
                      const std::string& path);
/// `cordon-hook file-inside`: the helper itself.
int run_file_helper(const std::string& action, const std::string& path);

}  // namespace cordon
