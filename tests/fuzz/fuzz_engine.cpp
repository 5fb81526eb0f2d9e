// libFuzzer's entry for what passes between a container client, podman and crun, and for the namespace init's messages.

#include "containers/linux/front.cpp"
#include "containers/linux/runtime.cpp"
#include "fuzz/entry.hpp"
#include "os/linux/mount_table.cpp"
#include "sandbox/namespaces/linux/init.cpp"

namespace cordon {
namespace {

/// Gives every connection the same answer, until `finished` can be read.
void play_podman(const Fd& listener, const Fd& finished, const std::string& answer) {
  std::vector<std::thread> connections;
  std::array<pollfd, 2> ready{{{listener.get(), POLLIN, 0}, {finished.get(), POLLIN, 0}}};
  while (retry([&] { return poll(ready.data(), ready.size(), -1); }) > 0 && ready[0].revents != 0) {
    connections.emplace_back([&answer, connection = Fd(accept(listener.get(), nullptr, nullptr))] {
      read_some(connection);
      write_all(connection.get(), answer);
    });
  }
  for (std::thread& each : connections) each.join();
}

/// The data is both the client's request and podman's answer.
void try_front(const std::string& data) {
  static const std::string kSocket = join_path(current_directory(), "podman");
  static const Fd kListener = listen_unix(kSocket);
  signal(SIGPIPE, SIG_IGN);
  Pipe finished = make_pipe();
  std::thread podman([&] { play_podman(kListener, finished.read, data); });
  auto [client, front] = make_socket_pair();
  write_all(client.get(), data);
  shutdown(client.get(), SHUT_WR);
  serve_api_client(front, kSocket);
  finished.write.reset();
  podman.join();
}

void try_runtime(const std::string& data) {
  static const MountTable kTable{{"1", "/", "/"}, {"1", "/a", "/volume"}};
  Json config = parse_json(data);
  may_refuse([&] {
    adapt_to_engine(config);
    for (const Json& mount : config["mounts"]) {
      expect(text_of(mount, "type") != "cgroup" && text_of(mount, "type") != "sysfs");
      // The supervisor is asked about every bind of the machine's files.
      if (text_of(mount, "type") == "bind" && within(text_of(mount, "source"), "/home"))
        expect(path_behind(mount, kTable) == text_of(mount, "source"));
      path_behind(mount, kTable);
    }
  });
}

/// As the kernel spells a name in its table of mounts.
std::string escaped_field(std::string name) {
  replace_all(name, "\\", "\\134");
  replace_all(name, " ", "\\040");
  replace_all(name, "\n", "\\012");
  return name;
}

}  // namespace

void try_parsers(const std::string& data) {
  try_front(data);
  try_runtime(data);
  expect(unescaped_field(data).size() <= data.size() && unescaped_field(escaped_field(data)) == data);
  may_refuse([&] { encode(decode<InitRequest>({data, {}})); });
  may_refuse([&] { encode(decode<InitReply>({data, {}})); });
}

}  // namespace cordon
