#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <string>

#include "os/process.hpp"

namespace cordon {

/// Counts the files of an operation, and reports every two seconds once it has lasted one. Any thread may use it.
class Progress {
 public:
  using Report = std::function<void(const std::string&)>;
  Progress(std::string activity, Report report) : activity_(std::move(activity)), report_(std::move(report)) {}

  void count(size_t files = 1) {
    files_ += files;
    pulse();
  }

  /// For a file that takes long by itself.
  void pulse() {
    int64_t due = due_;
    if (report_ && now_ms() >= due && due_.compare_exchange_strong(due, now_ms() + 2000)) report_(text());
  }

  /// For work that may have to wait for others. It runs on another thread.
  void during(const std::function<void()>& work) {
    auto done = std::async(std::launch::async, work);
    while (done.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) pulse();
    done.get();
  }

  std::string text() const {
    return activity_ + (files_ == 0 ? ": waiting" : ": " + std::to_string(files_) + " files so far");
  }

 private:
  std::string activity_;
  Report report_;
  std::atomic<size_t> files_ = 0;
  std::atomic<int64_t> due_ = now_ms() + 1000;
};

}  // namespace cordon
