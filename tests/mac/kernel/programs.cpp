#include "mac/kernel/programs.hpp"

#include <fcntl.h>
#include <sysexits.h>

#include "mac/kernel/operations.hpp"
#include "mac/requests.hpp"
#include "os/file.hpp"
#include "os/json.hpp"
#include "os/linux/tcp_table.hpp"
#include "os/process.hpp"

namespace cordon::test {

int run_sandbox_exec(const Strings& arguments) {
  Enter request;
  auto word = arguments.begin();
  while (word != arguments.end() && word->starts_with('-')) {
    const std::string option = *word++;
    if (option == "--") break;
    if (option.size() == 2 && word == arguments.end()) return EX_USAGE;
    const std::string value = option.size() > 2 ? option.substr(2) : *word++;
    const size_t equals = value.find('=');
    if (option.starts_with("-D") && equals != kNone) {
      request.parameters.emplace_back(value.substr(0, equals), terminal_on_a_mac(value.substr(equals + 1)));
    } else if (option.starts_with("-p") || option.starts_with("-f")) {
      request.profile = option[1] == 'p' ? value : read_file(value).value();
    } else {
      return EX_USAGE;
    }
  }
  const Strings command(word, arguments.end());
  if (command.empty() || request.profile.empty()) return EX_USAGE;
  try {
    enter_profile(request);
    execvp(command[0].c_str(), c_strings(command).data());
    fail_errno("execvp() of '{}' failed", command[0]);
  } catch (const Error& error) {
    write_all(STDERR_FILENO, fmt::format("sandbox-exec: {}\n", error.what()));
    return EX_OSERR;
  }
}

int run_log(const Strings& arguments) {
  if (!wildcard_match("stream --style ndjson --predicate eventMessage ENDSWITH \"*\"", join(arguments, " ")))
    return EX_USAGE;
  const std::string ending = split(arguments.back(), '"').back();
  const Fd log(check(open((std::string(kStandInDirectory) + kSystemLog).c_str(), O_RDONLY), "cannot read the log"));
  lseek(log.get(), 0, SEEK_END);
  bool heard = write_all(STDOUT_FILENO, fmt::format("Filtering the log data using \"{}\"\n", arguments.back()));
  // The real log lags too.
  for (std::string text; heard; usleep(30'000)) {
    text += read_all(log.get());
    const size_t whole = text.rfind('\n') + 1;
    for (const auto& line : split(text.substr(0, whole), '\n')) {
      if (text_of(parse_json(line), "eventMessage").ends_with(ending)) heard = write_all(STDOUT_FILENO, line + "\n");
    }
    text.erase(0, whole);
  }
  return 0;
}

int run_netstat(const Strings& arguments) {
  if (join(arguments, " ") != "-an -p tcp") return EX_USAGE;
  std::string text =
      "Active Internet connections (including servers)\n"
      "Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n";
  const auto spell = [](const std::string& address, uint16_t port) {
    return fmt::format("{}.{}", is_one_of(address, {"0.0.0.0", "::"}) ? "*" : address.substr(0, 16),
                       port == 0 ? "*" : std::to_string(port));
  };
  for (const auto& [name, socket] : has_fault("netstat") ? decltype(tcp_table()){} : tcp_table()) {
    text += fmt::format("tcp{}       0      0  {:<22} {:<22} {}\n", socket.ipv6 ? 6 : 4,
                        spell(socket.local_address, socket.local_port),
                        spell(socket.remote_address, socket.remote_port), socket.listens ? "LISTEN" : "ESTABLISHED");
  }
  return write_all(STDOUT_FILENO, text) ? 0 : 1;
}

}  // namespace cordon::test
