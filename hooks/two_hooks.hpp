#pragma once

// An agent that has Cordon both in its system-wide settings and in a plugin runs two hooks for each event, and heeds
// both. The first to arrive handles the event, and the other says nothing. Neither gives way merely because the other
// is installed, so an event is never left to a hook that does not run.

#include "hooks/agent.hpp"

namespace cordon {

enum class Attachment { User, Managed };

enum class Share {
  All,
  Nothing,
  /// It refuses what the policy refuses, and leaves the rest to the plugin, which has been heard since the last prompt.
  Refusals,
};

/// What this hook has to do about the event.
Share share_of_event(const Agent& agent, const Json& event, int started_by, Attachment attachment);

}  // namespace cordon
