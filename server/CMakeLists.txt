# What cordon-hook may use. It has to link statically and start fast, so: header-only libraries and libc.
add_library(cordon_call STATIC
  os/channel.cpp os/fd.cpp os/file.cpp os/hostile.cpp os/json.cpp os/path.cpp os/process.cpp os/resolve.cpp os/text.cpp
  policy/document.cpp policy/git.cpp
  session/binding.cpp session/claude_settings.cpp session/git_setup.cpp session/hosts.cpp session/journal.cpp
  session/link.cpp session/locations.cpp session/record.cpp session/session.cpp session/settings.cpp session/start.cpp
  sandbox/call.cpp sandbox/confined_file.cpp sandbox/signals.cpp sandbox/terminal.cpp)
target_include_directories(cordon_call PUBLIC .)
target_link_libraries(cordon_call PUBLIC nlohmann_json::nlohmann_json fmt::fmt-header-only)
target_precompile_headers(cordon_call PRIVATE <nlohmann/json.hpp> <fmt/format.h>)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/profiles/*" dashboard/page/*
  "${PROJECT_SOURCE_DIR}/integrations/*.js")
add_custom_command(OUTPUT shipped.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -DOUTPUT=shipped.cpp -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${embedded} "${PROJECT_SOURCE_DIR}/schemas/mcp-tools.json" "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  VERBATIM)

# Every backend's planner builds on every OS, so that any plan can be printed and tested anywhere.
add_library(cordon_core STATIC
  shipped.cpp os/rewrite.cpp
  policy/address.cpp policy/compile.cpp policy/host.cpp policy/judge.cpp policy/profile.cpp policy/redact.cpp
  policy/risk.cpp policy/secret.cpp policy/walk.cpp
  session/dashboard_ports.cpp session/policy_source.cpp session/registries.cpp session/requests.cpp
  sandbox/backend.cpp sandbox/cgroup.cpp sandbox/marked_backend.cpp sandbox/survey.cpp
  sandbox/landlock/plan.cpp sandbox/linux/mount_plan.cpp sandbox/seatbelt/profile.cpp
  network/authority.cpp network/connection.cpp network/fetch.cpp network/gateway.cpp network/http_peer.cpp
  network/injector.cpp network/publisher.cpp network/relay.cpp network/scrubber.cpp network/ssh_agent.cpp
  network/upstream.cpp network/vault.cpp network/wire.cpp
  changes/fingerprint.cpp changes/git_config.cpp changes/git_drift.cpp changes/git_index.cpp changes/git_vetting.cpp
  changes/held.cpp changes/ignore_rules.cpp changes/libgit.cpp changes/sentry.cpp
  changes/review/apply.cpp changes/review/caches.cpp changes/review/layer.cpp changes/review/layer_watch.cpp
  changes/review/marks.cpp changes/review/patch.cpp changes/review/pending.cpp
  changes/undo/history.cpp changes/undo/object_store.cpp changes/undo/restore.cpp changes/undo/scanner.cpp
  changes/undo/store_files.cpp
  control/diff.cpp control/exec.cpp control/grants.cpp control/learn.cpp control/live.cpp control/log.cpp
  control/preview.cpp control/profiles.cpp control/requests.cpp control/review.cpp control/status.cpp
  control/target.cpp control/undo.cpp
  supervisor/admission.cpp supervisor/checkpointer.cpp supervisor/claims.cpp supervisor/clues.cpp supervisor/egress.cpp
  supervisor/environment.cpp supervisor/explainer.cpp supervisor/keeper.cpp supervisor/keeper_reports.cpp
  supervisor/limiter.cpp supervisor/server.cpp supervisor/signal_broker.cpp supervisor/stand_ins.cpp supervisor/temp.cpp
  supervisor/tool_gate.cpp
  mcp/arguments.cpp mcp/child.cpp mcp/file_tools.cpp mcp/server.cpp mcp/tools.cpp mcp/wire.cpp
  dashboard/open.cpp dashboard/server.cpp dashboard/views.cpp
  cli/commands.cpp cli/doctor.cpp cli/probe.cpp cli/setup_claude_code.cpp cli/setup_other.cpp cli/trials.cpp)
target_link_libraries(cordon_core
  PUBLIC cordon_call PkgConfig::git2
  PRIVATE spdlog::spdlog Boost::headers OpenSSL::SSL httplib::httplib PkgConfig::idn2 Threads::Threads)
target_precompile_headers(cordon_core PRIVATE <nlohmann/json.hpp> <fmt/format.h>)
if(Boost_VERSION VERSION_LESS 1.78)
  find_package(Boost CONFIG REQUIRED COMPONENTS filesystem)
  target_link_libraries(cordon_core PRIVATE Boost::filesystem)
else()
  target_compile_definitions(cordon_core PRIVATE BOOST_PROCESS_USE_STD_FS)
endif()

if(APPLE)
  target_sources(cordon_call PRIVATE os/macos/platform.cpp sandbox/seatbelt/enter.cpp)
  target_sources(cordon_core PRIVATE os/macos/overlay.cpp os/macos/watcher.cpp sandbox/seatbelt/backend.cpp)
else()
  pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5)
  target_sources(cordon_call PRIVATE
    os/linux/platform.cpp sandbox/linux/enter.cpp sandbox/linux/landlock.cpp sandbox/linux/mounts.cpp)
  target_sources(cordon_core PRIVATE
    os/linux/overlay.cpp os/linux/watcher.cpp sandbox/landlock/backend.cpp sandbox/linux/backend.cpp
    sandbox/linux/holder.cpp sandbox/linux/network.cpp sandbox/linux/seccomp.cpp sandbox/linux/select.cpp)
  pkg_check_modules(netlink REQUIRED IMPORTED_TARGET libmnl libnftnl)
  target_link_libraries(cordon_core PRIVATE PkgConfig::seccomp PkgConfig::netlink)
endif()

add_executable(cordon cli/main.cpp)
target_link_libraries(cordon PRIVATE cordon_core CLI11::CLI11)
