# Both programs handle what the agent sends and writes. tests/sandbox/hardening_test.cpp checks the installed ones.
add_compile_options(-fstack-protector-strong)
add_compile_definitions(_GLIBCXX_ASSERTIONS _LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST)
# Fortifying needs the optimiser. Some compilers define a level of their own.
add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckPIESupported)
check_pie_supported()
if(NOT APPLE)
  # No library is shared, and with -fPIC the compiler could not inline from one function into the next.
  add_compile_options(-fstack-clash-protection -fno-semantic-interposition)
  add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)
endif()
