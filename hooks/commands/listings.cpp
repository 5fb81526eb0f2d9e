// ps and lsof, for the session's jobs.

#include "hooks/commands/commands.hpp"
#include "hooks/commands/options.hpp"
#include "os/error.hpp"
#include "os/fd.hpp"
#include "os/path.hpp"
#include "os/process.hpp"

namespace cordon {
namespace {

void print_table(const std::vector<Strings>& rows) {
  std::map<size_t, size_t> widths;
  for (const Strings& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      text += fmt::format("{:<{}}{}", escape_controls(row[i]), widths[i], i + 1 < row.size() ? ' ' : '\n');
  }
  write_all(STDOUT_FILENO, text);
}

std::string user_name() {
  const std::string name = environment_value("USER");
  return name.empty() ? std::to_string(geteuid()) : name;
}

/// What the supervisor does not list, such as a share of the processor, is a dash.
std::string ps_cell(const ListedJob& job, const std::string& column) {
  if (column == "pid") return std::to_string(job.pid);
  if (column == "ppid") return std::to_string(job.parent);
  if (column == "pgid") return std::to_string(job.group);
  if (column == "uid") return std::to_string(geteuid());
  if (column == "user") return user_name();
  if (column == "comm") return job.program;
  if (column == "ucomm") return name_of(job.program);
  return is_one_of(column, {"command", "args", "cmd"}) ? job.command : "-";
}

/// "TCP:3000", ":3000-3010", "@localhost:80,443", "4" and so on.
bool fits_address(const std::string& wanted, const TcpSocket& socket) {
  if (wanted.starts_with(socket.ipv6 ? '4' : '6') || contains(lower(wanted), "udp")) return false;
  const size_t colon = wanted.rfind(':');
  if (colon == kNone) return true;
  const Strings ranges = split(wanted.substr(colon + 1), ',');
  return std::any_of(ranges.begin(), ranges.end(), [&](const std::string& range) {
    const auto first = parse_number(range.substr(0, range.find('-')));
    const auto last = parse_number(range.substr(range.find('-') + 1));
    if (!first || !last) reject("lsof: {} is no port's number", escape_controls(range));
    const auto is_in_range = [&](uint16_t port) { return port >= *first && port <= *last; };
    return is_in_range(socket.local_port) || is_in_range(socket.remote_port);
  });
}

std::string socket_name(const TcpSocket& socket) {
  const auto end = [&](const std::string& address, uint16_t port) {
    const bool any = is_one_of(address, {"0.0.0.0", "::"});
    return fmt::format("{}:{}", any ? "*" : socket.ipv6 ? "[" + address + "]" : address, port);
  };
  const std::string local = end(socket.local_address, socket.local_port);
  return socket.listens ? local + " (LISTEN)" : local + "->" + end(socket.remote_address, socket.remote_port);
}

}  // namespace

int run_ps(const SessionCommand& command) {
  Strings arguments = command.arguments;
  if (!arguments.empty() && !arguments[0].starts_with('-'))
    arguments[0].insert(0, parse_number(arguments[0]) ? "-p" : "-");
  const Options options("ps", arguments, "AacefjlmruwxE", "gopU");
  std::string format = options.value('o');
  replace_all(format, " ", ",");
  if (format.empty() && options.has('u')) format = "user,pid,%cpu,%mem,vsz,rss,tt,stat,started,time,command";
  if (format.empty()) format = options.has('f') ? "uid,pid,ppid,c,stime,tty,time,cmd" : "pid,tty,time,cmd";
  Strings columns;
  Strings titles;
  for (const auto& column : split(format, ',')) {
    const size_t equals = column.find('=');
    columns.push_back(column.substr(0, equals));
    std::string& title = titles.emplace_back(equals == kNone ? column : column.substr(equals + 1));
    if (equals == kNone) std::transform(title.begin(), title.end(), title.begin(), toupper);
  }
  std::vector<Strings> rows;
  for (const ListedJob& job : command.jobs()) {
    if (!options.selects('p', job.pid) || !options.selects('g', job.group)) continue;
    Strings& row = rows.emplace_back();
    for (const auto& column : columns) row.push_back(ps_cell(job, column));
  }
  const bool found = !rows.empty();
  if (!join(titles, "").empty()) rows.insert(rows.begin(), titles);
  print_table(rows);
  return found ? 0 : 1;
}

int run_lsof(const SessionCommand& command) {
  // The value of -i is optional, and may be the next word.
  Strings arguments;
  Strings addresses;
  for (const auto& word : command.arguments) {
    const size_t at = word.starts_with('-') ? word.find_first_not_of("anPtlw", 1) : kNone;
    if (at != kNone && word[at] == 'i') {
      addresses.push_back(word.substr(at + 1));
      if (at > 1) arguments.push_back(word.substr(0, at));
    } else if (!word.starts_with('-') && !addresses.empty() && addresses.back().empty() && !parse_number(word)) {
      addresses.back() = word;
    } else {
      arguments.push_back(word);
    }
  }
  if (addresses.empty()) command.become_real(command.arguments);
  const Options options("lsof -i", arguments, "anPtlw", "ps");
  const std::string state = lower(options.value('s'));
  std::vector<Strings> rows;
  for (const ListedJob& job : command.jobs(true)) {
    for (const TcpSocket& socket : job.sockets) {
      const auto fits = [&](const std::string& wanted) { return fits_address(wanted, socket); };
      if (!options.selects('p', job.pid) || std::none_of(addresses.begin(), addresses.end(), fits) ||
          (!state.empty() && socket.listens != contains(state, ":listen")))
        continue;
      const std::string pid = std::to_string(job.pid);
      add_once(rows, options.has('t')
                         ? Strings{pid}
                         : Strings{name_of(job.program), pid, user_name(), fmt::format("{}u", socket.descriptor),
                                   socket.ipv6 ? "IPv6" : "IPv4", "-", "0t0", "TCP", socket_name(socket)});
    }
  }
  if (rows.empty()) return 1;
  if (!options.has('t'))
    rows.insert(rows.begin(), {"COMMAND", "PID", "USER", "FD", "TYPE", "DEVICE", "SIZE/OFF", "NODE", "NAME"});
  print_table(rows);
  return 0;
}

}  // namespace cordon
