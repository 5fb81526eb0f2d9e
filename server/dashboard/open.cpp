#include <fcntl.h>

#include "dashboard/dashboard.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "policy/judge.hpp"
#include "session/stored.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

std::string address_of(const SessionDir& session, const SessionState& record) {
  const Fd turn = lock_file(session.file("dashboard-start.lock"));
  if (lock_file(session.file("dashboard.lock"), Lock::IfFree)) unlink(dashboard_file(session).c_str());
  if (!exists(dashboard_file(session))) {
    auto [ours, theirs] = make_socket_pair();
    start_detached(
        {{sibling_program("cordon"), "dashboard-server", "--state", session.state(), "--session", session.id()},
         {"HOME=" + record.home}},
        theirs.get());
    theirs.reset();
    if (const std::string answer = read_all(ours.get()); answer != "ready")
      fail("cannot start the dashboard: {}", answer);
  }
  return text_of(read_stored(dashboard_file(session), "delete it"), "url");
}

/// Through a file, because other processes can read a program's arguments.
bool show_in_browser(const SessionDir& session, const Policy& policy, const std::string& url) {
  const std::string name = browser_opener();
  if (name.empty()) return false;
  const Strings search = safe_search_path(policy, split(environment_value("PATH"), ':'));
  for (const auto& directory : search) {
    const std::string opener = join_path(directory, name);
    if (access(opener.c_str(), X_OK) != 0 || agent_can_influence(policy, resolve(opener))) continue;
    const std::string page = session.file("dashboard.html");
    replace_file(page, fmt::format("<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={}\">\n", url));
    Strings environment = current_environment();
    std::erase_if(environment, [](const std::string& entry) { return entry.starts_with("PATH="); });
    environment.push_back("PATH=" + join(search, ":"));
    start_detached({{opener, page}, environment}, Fd(open("/dev/null", O_WRONLY | O_CLOEXEC)).get());
    return true;
  }
  return false;
}

}  // namespace

Reply open_dashboard(const SessionDir& session, Caller caller) {
  const SessionSnapshot live(session);
  const std::string url = address_of(session, live.record);
  const bool opened = show_in_browser(session, *live.policy().policy, url);
  if (caller == Caller::Terminal) return {url, {{"url", url}, {"opened", opened}}};
  return {fmt::format(
              "{} For its address, run this in a terminal: cordon dashboard --session {}",
              opened ? "The dashboard opens in your browser." : "There is no browser here to open the dashboard in.",
              session.id()),
          {{"opened", opened}}};
}

}  // namespace cordon
