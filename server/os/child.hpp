#pragma once

#include <memory>

#include "os/process.hpp"

namespace cordon {

/// A program that runs beside this one, started through Boost.Process. It is killed with this object.
class Child {
 public:
  /// It inherits no other descriptor. What is not given leads to /dev/null.
  struct Streams {
    int output = -1;   ///< This becomes stdout and stderr.
    int channel = -1;  ///< This becomes descriptor 3.
  };

  /// `image` is the file to run, if that is not the one which the first argument names.
  Child(const Command& command, Streams streams, const std::string& image = "");
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  bool running();
  void signal(int number);
  /// As a shell reports it, once running() is false.
  int status() const;

 private:
  struct Process;
  std::unique_ptr<Process> process_;
};

}  // namespace cordon
