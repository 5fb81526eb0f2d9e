#pragma once

#include <string>

#include "verbs/verbs.hpp"

namespace cordon {

enum class Health {
  Holds,
  Fails,
  NotEnforced,  ///< a limit that the backend declares
  Untested,     ///< the action does not work here even without a sandbox
};

struct Diagnosis {
  std::string what;
  Health health;
  std::string detail = {};
};

inline Diagnosis holds_if(const std::string& what, bool good, const std::string& fix) {
  return {what, good ? Health::Holds : Health::Fails, good ? "" : fix};
}

struct DoctorOptions {
  bool quick = false;   ///< only the sandbox, and only what fails
  std::string state;    ///< the scratch directory goes here
  std::string backend;  ///< empty for the one that a new session would get
};

Reply run_doctor(const DoctorOptions& options);

}  // namespace cordon
