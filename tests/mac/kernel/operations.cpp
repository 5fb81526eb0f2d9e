#include "mac/kernel/operations.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "mac/requests.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon::test {
namespace {

using Operations = std::vector<Operation>;
using Place = StoppedThread::Place;

/// No profile has a rule for it.
const Operation kNotOnAMac{"file-write-data", "(not on a Mac)"};

class Translation {
 public:
  Translation(const StoppedThread& thread, const CallShape& shape) : thread_(thread), shape_(shape) {}

  Operations operations() const {
    switch (shape_.kind) {
      case CallKind::Open:
        return of_open();
      case CallKind::Access:
        return of_access();
      case CallKind::Exec:
        return of_exec();
      case CallKind::Create:
        return creating(place(false));
      case CallKind::Remove:
        return on_existing("file-write-unlink", place(false));
      case CallKind::Rename:
        return of_rename();
      case CallKind::Link:
        return of_link();
      case CallKind::Change:
        return on_existing(shape_.operation, place(follows()));
      case CallKind::Socket:
        return of_socket();
      case CallKind::Bind:
        return of_address("network-bind", thread_.argument(1), thread_.argument(2));
      case CallKind::Listen:
        return of_listen();
      case CallKind::Connect:
        return of_address("network-outbound", thread_.argument(shape_.directory),
                          thread_.argument(shape_.directory + 1));
      case CallKind::Send:
        return of_send();
      case CallKind::Signal:
      case CallKind::OnProcess:
        return on_process(shape_.kind == CallKind::Signal ? "signal" : shape_.operation,
                          thread_.number(shape_.directory));
      case CallKind::Plain:
        break;
    }
    return {{shape_.operation}};
  }

 private:
  int flags() const { return shape_.flags < 0 ? 0 : thread_.number(shape_.flags); }
  bool follows() const { return !shape_.keeps_link && (flags() & AT_SYMLINK_NOFOLLOW) == 0; }

  Place place(bool follows_last, int shift = 0) const {
    return thread_.locate(shape_.directory < 0 ? AT_FDCWD : thread_.number(shape_.directory + shift),
                          shape_.path < 0 ? "" : thread_.text_at(thread_.argument(shape_.path + shift)), follows_last);
  }

  Place second_place() const { return place(false, shape_.path + 1); }

  /// Linux has as files some things that a Mac has under other names, or as other operations.
  Operations on_file(const std::string& operation, const Place& file) const {
    const bool reads = operation == "file-read-data";
    const Strings names = components(file.path);
    if (file.path == "/proc") return {{"process-info-listpids", "others"}};
    if (within(file.path, "/proc") && parse_number(names[1]))
      return on_process(reads ? "process-info-pidinfo" : "process-info-setcontrol",
                        static_cast<pid_t>(*parse_number(names[1])));
    if (within(file.path, "/proc")) return reads ? Operations{} : Operations{kNotOnAMac};
    if (parent_of(file.path) == "/dev/shm") {
      if (names[2].starts_with("sem.")) return {{"ipc-posix-sem-open", "/" + names[2].substr(4)}};
      return {{reads ? "ipc-posix-shm-read-data" : "ipc-posix-shm-write-data", "/" + names[2]}};
    }
    Operation asked{operation, terminal_on_a_mac(file.path)};
    if (S_ISDIR(file.mode)) asked.facts.insert("DIRECTORY");
    if (asked.subject != file.path && thread_.holds_terminal(names.back())) asked.facts.insert("com.apple.sandbox.pty");
    return {asked};
  }

  Operations on_existing(const std::string& operation, const Place& file) const {
    return file.mode == 0 ? Operations{} : on_file(operation, file);
  }

  Operations creating(const Place& file) const {
    return file.mode != 0 || file.path.empty() ? Operations{} : on_file("file-write-create", file);
  }

