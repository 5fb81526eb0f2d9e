#pragma once

#include "session/directory.hpp"

namespace cordon {

/// A session that only this process uses, to learn what a sandbox would be like. It ends with this object.
class ScratchSession : public SessionDir {
 public:
  ScratchSession(const std::string& state, const std::string& id, SessionState record);
  ~ScratchSession();
  ScratchSession(const ScratchSession&) = delete;
  ScratchSession& operator=(const ScratchSession&) = delete;
};

}  // namespace cordon
