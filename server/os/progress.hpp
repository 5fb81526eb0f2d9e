#pragma once

#include <functional>
#include <string>

#include "os/process.hpp"

namespace cordon {

/// Counts the files of an operation, and reports every two seconds once it has lasted one.
class Progress {
 public:
  using Report = std::function<void(const std::string&)>;
  Progress(std::string activity, Report report) : activity_(std::move(activity)), report_(std::move(report)) {}

  void count() {
    ++files_;
    pulse();
  }

  /// For a file that takes long by itself.
  void pulse() {
    if (!report_ || now_ms() < due_) return;
    due_ = now_ms() + 2000;
    report_(activity_ + ": " + std::to_string(files_) + " files so far");
  }

 private:
  std::string activity_;
  Report report_;
  size_t files_ = 0;
  int64_t due_ = now_ms() + 1000;
};

}  // namespace cordon
