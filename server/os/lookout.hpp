#pragma once

#include <memory>

#include "os/text.hpp"

namespace cordon {

/// Spares a second look at files. It is only a shortcut: where the system cannot vouch for a path, as on macOS or on a
/// network file system, it is never quiet, and its user looks every time.
class Lookout {
 public:
  enum class Aspect {
    Names,     ///< Which file a path leads to, with the mode and owner of each name on the way.
    Contents,  ///< Also what that file holds, or which entries that directory has.
  };

  explicit Lookout(Aspect aspect);
  ~Lookout();
  Lookout(const Lookout&) = delete;
  Lookout& operator=(const Lookout&) = delete;

  /// These absolute paths replace the earlier ones, and need not exist. The caller looks at them afterwards.
  /// Nothing above the directory `steady` is watched for what lies in it: the caller notices if that is replaced.
  void watch(const Strings& paths, const std::string& steady = "");
  /// It is not quiet again until the next watch().
  void forget();
  /// Whether it is certain that nothing has happened to the paths since watch(), and that no mount has changed.
  bool is_quiet();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cordon
