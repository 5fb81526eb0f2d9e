#pragma once

// Stand-ins for three of Apple's programs. Each takes the real one's arguments.

#include "os/text.hpp"

namespace cordon::test {

int run_sandbox_exec(const Strings& arguments);
/// Only `log stream --style ndjson --predicate 'eventMessage ENDSWITH "TEXT"'`.
int run_log(const Strings& arguments);
/// Only `netstat -an -p tcp`. With the fault "netstat" it lists nothing.
int run_netstat(const Strings& arguments);

}  // namespace cordon::test
