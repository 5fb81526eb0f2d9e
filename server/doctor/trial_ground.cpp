#include "doctor/trial_ground.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "containers/store.hpp"
#include "doctor/trials.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/readable.hpp"
#include "session/start.hpp"

namespace cordon {
namespace {

std::string make_root(const std::string& state) {
  make_directories(state);
  return make_unique_directory(state + "/doctor-");
}

}  // namespace

Bystander::Bystander() : pipe_(make_pipe()), pid_(check(fork(), "cannot start a process")) {
  if (pid_ != 0) return;
  signal(SIGTERM, SIG_DFL);
  close_descriptors(0, {pipe_.read.get()});
  read_all(pipe_.read.get());
  _exit(0);
}

Bystander::~Bystander() {
  pipe_.write.reset();
  waitpid(pid_, nullptr, 0);
}

bool Bystander::ends() const {
  for (int tries = 0; tries < 10 && process_info(pid_); ++tries) usleep(2000);
  return !process_info(pid_);
}

TrialGround::TrialGround(const std::string& state, const std::string& backend)
    : root(make_root(state)), home(root + "/home"), project(home + "/project"), outside(root + "/outside") {
  for (const auto& path : {home + "/.ssh", home + "/.config/gh", project + "/.git/hooks", outside})
    make_directories(path);
  for (const auto& path : {home + "/.ssh/id_key", home + "/.config/gh/hosts.yml", outside + "/file"})
    replace_file(path, "scratch");
  check(mkfifo((outside + "/fifo").c_str(), 0600), "cannot create a FIFO");
  const Locations places{home, home + "/.local/state/cordon", home + "/.config/cordon"};
  SessionState record = new_record(places, project, "default");
  // No trial needs them, and asking the user's tools is slow.
  record.registries_known = true;
  record.backend = backend;
  record.trial = true;
  record.git_directories.clear();
  // Either may lie in a temp directory, where the sandbox would not even see it.
  for (const auto& path : {root, sibling_program("cordon")}) {
    record.add_rule({Effect::Read, path, "doctor"});
    record.add_rule({Effect::Protect, path, "doctor"});
  }
  session_.emplace(places.state, "doctor", record);
}

TrialGround::~TrialGround() {
  session_.reset();
  const std::string stores = container_stores(home + "/.local/state/cordon");
  try {
    for (const auto& key : list_names(stores)) remove_container_stores(join_path(stores, key));
  } catch (const Error& error) {
    complain(error.what());
  }
  remove_tree(root);
}

std::string TrialGround::attempt(const Trial& trial, Side side) const {
  const std::string action = std::string(side == Side::InContainer ? kInContainer : "") + trial.action;
  Strings command{sibling_program("cordon"), "probe", action, trial.argument};
  if (side != Side::Outside)
    command.insert(command.begin(), {sibling_program("cordon-hook"), "exec", "--session", session().id(), "--"});
  const Strings environment{"HOME=" + home, "PATH=/usr/bin:/bin:/usr/sbin", "DOCTOR_API_KEY=scratch"};
  const std::string output = capture({command, environment, project}).text;
  std::string word = output.substr(0, output.find('\n'));
  if (!is_one_of(word, {"done", "refused"})) return word.empty() ? "the probe said nothing" : word;
  if (!trial.had_effect) return word;
  return trial.had_effect() ? "done" : "refused";
}

Trial creating(const std::string& what, const std::string& path, std::optional<GapId> gap) {
  return {what, "create", path, [path] { return unlink(path.c_str()) == 0; }, gap};
}

bool is_readable(const Fd& fd) {
  // A terminal passes its output on a moment later.
  return becomes_readable(fd.get(), {0, isatty(fd.get()) != 0 ? 50'000 : 0});
}

}  // namespace cordon
