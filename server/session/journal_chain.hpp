#pragma once

// Each entry of a journal ends in `,"seq":N,"chain":"HEX"}`. HEX is the SHA-256 of the previous entry's HEX followed by
// the line up to `,"chain"`. The first entry's predecessor is the SHA-256 of the session's id followed by whatever the
// file held before, so that the entries of a release without the chain are covered from then on.

#include <string>

#include "session/directory.hpp"

namespace cordon {

/// `entry` is a JSON object on one line.
void append_chained(const SessionDir& session, std::string entry);

struct ChainReport {
  uint64_t entries = 0;  ///< Those that were found sound.
  uint64_t older = 0;    ///< Those from before the chain.
  std::string hash;      ///< That of the last sound entry.
  std::string problem;   ///< The first that was found. It is empty if there is none.
};

ChainReport verify_chain(const SessionDir& session);

}  // namespace cordon
