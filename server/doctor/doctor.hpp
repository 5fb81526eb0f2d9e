#pragma once

#include <string>

#include "verbs/verbs.hpp"

namespace cordon {

enum class Health {
  Holds,
  Fails,
  NotEnforced,  ///< The backend declares this limit.
  Untested,     ///< The action does not work here even without a sandbox.
  Limited,      ///< Ordinary work is refused. That is a nuisance, and no danger.
};

struct Diagnosis {
  std::string what;
  Health health;
  std::string detail = {};
};

struct DoctorOptions {
  bool quick = false;   ///< It tries only the sandbox, and shows only what fails.
  std::string state;    ///< The scratch directory goes here.
  std::string backend;  ///< If it is empty, the one that a new session would get is tried.
};

Reply run_doctor(const DoctorOptions& options);

}  // namespace cordon
