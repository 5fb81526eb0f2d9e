#pragma once

#include "hooks/others/dialect.hpp"
#include "session/hosts.hpp"

namespace cordon::others {

/// One event of a host, in Cordon's terms.
class Visit {
 public:
  /// `project` is empty unless the event's directory is the human's choice. `started_by` is the hook's parent.
  Visit(const Host& host, std::string conversation, std::string project, int started_by);

  Described describe(const Json& event);
  /// Returns the briefing for the model.
  std::string start();
  /// Throws the refusal. Returns the input that the tool is to get.
  Json before(Described described);
  /// Returns why the result must be withheld, if it must.
  std::string after(const Json& event, const std::string& output);
  /// Runs the verb if `line` starts with one of Cordon's commands.
  std::optional<std::string> run_command(std::string_view line);

  /// Each includes the notices that were waiting.
  std::string for_user();
  std::string for_model();

 private:
  const SessionDir& session();
  std::string wrap(const std::string& command);
  std::string unwrap(const std::string& command);

  const Host& host_;
  std::string conversation_;
  std::string project_;
  int started_by_;
  Locations places_ = Locations::from_environment();
  std::optional<SessionDir> session_;
  std::string for_both_;
  std::string for_user_;
};

/// `cordon-hook shell`: the wrapper itself.
int run_wrapped(const std::string& host, const SessionDir& session, const std::string& command);

}  // namespace cordon::others
