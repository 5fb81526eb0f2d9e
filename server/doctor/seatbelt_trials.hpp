#pragma once

// A trial for each thing that the Seatbelt backend assumes, and that only a Mac can confirm.

#include "doctor/trial_ground.hpp"

namespace cordon {

std::vector<Trial> seatbelt_trials(const TrialGround& ground);
/// Those that are more than one action in the sandbox.
std::vector<Diagnosis> seatbelt_diagnoses(const TrialGround& ground, bool quick);

}  // namespace cordon
