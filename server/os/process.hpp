#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "os/fd.hpp"
#include "os/text.hpp"

namespace cordon {

/// Empty if unset.
std::string environment_value(const char* name);
/// As NAME=VALUE.
Strings current_environment();
/// Cordon's two programs are always installed side by side.
std::string sibling_program(const std::string& name);
/// As a shell reports it: 128+N after signal N.
int exit_status(int wait_status);
int wait_for(pid_t child);
/// For main(): prints what `work` throws, and turns it into an exit status.
int exit_status_of(const std::function<int()>& work);
int64_t now_ns();
inline int64_t now_ms() { return now_ns() / 1'000'000; }
std::string random_hex(size_t bytes);
/// Raises the soft limit on open files as far as it goes.
void allow_many_descriptors();

/// A null-terminated view for the exec family. The strings must outlive it.
std::vector<char*> c_strings(const Strings& strings);

struct Command {
  Strings arguments;  ///< The first is the program's path: PATH is not searched.
  Strings environment;
  std::string directory = "/";
  int seconds = 0;                 ///< The program is killed after this time. 0 stands for never.
  std::string_view input = {};     ///< What capture() gives it on stdin.
  size_t limit = size_t{4} << 20;  ///< The most bytes of its output that are kept.
};

struct Output {
  int status = 0;
  std::string text;  ///< It has stdout and stderr together.
};

/// Runs a program, and waits for it but not for what it leaves in the background. The supervisor, which must not wait,
/// has run_program() instead.
Output capture(const Command& command);
/// Starts a program that is no child of this process and has no terminal, with `report` as its descriptor 3.
/// That is its stderr too, so that the loader can say why it does not start. The program has to let go of both.
void start_detached(const Command& command, int report);

}  // namespace cordon
