file(GLOB_RECURSE embedded CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/profiles/*" dashboard/page/*
  "${PROJECT_SOURCE_DIR}/integrations/*.js")
add_custom_command(OUTPUT shipped.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -DOUTPUT=shipped.cpp -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${embedded} "${PROJECT_SOURCE_DIR}/schemas/mcp-tools.json" "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  VERBATIM)

if(NOT APPLE)
  pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5)
  pkg_check_modules(mnl REQUIRED IMPORTED_TARGET GLOBAL libmnl libnftnl)
  set(kernel PkgConfig::seccomp PkgConfig::mnl)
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
cordon_folder(os)
target_link_libraries(cordon_os PUBLIC nlohmann_json::nlohmann_json fmt::fmt-header-only)
cordon_folder(policy USES os assets LIBRARIES PkgConfig::idn2)
cordon_folder(git USES policy LIBRARIES PkgConfig::git2)
cordon_folder(session USES git)
cordon_folder(sandbox USES session LIBRARIES ${kernel})
cordon_folder(guard USES session)
cordon_folder(workspace USES guard sandbox)
cordon_folder(gateway USES sandbox LIBRARIES Boost::headers OpenSSL::SSL Threads::Threads)
cordon_folder(verbs USES workspace LIBRARIES OpenSSL::Crypto)
cordon_folder(hooks IN "${PROJECT_SOURCE_DIR}" USES sandbox)
cordon_folder(supervisor USES gateway verbs LIBRARIES spdlog::spdlog)
cordon_folder(mcp USES verbs LIBRARIES ${filesystem})
cordon_folder(dashboard USES verbs LIBRARIES httplib::httplib)
cordon_folder(doctor USES verbs)
cordon_folder(cli USES supervisor mcp dashboard doctor LIBRARIES CLI11::CLI11)

add_executable(cordon cli/main.cpp)
target_link_libraries(cordon PRIVATE cordon_cli)

# It runs for every call, and loading shared libraries would cost more than all the rest of one.
add_executable(cordon-hook "${PROJECT_SOURCE_DIR}/hooks/main.cpp")
target_link_libraries(cordon-hook PRIVATE cordon_hooks)
if(NOT APPLE AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_target_properties(cordon-hook PROPERTIES CORDON_STATIC ON)
  target_link_options(cordon-hook PRIVATE -static-pie)
endif()
