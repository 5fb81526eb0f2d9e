#include "os/socket.hpp"

#include <doctest/doctest.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>

#include "scratch.hpp"

namespace cordon::test {

TEST_CASE("a socket with a long path is reached without moving any other thread's working directory") {
  const ScratchDirectory scratch;
  const std::string directory = scratch.path + "/" + std::string(120, 'd');
  make_directories(directory);
  const Fd listener = listen_unix(directory + "/s");
  const std::string here = current_directory();
  std::atomic<int> connected = 0;
  std::atomic<bool> done = false;
  std::thread client([&] {
    for (int i = 0; i < 5000; ++i) {
      if (connect_unix(directory + "/s") && Fd(accept(listener.get(), nullptr, nullptr))) ++connected;
    }
    done = true;
  });
  bool moved = false;
  while (!done) moved = moved || current_directory() != here;
  client.join();
  CHECK(connected == 5000);
  CHECK_FALSE(moved);
}

}  // namespace cordon::test
