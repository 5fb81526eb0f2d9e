#pragma once

// What the fuzzers' entries share. A parser that is private to a file is reached by including that file, and a
// class's private members are open to them.

#include <fcntl.h>

#include <cstdlib>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/compile.hpp"

namespace cordon {

inline void expect(bool promise) {
  if (!promise) std::abort();
}

/// A parser may refuse its input with an Error. Anything else that it throws is a finding.
template <typename Work>
void may_refuse(Work work) {
  try {
    work();
  } catch (const Error& error) {
    expect(*error.what() != 0);
  }
}

/// For a parser that reads its own file. The fuzzer's current directory is an empty one.
inline std::string file_with(const std::string& name, std::string_view data) {
  std::string path = join_path(current_directory(), name);
  make_directories(parent_of(path));
  replace_file(path, data);
  return path;
}

/// The home is /h and the project /h/p.
inline Policy example_policy(std::string_view profile = "{}") {
  static const Profile kBase = parse_profile(R"({"files": {"project": "write", "home": "read"}})", "b", "b");
  const CompileInputs inputs{
      "/h/p", "/h", {}, {}, {lock(Effect::Hide, "/h/state", "state")}, false, [](const std::string& path) {
        return Resolved{normalize(path), {}, {}};
      }};
  return compile({kBase, parse_profile(profile, "p", "p.json")}, {}, inputs);
}

/// Each entry defines it.
void try_parsers(const std::string& data);

}  // namespace cordon
