#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <ostream>
#include <string>

#include "os/file.hpp"
#include "os/json.hpp"
#include "os/process.hpp"
#include "support/environment.hpp"

namespace cordon::test {

struct Result {
  int status = 0;
  std::string text;  ///< stdout and stderr, without the last newline
  /// Seatbelt's log tells of a refusal a second after the call that failed, and whichever call runs then prints that.
  std::string late_news = {};
  bool ok() const { return status == 0; }
  bool says(std::string_view part) const { return contains(text, part) || contains(late_news, part); }
  explicit operator bool() const { return ok(); }
};

std::ostream& operator<<(std::ostream& stream, const Result& result);

#define CHECK_SAYS(result, part)                   \
  do {                                             \
    const ::cordon::test::Result& said = (result); \
    CHECK_MESSAGE(said.says(part), said);          \
  } while (false)

/// Waits, for seconds if need be, until something that happens in the background has happened.
bool eventually(const std::function<bool()>& condition);

/// A throw-away home with a key in it, a project in the home, and a directory outside both.
/// Scripts see them as $HOME, $PROJECT and $OUTSIDE. The session is called "s".
class Sandbox {
 public:
  explicit Sandbox(const std::string& parent = environment_value("CORDON_TEST_SCRATCH"));
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  /// One confined call. The first starts the session.
  Result run(const std::string& script);
  /// The same with no listener, so that nothing but the boundary itself and the monitor stand in its way.
  Result run_unheard(const std::string& script);
  /// A plain shell in the project.
  Result out(const std::string& script) const;
  /// Like out(), for set-up that has to work.
  std::string must(const std::string& script) const;
  /// One of the human's verbs.
  Result human(const std::string& verb);
  /// Starts a process outside, which ends with this object. Returns its id.
  pid_t background(const std::string& script);

  void start();
  Json status();
  pid_t supervisor() const;
  void write_profile(const std::string& name, const std::string& text) const;
  void init_git() const;

  std::string root, home, project, outside;
  Strings variables;  ///< NAME=VALUE, for every script

 private:
  bool started_ = false;
  bool expects_late_news_ = false;
  std::vector<pid_t> children_;
  Result call(const std::string& wrapper, const std::string& script);
  Command command_for(const std::string& script) const;
};

/// Goes in front of a command that is to get no listener.
std::string without_listener();

std::string content_of(const std::string& path);

/// While it lives, the stand-in for a Mac gets this wrong. tests/mac/requests.hpp says what it can.
struct StandInFault {
  explicit StandInFault(const std::string& name);
  ~StandInFault();
  StandInFault(const StandInFault&) = delete;
  StandInFault& operator=(const StandInFault&) = delete;
};

/// A server on loopback that says "hello", and its client. The port is in NAME.port, and NAME.hits counts clients.
std::string serve_tcp_script(const std::string& name);
std::string fetch_tcp_script(const std::string& name);
/// Shell commands that use a socket, from Python.
std::string listen_unix_script(const std::string& path, const std::string& log);
std::string connect_unix_script(const std::string& path);

}  // namespace cordon::test
