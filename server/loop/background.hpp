#pragma once

// Work that nobody waits for. Its failure is logged, and takes nothing else down.

#include <functional>
#include <string>

#include "loop/asio.hpp"

namespace cordon {

void in_background(asio::io_context& io, Async<> work);
void logging_failure(const std::function<void()>& work);

void log_to(const std::string& file);
void log_error(const std::string& text);

}  // namespace cordon
