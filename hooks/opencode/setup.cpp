#include "hooks/agents.hpp"
#include "hooks/rewriting/file_setup.hpp"

namespace cordon::opencode {
namespace {

class OpenCodeSetup : public FileSetup {
 public:
  using FileSetup::FileSetup;

 protected:
  Strings trial_arguments() const override { return {"debug", "config"}; }
  /// It waits a minute for a lock that an earlier run has left behind.
  int trial_seconds() const override { return 90; }

  Variables own_files() const override { return {{"plugins/cordon.js", plugin_text()}}; }
};

}  // namespace

const AgentSetup& setup() {
  static const OpenCodeSetup kSetup(dynamic_cast<const RewritingAgent&>(agent()));
  return kSetup;
}

}  // namespace cordon::opencode
