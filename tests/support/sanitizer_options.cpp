// Linked into every program of a sanitized build. Options in the environment would not do: the tests start with an
// empty one. Reports go to files, where tests/run looks for them, because nobody reads a supervisor's stderr.

extern "C" {
// The leak checker traces its own process, which a sandbox refuses.
const char* __asan_default_options() { return "detect_leaks=0:log_path=/tmp/cordon-sanitizer"; }
const char* __ubsan_default_options() { return "print_stacktrace=1:log_path=/tmp/cordon-sanitizer"; }
}
