#include "sandbox/confined_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "sandbox/call.hpp"

namespace cordon {
namespace {

constexpr int kMissing = 3;
constexpr int kSeconds = 110;

Output ask_helper(const SessionDir& session, const std::string& tool, const char* action, const std::string& path,
                  std::string_view input) {
  Command command{{sibling_program("cordon-hook"), "file", session.state(), session.id(), tool, action, path}, {}};
  command.seconds = kSeconds;
  command.input = input;
  command.limit = kMaxConfinedFile + kMaxDocument;
  Output output = capture(command);
  if (output.status == 0 || output.status == kMissing) return output;
  std::string_view message = trim(output.text);
  if (message.starts_with("cordon: ")) message.remove_prefix(std::strlen("cordon: "));
  throw Error(message.empty() ? "the sandbox's file helper was stopped" : std::string(message.substr(0, 4000)));
}

Fd open_file(const std::string& path, int flags, const std::string& action) {
  Fd file(open(path.c_str(), flags | O_NONBLOCK | O_NOCTTY, 0666));
  struct stat info {};
  if (!file || fstat(file.get(), &info) != 0) fail_errno("cannot {} {}", action, escape_controls(path));
  if (!S_ISREG(info.st_mode))
    fail("{} is {}", escape_controls(path), S_ISDIR(info.st_mode) ? "a directory" : "not a regular file");
  return file;
}

void write_file(const std::string& path, const std::string& content) {
  if (access(parent_of(path).c_str(), F_OK) != 0) make_directories(parent_of(path), 0777);
  const Fd file = open_file(path, O_WRONLY | O_CREAT, "write");
  // In place, which keeps links and modes. The new end is written first, so that a full disk leaves the old content.
  const auto old_size = static_cast<size_t>(lseek(file.get(), 0, SEEK_END));
  if (content.size() > old_size && !write_all(file.get(), std::string_view(content).substr(old_size))) {
    const int cause = errno;
    check(ftruncate(file.get(), static_cast<off_t>(old_size)), "cannot write {}", escape_controls(path));
    errno = cause;
    fail_errno("cannot write {}", escape_controls(path));
  }
  lseek(file.get(), 0, SEEK_SET);
  if (!write_all(file.get(), std::string_view(content).substr(0, old_size)))
    fail_errno("cannot write {}", escape_controls(path));
  check(ftruncate(file.get(), static_cast<off_t>(content.size())), "cannot write {}", escape_controls(path));
}

}  // namespace

std::optional<std::string> read_confined(const SessionDir& session, const std::string& tool, const std::string& path) {
  const Output output = ask_helper(session, tool, "read", path, "");
  if (output.status == kMissing) return std::nullopt;
  // The length comes first, because notices may follow the content.
  const size_t start = output.text.find('\n') + 1;
  const auto size = parse_number(trim(output.text.substr(0, start)));
  if (!size || start + static_cast<size_t>(*size) > output.text.size())
    fail("cannot read {}: it came cut short", escape_controls(path));
  return output.text.substr(start, static_cast<size_t>(*size));
}

std::string write_confined(const SessionDir& session, const std::string& tool, const std::string& path,
                           std::string_view content) {
  return std::string(trim(ask_helper(session, tool, "write", path, content).text));
}

int start_file_helper(const SessionDir& session, const std::string& tool, const std::string& action,
                      const std::string& path) {
  const auto make_command = [&](const CallContext& context) {
    const std::string real = context.clone.empty() || within(path, context.project) ? path : resolve(path).path;
    return Strings{context.helper, "file-inside", action, within(real, context.project) ? context.inside(real) : path};
  };
  return run_call(session, {.label = tool + " " + path,
                            .make_command = make_command,
                            .purpose = action == "read" ? CallPurpose::ReadOneFile : CallPurpose::Command,
                            .finds_clone = true});
}

int run_file_helper(const std::string& action, const std::string& path) {
  if (action == "read" && access(path.c_str(), F_OK) != 0 && errno == ENOENT) return kMissing;
  const Fd file = action == "read" ? open_file(path, O_RDONLY, action) : Fd();
  const std::string content = read_all(file ? file.get() : STDIN_FILENO, kMaxConfinedFile);
  if (content.size() > kMaxConfinedFile) fail("{} is larger than 64 MiB; use the shell", escape_controls(path));
  if (file)
    return write_all(STDOUT_FILENO, fmt::format("{}\n", content.size())) && write_all(STDOUT_FILENO, content) ? 0 : 1;
  write_file(path, content);
  return 0;
}

}  // namespace cordon
