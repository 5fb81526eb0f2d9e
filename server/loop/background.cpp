#include "loop/background.hpp"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>

namespace cordon {

void in_background(asio::io_context& io, Async<> work) {
  asio::co_spawn(io, std::move(work), [](const std::exception_ptr& failure) {
    if (failure) logging_failure([&] { std::rethrow_exception(failure); });
  });
}

void logging_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    log_error(error.what());
  }
}

void log_to(const std::string& file) {
  spdlog::set_default_logger(spdlog::rotating_logger_st("supervisor", file, 1 << 20, 1));
  spdlog::flush_on(spdlog::level::info);
}

void log_error(const std::string& text) { spdlog::default_logger_raw()->log(spdlog::level::err, text); }

}  // namespace cordon
