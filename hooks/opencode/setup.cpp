#include "hooks/agents.hpp"
#include "hooks/rewriting/file_setup.hpp"

namespace cordon::opencode {
namespace {

class OpenCodeSetup : public FileSetup {
 public:
  using FileSetup::FileSetup;

 protected:
  Strings trial_arguments() const override { return {"debug", "config"}; }

  Variables own_files() const override { return {{"plugins/cordon.js", plugin_text()}}; }
};

}  // namespace

const AgentSetup& setup() {
  static const OpenCodeSetup kSetup(dynamic_cast<const RewritingAgent&>(agent()));
  return kSetup;
}

}  // namespace cordon::opencode
