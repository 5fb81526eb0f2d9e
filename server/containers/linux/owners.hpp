#pragma once

#include "protocol/engine.hpp"

namespace cordon {

/// For the keeper. A file that goes to the user carries its earlier owner in an attribute, so that a database finds its
/// files again as it left them. It changes the current directory, and does nothing that the engine could not do.
/// True if it has seen all that the engine can reach there, and no file had another id.
bool tend_owners(const Fd& piece, TendOwners::Job job, const EngineSetup& setup);

}  // namespace cordon
