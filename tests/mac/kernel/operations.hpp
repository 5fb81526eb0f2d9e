#pragma once

#include <vector>

#include "mac/kernel/stopped_thread.hpp"
#include "mac/sbpl.hpp"
#include "mac/trapped.hpp"

namespace cordon::test {

struct Operation {
  std::string name;
  std::string subject = {};
  Sbpl::Facts facts = {};
};

/// What a Mac would ask Seatbelt about this system call. Nothing if the call would fail before it came to that.
/// Looking at a file's metadata is not among them: Cordon's profile allows that everywhere.
std::vector<Operation> operations_of(const StoppedThread& thread, const CallShape& shape);
/// "self", "same-sandbox" or "others".
std::string relation_to(const StoppedThread& thread, pid_t target);
/// What a Mac calls a terminal such as /dev/pts/3. Any other path stays as it is.
std::string terminal_on_a_mac(const std::string& path);

}  // namespace cordon::test
