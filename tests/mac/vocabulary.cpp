#include "mac/vocabulary.hpp"

#include "os/text.hpp"

namespace cordon::test {
namespace {

std::set<std::string> names_in(std::string text) {
  replace_all(text, "\n", " ");
  const Strings names = split(text, ' ');
  return {names.begin(), names.end()};
}

}  // namespace

// These are the names in the libsandbox of macOS 14.4.1, as the SANDBOX_LORE project has extracted them.
const std::set<std::string>& known_operations() {
  static const auto kNames = names_in(R"(
    default appleevent-send authorization-right-obtain boot-arg-set device* device-camera device-microphone
    darwin-notification-post distributed-notification-post dynamic-code-generation file* file-chroot file-clone
    file-ioctl file-issue-extension file-link file-lock file-map-executable file-mknod file-mount file-mount-update
    file-read* file-read-data file-read-metadata file-read-xattr file-revoke file-search file-test-existence
    file-unmount file-write* file-write-acl file-write-create file-write-data file-write-finderinfo file-write-flags
    file-write-mode file-write-owner file-write-setugid file-write-times file-write-unlink file-write-xattr fs-quota*
    fs-quota-get fs-quota-on fs-quota-off fs-quota-set* fs-quota-set-limits fs-quota-set-usage fs-quota-stat
    fs-quota-sync fs-rename fs-snapshot* fs-snapshot-create fs-snapshot-delete fs-snapshot-mount fs-snapshot-revert
    generic-issue-extension qtn-user hid-control iokit* iokit-get-properties iokit-issue-extension iokit-open*
    iokit-open-user-client iokit-open-service iokit-set-properties ipc* ipc-posix* ipc-posix-issue-extension
    ipc-posix-sem* ipc-posix-sem-create ipc-posix-sem-open ipc-posix-sem-post ipc-posix-sem-unlink ipc-posix-sem-wait
    ipc-posix-shm* ipc-posix-shm-read-data ipc-posix-shm-write* ipc-posix-shm-write-create ipc-posix-shm-write-data
    ipc-posix-shm-write-unlink ipc-sysv* ipc-sysv-msg ipc-sysv-sem ipc-sysv-shm job-creation lsopen mach*
    mach-bootstrap mach-cross-domain-lookup mach-derive-port mach-host* mach-host-exception-port-set
    mach-host-special-port-set mach-issue-extension mach-kernel-endpoint mach-lookup mach-priv* mach-priv-host-port
    mach-priv-task-port mach-register mach-task* mach-task-inspect mach-task-name mach-task-read
    mach-task-special-port* mach-task-special-port-get mach-task-special-port-set necp-client-open network*
    network-inbound network-bind network-outbound nvram* nvram-delete nvram-get nvram-set opendirectory-user-modify
    process* process-codesigning process-exec* process-exec-interpreter process-fork process-info*
    process-info-codesignature process-info-dirtycontrol process-info-ledger process-info-listpids process-info-rusage
    process-info-pidinfo process-info-pidfdinfo process-info-pidfileportinfo process-info-setcontrol
    process-legacy-codesigning* process-legacy-codesigning-blob-get process-legacy-codesigning-cdhash-get
    process-legacy-codesigning-entitlements-blob-get process-legacy-codesigning-entitlements-der-blob-get
    process-legacy-codesigning-identity-get process-legacy-codesigning-status* process-legacy-codesigning-status-get
    process-legacy-codesigning-status-set process-legacy-codesigning-teamid-get
    process-legacy-codesigning-text-offset-get pseudo-tty signal socket-ioctl socket-option* socket-option-get
    socket-option-set syscall* syscall-unix syscall-mach syscall-mig sysctl* sysctl-read sysctl-write system*
    system-acct system-audit system-automount system-debug system-fcntl system-fsctl system-info system-kas-info
    system-kext* system-kext-load system-kext-unload system-kext-query system-mac* system-mac-label system-mac-syscall
    system-memorystatus-control system-necp-client-action system-nfssvc system-package-check system-privilege
    system-reboot system-sched system-set-time system-socket system-suspend-resume system-swap user-preference*
    user-preference-read managed-preference-read user-preference-write storage-class-map process-exec-update-label
    default-message-filter iokit-async-external-method iokit-external-method iokit-external-trap mach-message-send
    xpc-message-send)");
  return kNames;
}

// From the same library. The last two lines are other spellings, which the compiler defines.
const std::set<std::string>& known_filters() {
  static const auto kNames = names_in(R"(
    path mount-relative-path xattr file-mode ipc-posix-name global-name local-name local remote control-name
    socket-domain socket-type socket-protocol target fsctl-command ioctl-command iokit-registry-entry-class
    iokit-property iokit-connection device-major device-minor device-conforms-to extension extension-class
    appleevent-destination system-attribute right-name preference-domain vnode-type kext-bundle-id info-type
    notification-name notification-payload semaphore-owner sysctl-name process-path rootless-boot-device-filter
    rootless-disk-filter privilege-id process-attribute uid nvram-variable csr host-special-port filesystem-name
    boot-arg xpc-service-name signing-identifier signal-number target-signing-identifier reboot-flags
    datavault-disk-filter extension-path-ancestor file-attribute storage-class storage-class-extension
    iokit-usb-interface-class iokit-usb-interface-subclass ancestor-signing-identifier
    require-ancestor-with-entitlement persona-type syscall-number require-target-with-entitlement
    iokit-registry-entry-attribute user-intent-extension snapshot-name mach-derived-port-role message-number
    message-name iokit-method-number iokit-trap-number machtrap-number kernel-mig-routine iokit-user-client-type
    fcntl-command socket-option-level socket-option-name mac-policy-name mac-syscall-number necp-client-action
    memorystatus-control-command state-flag require-responsible-binary-with-entitlement task-special-port
    fileprovider-syncroot-path mount-root-path codesigning-operation kas-info-selector
    literal subpath prefix regex iokit-user-client-class require-all require-any require-not sysctl-name-prefix
    sysctl-name-regex global-name-prefix global-name-regex xpc-service-name-prefix xpc-service-name-regex
    ipc-posix-name-prefix ipc-posix-name-regex)");
  return kNames;
}

// The Yession project counted 55 on macOS 26.5.2, and named them by family. Here the families are spelled out.
const std::set<std::string>& open_operations() {
  static const auto kNames = names_in(R"(
    consume-extension darwin-notification-post dynamic-code-generation file-clone file-graft file-link file-lock
    file-map-executable file-test-existence file-ungraft fs-quota-get fs-quota-off fs-quota-on fs-quota-set-limits
    fs-quota-set-usage fs-quota-stat fs-quota-sync fs-snapshot-mount iokit-get-properties iokit-open-service
    mach-bootstrap mach-cross-domain-lookup mach-derive-port mach-task-exception-port-set mach-task-special-port-get
    mach-task-special-port-set necp-client-open nvram-delete nvram-get nvram-set process-codesigning
    process-info-codesignature process-info-dirtycontrol process-info-ledger process-info-listpids
    process-info-pidfdinfo process-info-pidfileportinfo process-info-pidinfo process-info-rusage
    process-info-sandbox-container process-info-setcontrol process-iopolicy-get process-iopolicy-set sandbox-check
    socket-ioctl socket-option-get socket-option-set syscall-mach syscall-mig syscall-unix system-fcntl
    system-mac-syscall system-memorystatus-control system-necp-client-action system-privilege)");
  return kNames;
}

std::string current_name(const std::string& operation) {
  if (operation == "iokit-open") return "iokit-open-user-client";
  return is_one_of(operation, {"ipc-posix-sem", "ipc-posix-shm", "process-exec"}) ? operation + "*" : operation;
}

}  // namespace cordon::test
