add_executable(cordon-hook
  main.cpp event.cpp gate.cpp kill.cpp staging.cpp tool_input.cpp others/dialect.cpp others/events.cpp others/visit.cpp
  claude_code/events.cpp claude_code/shell.cpp claude_code/surroundings.cpp claude_code/tools.cpp)
target_include_directories(cordon-hook PRIVATE .)
target_link_libraries(cordon-hook PRIVATE cordon_call)
target_precompile_headers(cordon-hook REUSE_FROM cordon_call)
# The same flags as the library's, or its precompiled header would not fit.
set_target_properties(cordon-hook PROPERTIES POSITION_INDEPENDENT_CODE OFF COMPILE_OPTIONS "$<TARGET_PROPERTY:cordon_call,COMPILE_OPTIONS>;-fPIC")
if(NOT APPLE AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(cordon-hook PRIVATE -static -Wl,--gc-sections)
endif()