  static Operations both(Operations first, const Operations& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  Operations using_file(const Place& file, bool reads, bool writes) const {
    return both(reads ? on_existing("file-read-data", file) : Operations{},
                writes ? on_existing("file-write-data", file) : Operations{});
  }

  Operations of_open() const {
    int how = shape_.flags < 0 ? O_CREAT | O_WRONLY | O_TRUNC : flags();
    if (*shape_.operation != '\0') how = thread_.value_at<int>(thread_.argument(shape_.flags));
    const bool exclusive = (how & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    if ((how & O_PATH) != 0) return {};
    const Place file = place((how & O_NOFOLLOW) == 0 && !exclusive);
    const bool writes = (how & O_ACCMODE) != O_RDONLY || (how & O_TRUNC) != 0;
    if (file.descriptor >= 0) {
      // On a Mac this copies the descriptor, and so cannot give more than that has.
      const int held = std::stoi(thread_.descriptor_field(file.descriptor, "flags"), nullptr, 8);
      if ((held & O_PATH) == 0 && ((held & O_ACCMODE) == O_RDWR || (held & O_ACCMODE) == (how & O_ACCMODE)))
        return {{writes ? "file-write-data" : "file-read-data", fmt::format("/dev/fd/{}", file.descriptor)}};
    }
    if ((how & O_TMPFILE) == O_TMPFILE) return creating({join_path(file.path, "nameless")});
    if (exclusive || (file.mode == 0 && (how & O_CREAT) != 0)) return creating(file);
    if (file.path == "/dev/ptmx") return both({{"pseudo-tty"}}, using_file(file, true, writes));
    return using_file(file, (how & O_ACCMODE) != O_WRONLY, writes);
  }

  Operations of_access() const {
    const int wanted = thread_.number(shape_.path + 1);
    if ((wanted & (R_OK | W_OK)) == 0) return {};
    return using_file(place(follows()), (wanted & R_OK) != 0, (wanted & W_OK) != 0);
  }

  Operations of_exec() const {
    const Place program = place(follows());
    if ((program.mode & (S_ISUID | S_ISGID)) != 0) return {kNotOnAMac};
    return both(on_existing("process-exec*", program), on_existing("file-read-data", program));
  }

  Operations of_rename() const {
    const Place from = place(false);
    const Place to = second_place();
    if (from.mode == 0 || to.path.empty()) return {};
    return both(both(on_file("file-write-unlink", from), on_existing("file-write-unlink", to)),
                on_file("file-write-create", to));
  }

  Operations of_link() const {
    const Place from = place((flags() & AT_SYMLINK_FOLLOW) != 0);
    return both(on_existing("file-link", from), from.mode == 0 ? Operations{} : creating(second_place()));
  }

  Operations on_process(const std::string& operation, pid_t target) const {
    const std::string relation = relation_to(thread_, target);
    return relation.empty() ? Operations{} : Operations{{operation, relation}};
  }

  Operations of_socket() const {
    switch (thread_.number(0)) {
      case AF_INET:
      case AF_INET6:
        return {};
      case AF_UNIX:
        return {{"system-socket", "AF_UNIX"}};
      case AF_NETLINK:
        return {{"sysctl-read", "net.routetable.0.0.3.0"}};
      default:
        return {{"system-socket", "another family"}};
    }
  }

  Operations of_listen() const {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    getsockname(thread_.borrow(thread_.number(0)).get(), reinterpret_cast<sockaddr*>(&address), &size);
    return address.ss_family == AF_UNIX ? Operations{} : of_inet("network-inbound", address);
  }

  Operations of_send() const {
    const auto header = thread_.value_at<msghdr>(thread_.argument(1));
    return of_address("network-outbound", reinterpret_cast<uint64_t>(header.msg_name), header.msg_namelen);
  }

  Operations of_address(const std::string& operation, uint64_t at, uint64_t size) const {
    sockaddr_storage address{};
    if (at == 0) return {};
    thread_.bytes_at(at, std::min<size_t>(static_cast<socklen_t>(size), sizeof address - 1))
        .copy(reinterpret_cast<char*>(&address), sizeof address);
    if (address.ss_family != AF_UNIX) return of_inet(operation, address);
    const std::string name = reinterpret_cast<const sockaddr_un&>(address).sun_path;
    if (name.empty()) return {kNotOnAMac};
    const Place socket = thread_.locate(AT_FDCWD, name, true);
    if (operation == "network-bind") return both(creating(socket), {{operation, socket.path}});
    // Asking the kernel is no connection on a Mac.
    static const std::string kKernel = resolve(kStandInDirectory).path + kKernelSocket;
    return socket.mode == 0 || socket.path == kKernel ? Operations{} : Operations{{operation, socket.path}};
  }

  Operations of_inet(const std::string& operation, const sockaddr_storage& address) const {
    if (address.ss_family != AF_INET && address.ss_family != AF_INET6) return {};
    const auto& four = reinterpret_cast<const sockaddr_in&>(address);
    const auto& six = reinterpret_cast<const sockaddr_in6&>(address);
    // As on a Mac, ::ffff:127.0.0.1 is not "localhost".
    const bool local = address.ss_family == AF_INET ? ntohl(four.sin_addr.s_addr) == INADDR_LOOPBACK
                                                    : IN6_IS_ADDR_LOOPBACK(&six.sin6_addr);
    int type = SOCK_STREAM;
    socklen_t size = sizeof type;
    getsockopt(thread_.borrow(thread_.number(0)).get(), SOL_SOCKET, SO_TYPE, &type, &size);
    return {{operation,
             fmt::format("{}:{}", local ? "localhost" : "*", ntohs(four.sin_port)),
             {type == SOCK_STREAM ? "tcp" : "udp", address.ss_family == AF_INET ? "ip4" : "ip6"}}};
  }

  const StoppedThread& thread_;
  const CallShape& shape_;
};

}  // namespace

std::vector<Operation> operations_of(const StoppedThread& thread, const CallShape& shape) {
  return Translation(thread, shape).operations();
}

std::string relation_to(const StoppedThread& thread, pid_t target) {
  const pid_t own = thread.process();
  const pid_t other = target == 0 ? own : process_of(target);
  if (other == 0) return "";
  if (other == own) return "self";
  return sandbox_of(other) == sandbox_of(own) ? "same-sandbox" : "others";
}

std::string terminal_on_a_mac(const std::string& path) {
  const auto index = path.starts_with("/dev/pts/") ? parse_number(name_of(path)) : std::nullopt;
  return index ? fmt::format("/dev/ttys{:03}", *index) : path;
}

}  // namespace cordon::test
