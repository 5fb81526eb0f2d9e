#include "hooks/event.hpp"

#include <poll.h>

#include <csignal>
#include <cstdio>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxEvent = size_t{32} << 20;
constexpr int kBlock = 2;

Json parse_event(const std::string& text) {
  if (text.size() > kMaxEvent) fail("the event is larger than 32 MiB; write large files in parts, or with the shell");
  Json event = parse_json(text);
  if (text_of(event, "hook_event_name").empty())
    fail("the event is not a JSON object with a hook_event_name; `cordon doctor` checks the client's version");
  return event;
}

int refuse(const std::string& cause) {
  complain("refused: " + cause);
  return kBlock;
}

int answer_now(const std::function<Json(const Json&)>& answer) {
  try {
    const Json result = answer(parse_event(read_all(STDIN_FILENO, kMaxEvent)));
    return result.is_null() || write_all(STDOUT_FILENO, to_text(result) + "\n") ? 0 : kBlock;
  } catch (const std::exception& error) {
    return refuse(error.what());
  }
}

}  // namespace

int answer_event(const std::function<Json(const Json&)>& answer, int seconds) {
  if (seconds == 0) return answer_now(answer);
  Pipe alive = make_pipe();
  const pid_t child = fork();
  if (child < 0) return refuse("cannot start a process");
  if (child == 0) _exit(answer_now(answer));
  alive.write.reset();
  pollfd ended{alive.read.get(), POLLIN, 0};
  if (retry([&] { return poll(&ended, 1, seconds * 1000); }) != 1) {
    kill(child, SIGKILL);
    return refuse(fmt::format("the sandbox gave no answer in {} seconds; run `cordon doctor`", seconds));
  }
  const int status = wait_for(child);
  return status == 0 || status == kBlock ? status : refuse("the hook crashed; run `cordon doctor`");
}

int answer_events(const std::function<Json(const Json&)>& answer) {
  const std::string program = process_program(getpid());
  const std::string stamp = file_stamp(own_program());
  // It stays for as long as the agent does, and must not keep a disk busy.
  check(chdir("/"), "cannot leave the current directory");
  char* line = nullptr;
  size_t room = 0;
  while (getline(&line, &room, stdin) > 0 && file_stamp(program) == stamp) {
    if (!write_all(STDOUT_FILENO, to_text(answer(parse_event(line))) + "\n")) break;
  }
  free(line);
  return 0;
}

}  // namespace cordon
