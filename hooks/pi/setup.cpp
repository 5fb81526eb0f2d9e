#include "hooks/agents.hpp"
#include "hooks/rewriting/file_setup.hpp"

namespace cordon::pi {
namespace {

class PiSetup : public FileSetup {
 public:
  using FileSetup::FileSetup;

 protected:
  Strings trial_arguments() const override { return {"--no-session", "--offline", "--print", "/cordon:status"}; }

  Variables own_files() const override { return {{"extensions/cordon.js", plugin_text()}}; }
};

}  // namespace

const AgentSetup& setup() {
  static const PiSetup kSetup(dynamic_cast<const RewritingAgent&>(agent()));
  return kSetup;
}

}  // namespace cordon::pi
