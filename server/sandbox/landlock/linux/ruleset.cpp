#include "sandbox/landlock/linux/ruleset.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "os/error.hpp"
#include "os/platform.hpp"
#include "sandbox/system.hpp"

namespace cordon {
namespace {

// The kernel's values, spelled out because distributions' headers lag behind their kernels.
constexpr uint64_t kExecute = 1 << 0;
constexpr uint64_t kWriteFile = 1 << 1;
constexpr uint64_t kReadFile = 1 << 2;
constexpr uint64_t kReadDirectory = 1 << 3;
constexpr uint64_t kRemoveAndMake = 0x1ff << 4;
constexpr uint64_t kMakeDevice = 1 << 6 | 1 << 11;
constexpr uint64_t kRefer = 1 << 13;
constexpr uint64_t kTruncate = 1 << 14;
constexpr uint64_t kConnectUnix = 1 << 16;
constexpr uint64_t kScopeSockets = 1 << 0;
constexpr uint64_t kScopeSignals = 1 << 1;
constexpr int kAskVersion = 1;
constexpr int kPathBeneath = 1;
constexpr int kPort = 2;
constexpr uint64_t kBindTcp = 1 << 0;
constexpr uint64_t kConnectTcp = 1 << 1;

constexpr uint64_t kReading = kExecute | kReadFile | kReadDirectory;
constexpr uint64_t kForFiles = kExecute | kWriteFile | kReadFile | kTruncate | kConnectUnix;

struct RulesetAttributes {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};

struct __attribute__((packed)) PathBeneath {
  uint64_t allowed;
  int32_t parent;
};

uint64_t rights_for(Reach reach) {
  switch (reach) {
    case Reach::List:
      return kReadDirectory;
    case Reach::Read:
      return kReading;
    case Reach::Connect:
      return kConnectUnix;
    case Reach::Write:
      break;
  }
  return ~kMakeDevice;
}

class Ruleset {
 public:
  explicit Ruleset(const LandlockRules& rules) : handled_(kWriteFile | kRemoveAndMake | (rules.alone ? kReading : 0)) {
    if (rules.abi >= kAbiRefer) handled_ |= kRefer;
    if (rules.abi >= kAbiTruncate) handled_ |= kTruncate;
    if (rules.abi >= kAbiUnixSockets) handled_ |= kConnectUnix;
    const RulesetAttributes attributes{
        handled_, rules.alone && rules.abi >= kAbiTcp ? kBindTcp | kConnectTcp : 0,
        rules.alone && rules.abi >= kAbiScopes ? kScopeSockets | (rules.any_signal ? 0 : kScopeSignals) : 0};
    fd_ = Fd(check(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
                   "cannot create a Landlock ruleset"));
  }

  /// False, with errno set, if the kernel refuses.
  bool allow(int file, uint64_t rights) const {
    struct stat info {};
    if (fstat(file, &info) != 0) return false;
    const PathBeneath rule{rights & handled_ & (S_ISDIR(info.st_mode) ? ~uint64_t{0} : kForFiles), file};
    return rule.allowed == 0 || syscall(SYS_landlock_add_rule, fd_.get(), kPathBeneath, &rule, 0) == 0;
  }

  void allow_port(uint16_t port) const {
    const std::array<uint64_t, 2> rule{kConnectTcp, port};
    check(syscall(SYS_landlock_add_rule, fd_.get(), kPort, rule.data(), 0),
          "cannot add a Landlock rule for the gateway");
  }

  void enforce() const { check(syscall(SYS_landlock_restrict_self, fd_.get(), 0), "cannot apply Landlock"); }

 private:
  uint64_t handled_;
  Fd fd_;
};

}  // namespace

int landlock_abi() {
  return static_cast<int>(std::max(syscall(SYS_landlock_create_ruleset, nullptr, 0, kAskVersion), 0L));
}

void apply_landlock(const LandlockRules& rules) {
  if (rules.abi == 0) return;
  const Ruleset ruleset(rules);
  for (const auto& [path, reach] : rules.paths) {
    // What cannot be opened gets no rights.
    const Fd file = open_without_links(path, O_PATH);
    if (file && !ruleset.allow(file.get(), rights_for(reach)))
      fail_errno("cannot add a Landlock rule for {}", escape_controls(path));
  }
  // `> /dev/stdout` opens the file anew, wherever it is. Pipes and sockets take no rule and need none.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    const int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
    ruleset.allow(fd, (mode == O_WRONLY ? 0 : kReadFile) | (mode == O_RDONLY ? 0 : kWriteFile | kTruncate));
  }
  if (rules.tcp_port != 0) ruleset.allow_port(rules.tcp_port);
  ruleset.enforce();
}

}  // namespace cordon
