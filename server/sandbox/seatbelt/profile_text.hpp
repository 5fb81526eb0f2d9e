#pragma once

#include <map>

#include "protocol/launch_plan.hpp"

namespace cordon {

/// Writes a Seatbelt profile. Whatever comes from a policy goes in as a parameter, where it cannot change the meaning.
class ProfileText {
 public:
  enum class Names { Literal, Patterns };

  /// Text of Cordon's own.
  void append(std::string_view text);
  /// A file from profiles/seatbelt.
  void include(const std::string& name);
  /// A rule joins the one before it if only their filters differ.
  void allow(const std::string& operations, const std::string& filters) { add_rule("allow " + operations, filters); }
  void deny(const std::string& operations, const std::string& filters) { add_rule("deny " + operations, filters); }

  std::string filter(const char* kind, const std::string& value);
  /// Matches what is at or below any of the tails, each of which comes from tail_regex(), under `base`.
  std::string below(const std::string& base, const Strings& tails);
  /// It takes letters in either case.
  static std::string tail_regex(const Strings& tail, Names names);

  SeatbeltPlan finish();

 private:
  void add_rule(const std::string& head, const std::string& filters);
  void end_rule();

  SeatbeltPlan plan_;
  std::map<std::string, std::string> names_;
  std::string open_rule_;
};

/// With the parameters written in as strings, for reading and for `sandbox-exec -f`.
std::string standalone_text(const SeatbeltPlan& plan);

}  // namespace cordon
