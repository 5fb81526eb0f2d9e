#pragma once

// A call's writes stop in the kernel until its listener has looked at them. The listener notes who makes which name,
// names the writes that are refused, and passes those to protected paths on to the session's own version. It is no
// boundary: the mounts refuse whatever it lets go on.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "listener/ledger.hpp"
#include "os/file.hpp"
#include "policy/policy.hpp"
#include "protocol/launch_plan.hpp"
#include "sandbox/capabilities.hpp"
#include "sandbox/write_call.hpp"

namespace cordon {

/// What has become of a write.
struct WriteResult {
  enum class By {
    Kernel,      ///< Nothing was done, and the system call is to go on.
    Supervisor,  ///< It was carried out, or has failed as it would outside.
    Nobody,      ///< It is refused.
  };
  By by = By::Kernel;
  int error = 0;
  SharedFd file = {};    ///< What was opened.
  std::string why = {};  ///< The cause of a refusal, unless that is a rule of the policy.
};

struct RefusedWrite {
  /// What git had changed in the work tree before it was refused.
  enum class Git { NotInvolved, PutBack, PartlyPutBack };
  std::string path;
  WriteKind kind = WriteKind::Open;
  bool changes_directory = false;
  std::string why = {};
  Git git = Git::NotInvolved;
  std::string checkout = {};
  bool temporary = false;  ///< The file was opened as programs open a lock, or a draft with a name that they make up.
};

/// For each place of which a call sees the session's own version, that version's type.
using OwnTypes = std::map<std::string, FileType>;

/// The supervisor's thread sets them, and the listener's reads them.
class OwnTypesNow {
 public:
  std::shared_ptr<const OwnTypes> get() const {
    const std::lock_guard lock(*mutex_);
    return types_;
  }
  void set(OwnTypes latest) {
    const std::lock_guard lock(*mutex_);
    types_ = std::make_shared<const OwnTypes>(std::move(latest));
  }

 private:
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  std::shared_ptr<const OwnTypes> types_ = std::make_shared<const OwnTypes>();
};

/// What a call's listener shares with the supervisor. The functions are called on the listener's thread.
struct Listening {
  using Serve = std::function<WriteResult(const WriteCall&, const SharedFd& source_directory)>;
  using Report = std::function<void(const RefusedWrite&)>;

  PolicyPtr policy;
  Capabilities can;
  Pins pins;
  std::shared_ptr<Ledger> ledger;
  /// For a write to a place or a pin. A rename from elsewhere comes with the open directory of the old name.
  Serve serve;
  Report report;
  /// It hears of each write to a real file, before that goes on.
  std::function<void(const Touch&)> touch;
  OwnTypesNow own = {};
};

// linux/ and macos/ each implement these.

/// Serves a call on a thread of its own, until the call's last process has ended.
void start_listener(const SharedFd& notifications, const std::shared_ptr<const Listening>& listening);
bool has_left_system_call(const WritingThread& thread);
/// The names that the kernel gives to core dumps, which no system call announces. Empty if it writes none itself.
std::string core_file_pattern();

}  // namespace cordon
