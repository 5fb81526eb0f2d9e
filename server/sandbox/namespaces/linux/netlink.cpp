#include "sandbox/namespaces/linux/netlink.hpp"

#include "os/error.hpp"

namespace cordon {

void ask_kernel(const Fd& socket, const void* requests, size_t size, const char* what,
                const std::function<void(const nlmsghdr*)>& take) {
  check(send(socket.get(), requests, size, 0), "the kernel does not {}", what);
  const auto forward = [](const nlmsghdr* message, void* data) {
    (*static_cast<decltype(&take)>(data))(message);
    return MNL_CB_OK;
  };
  NetlinkBuffer answers;
  for (int state = MNL_CB_OK; state == MNL_CB_OK;) {
    // The kernel has answered by the time that send returns.
    const ssize_t count =
        check(recv(socket.get(), answers.data(), answers.size(), MSG_DONTWAIT), "the kernel does not {}", what);
    state = check(mnl_cb_run(answers.data(), static_cast<size_t>(count), 0, 0, take ? +forward : nullptr,
                             const_cast<std::function<void(const nlmsghdr*)>*>(&take)),
                  "the kernel does not {}", what);
  }
}

}  // namespace cordon
