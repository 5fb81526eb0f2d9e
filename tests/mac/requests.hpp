#pragma once

// What processes ask of the stand-in for Apple's kernel. Each connection carries one request and its answer.

#include <variant>

#include "mac/sbpl.hpp"
#include "protocol/channel.hpp"

namespace cordon::test {

/// A symlink to the stand-in's directory. That has its socket, the system log, and the user's temp directory.
constexpr const char* kStandInDirectory = "/usr/bin/stand-in";
constexpr const char* kKernelSocket = "/kernel.sock";
constexpr const char* kSystemLog = "/system.log";
/// Each line of this file names something that the stand-in is to get wrong: see Sbpl::ignore_denials_of().
constexpr const char* kFaults = "/faults";
constexpr const char* kUserTemp = "/T";

/// The answer is an Entered. The process then sends its system-call listener.
struct Enter {
  std::string profile;
  SbplParameters parameters;
  CORDON_FIELDS(profile, parameters)
};

struct Entered {
  uint64_t sandbox = 0;
  std::string problem = {};
  CORDON_FIELDS(sandbox, problem)
};

/// The answer is EPERM or 0.
struct Check {
  uint64_t sandbox = 0;
  std::string operation;
  std::string subject;
  CORDON_FIELDS(sandbox, operation, subject)
};

/// The kernel makes the copy, and the answer is an error number or 0.
struct Clone {
  uint64_t sandbox = 0;
  std::string source;
  std::string copy;
  CORDON_FIELDS(sandbox, source, copy)
};

using KernelRequest = std::variant<Enter, Check, Clone>;

Strings current_faults();
bool has_fault(const std::string& name);

/// The number of the sandbox that a process is in, or 0. It is kept as the limit on file locks, which children inherit.
uint64_t sandbox_of(pid_t pid);
/// Confines all of this process's threads. Throws if the profile is refused.
void enter_profile(const Enter& request);
/// The answer to a Check or a Clone.
int ask_kernel(const KernelRequest& request);

}  // namespace cordon::test
