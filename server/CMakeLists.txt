file(GLOB_RECURSE embedded CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/profiles/*" dashboard/page/*
  "${PROJECT_SOURCE_DIR}/integrations/*.js" supervisor/*.sh containers/podman/*)
add_custom_command(OUTPUT shipped.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -DOUTPUT=shipped.cpp -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${embedded} "${PROJECT_SOURCE_DIR}/schemas/mcp-tools.json" "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  VERBATIM)

if(NOT APPLE)
  pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5)
  pkg_check_modules(mnl REQUIRED IMPORTED_TARGET GLOBAL libmnl)
  set(kernel PkgConfig::seccomp PkgConfig::mnl)
else()
  set(events "-framework CoreServices")
endif()
if(Boost_VERSION VERSION_LESS 1.78)
  find_package(Boost CONFIG REQUIRED COMPONENTS filesystem GLOBAL)
  set(filesystem Boost::filesystem)
else()
  add_compile_definitions(BOOST_PROCESS_USE_STD_FS)
endif()

# A folder may use only folders above it in this list. docs/architecture.md says what each is for.
cordon_folder(assets)
target_sources(cordon_assets PRIVATE shipped.cpp)
cordon_folder(os LIBRARIES OpenSSL::Crypto ${filesystem} ${events}
  APART base64.cpp child.cpp format.cpp linux/tcp_table.cpp)
target_link_libraries(cordon_os PUBLIC nlohmann_json::nlohmann_json Boost::headers Threads::Threads)
target_include_directories(cordon_os SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
cordon_folder(policy USES os assets LIBRARIES PkgConfig::idn2 PkgConfig::utf8proc)
cordon_folder(protocol USES policy)
cordon_folder(git USES policy LIBRARIES PkgConfig::git2 ZLIB::ZLIB)
cordon_folder(formats USES git LIBRARIES PkgConfig::parsers)
cordon_folder(session USES formats protocol)
cordon_folder(sandbox USES session LIBRARIES ${kernel})
cordon_folder(containers USES sandbox APART setup.cpp store.cpp)
cordon_folder(guard USES session)
cordon_folder(workspace USES guard containers LIBRARIES SQLite::SQLite3)
cordon_folder(listener USES sandbox)
cordon_folder(loop USES protocol APART background.cpp)
# As headers, spdlog and fmt are two libraries fewer whose names an upgrade can change.
target_include_directories(cordon_loop SYSTEM PRIVATE $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(loop/background.cpp PROPERTIES COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL")
# Once it has inlined Asio's allocator for coroutines, GCC takes that for a mismatch.
target_compile_options(cordon_loop PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
cordon_folder(gateway USES loop sandbox LIBRARIES OpenSSL::SSL)
cordon_folder(egress USES gateway)
cordon_folder(supervisor USES egress workspace listener)
cordon_folder(verbs USES workspace)
cordon_folder(hooks IN "${PROJECT_SOURCE_DIR}" USES containers)
cordon_folder(mcp USES verbs)
cordon_folder(dashboard USES verbs hooks LIBRARIES httplib::httplib)
cordon_folder(doctor USES verbs hooks LIBRARIES httplib::httplib)
cordon_folder(check USES verbs hooks)
cordon_folder(cli USES supervisor mcp dashboard doctor check LIBRARIES CLI11::CLI11)

add_library(cordon_main OBJECT cli/main.cpp)
target_link_libraries(cordon_main PUBLIC cordon_cli)
add_executable(cordon)
target_link_libraries(cordon PRIVATE cordon_main)

# It runs for every call, and loading shared libraries would cost more than all the rest of one.
add_executable(cordon-hook "${PROJECT_SOURCE_DIR}/hooks/main.cpp")
target_link_libraries(cordon-hook PRIVATE cordon_hooks)
if(CORDON_STATIC_HOOK AND NOT APPLE AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_target_properties(cordon-hook PROPERTIES CORDON_STATIC ON)
  # As a link option it would come before CMake's own -pie, which would then undo it.
  target_link_libraries(cordon-hook PRIVATE -static-pie)
  # These load shared libraries. Under another name they cause no warning, and the link fails if the hook calls one.
  target_link_options(cordon-hook PRIVATE LINKER:--wrap=getpwuid,--wrap=getpwuid_r,--wrap=getgrgid)
endif()
