find_package(doctest REQUIRED)
find_package(rapidcheck QUIET)
if(NOT rapidcheck_FOUND)
  # Homebrew has no formula for it.
  include(FetchContent)
  FetchContent_Declare(rapidcheck SYSTEM GIT_REPOSITORY https://github.com/emil-e/rapidcheck.git
    GIT_TAG ff6af6fc683159deb51c543b065eba14dfcf329b GIT_SUBMODULES "")
  FetchContent_MakeAvailable(rapidcheck)
  set_target_properties(rapidcheck PROPERTIES UNITY_BUILD OFF COMPILE_WARNING_AS_ERROR OFF)
  target_compile_options(rapidcheck PRIVATE -w)
endif()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  add_library(sanitizer_options OBJECT support/sanitizer_options.cpp)
  target_link_libraries(cordon_os INTERFACE $<TARGET_OBJECTS:sanitizer_options>)
  target_link_options(cordon_os INTERFACE LINKER:--wrap=_exit)
  add_dependencies(cordon_os sanitizer_options)
endif()

add_subdirectory(mac)

# The tests wait for processes, and optimising them would add minutes to the build.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

add_library(test_support STATIC support/environment.cpp support/git_doors.cpp support/main.cpp
  support/random_policy.cpp support/sandbox.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC cordon_cli doctest::doctest rapidcheck)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB unit CONFIGURE_DEPENDS unit/*.cpp)
if(NOT APPLE)
  file(GLOB unit CONFIGURE_DEPENDS unit/*.cpp unit/linux/*.cpp)
endif()
add_executable(unit-tests ${unit})
target_link_libraries(unit-tests PRIVATE test_support sbpl)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/scratch")
list(FILTER unit INCLUDE REGEX "_test.cpp$")
foreach(file IN LISTS unit)
  cmake_path(GET file STEM name)
  add_test(NAME ${name} COMMAND unit-tests --no-intro "--source-file=*/${name}.cpp")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "CORDON_TEST_SCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch")
endforeach()

file(GLOB sandbox CONFIGURE_DEPENDS sandbox/*.cpp)
add_executable(sandbox-tests ${sandbox})
target_link_libraries(sandbox-tests PRIVATE test_support)

if(NOT APPLE)
  add_subdirectory(fuzz)
  add_executable(kernel-shim support/kernel_shim.cpp)
  target_include_directories(kernel-shim PRIVATE .)
  target_link_libraries(kernel-shim PRIVATE cordon_protocol PkgConfig::seccomp)
endif()
