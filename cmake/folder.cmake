# cordon_folder(NAME [IN parent] [USES folders...] [LIBRARIES targets...] [APART sources...])
#
# Makes the library cordon_NAME from the folder NAME in `parent` or here. It can include and link only the folders
# that it USES, and what those use: each folder's headers are found through a directory that holds nothing else.
#
# A folder is compiled as one unit, so the templates of JSON, fmt and Asio are built once for it. The sources that are
# APART are units of their own: they would bring another library's start-up code into cordon-hook.
function(cordon_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "IN" "USES;LIBRARIES;APART")
  set(target cordon_${name})
  if(NOT arg_IN)
    set(arg_IN "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  set(folder "${arg_IN}/${name}")
  cordon_sources(sources "${folder}")
  add_library(${target} STATIC ${sources})

  set(headers "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${folder}" "${headers}/${name}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "${headers}")

  list(TRANSFORM arg_USES PREPEND cordon_)
  target_link_libraries(${target} PUBLIC ${arg_USES})
  foreach(library IN LISTS arg_LIBRARIES)
    # A static program gets no shared library, so it fails to link if it calls into one.
    target_link_libraries(${target} PUBLIC "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:CORDON_STATIC>>>:${library}>")
  endforeach()
  # One system's sources are a unit of their own, so that the tests can link the other system's in its place.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP common)
  list(FILTER sources INCLUDE REGEX "^${folder}/(.*/)?(linux|macos)/")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP system)
  list(TRANSFORM arg_APART PREPEND "${folder}/")
  set_source_files_properties(${arg_APART} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# The sources in a folder. Those below a linux/ or a macos/ are for that system alone, and main.cpp is for a program.
function(cordon_sources variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*.cpp")
  if(APPLE)
    list(FILTER sources EXCLUDE REGEX "(^|/)linux/|^main.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "(^|/)macos/|^main.cpp$")
  endif()
  list(TRANSFORM sources PREPEND "${folder}/")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
