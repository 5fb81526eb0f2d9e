# Only the preset `fuzz` builds these. The others list them for clang-tidy.
add_library(fuzz_main OBJECT EXCLUDE_FROM_ALL main.cpp)
target_include_directories(fuzz_main PUBLIC ..)
target_link_libraries(fuzz_main PUBLIC cordon_cli)
add_custom_target(fuzzers)
foreach(name wire inputs git settings state engine)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL fuzz_${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE fuzz_main fmt::fmt)
  target_compile_options(fuzz-${name} PRIVATE -fno-access-control)
  # An entry that includes a source file defines that file's functions a second time.
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer LINKER:-z,muldefs)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
