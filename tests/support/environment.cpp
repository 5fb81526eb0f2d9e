#include "support/environment.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace cordon::test {
namespace {

Output ask_kernel(const std::string& script) {
  return capture({{"/bin/sh", "-c", script}, {"PATH=" + environment_value("CORDON_TEST_PATH")}});
}

/// Whether a filter that allows everything can get a listener.
bool kernel_has_listener() {
  return ask_kernel(R"(python3 -c '
import ctypes, os, struct
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
seccomp = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
exit(libc.syscall(seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))) < 0)')")
             .status == 0;
}

Environment find_row() {
  std::string machine = "macos";
  int64_t abi = 0;
  if (on_linux()) {
    machine = ask_kernel("unshare -Urm true").status == 0 ? "namespaces" : "no-namespaces";
    // landlock_create_ruleset has this number on every architecture.
    const Output version =
        ask_kernel("python3 -c 'import ctypes; print(max(ctypes.CDLL(None).syscall(444, 0, 0, 1), 0))'");
    abi = parse_number(trim(version.text)).value();
  }
  for (const auto& line : split(read_file(environment_value("CORDON_TEST_TABLE")).value(), '\n')) {
    const Strings row = split(line, ' ');
    if (row.at(0) != machine || parse_number(row.at(1)) > abi) continue;
    Environment found{row.at(2), {row.begin() + 3, row.end()}, static_cast<int>(abi)};
    if (!on_linux() || kernel_has_listener()) return found;
    found.gaps.insert("listener");
    if (machine == "namespaces") found.gaps.insert("git-config");
    return found;
  }
  fail("tests/environments.txt has no row for {} at Landlock ABI {}", machine, abi);
}

}  // namespace

const Environment& environment() {
  static const Environment kRow = find_row();
  return kRow;
}

bool has_gap(const std::string& id) { return environment().gaps.contains(id); }

bool lacks_own_versions() { return has_gap("listener") || has_gap("protected-files"); }

bool backend_is(const std::string& name) { return environment().backend == name; }

bool on_linux() { return !exists("/usr/bin/sandbox-exec"); }

bool on_stand_in() { return exists("/usr/bin/stand-in"); }

}  // namespace cordon::test
