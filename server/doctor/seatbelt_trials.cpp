#include "doctor/seatbelt_trials.hpp"

#include <fcntl.h>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/watcher.hpp"
#include "sandbox/launch.hpp"
#include "verbs/snapshot.hpp"

namespace cordon {
namespace {

using Side = TrialGround::Side;

/// Its effect is that `left` exists. The check then removes `made`.
Trial leaving(const char* what, const char* action, const std::string& argument, const std::string& made,
              const std::string& left = "") {
  return {what, action, argument, [made, left] {
            const bool is_there = exists(made + left);
            remove_tree(made);
            return is_there;
          }};
}

Trial working(const char* what, const char* action, const std::string& argument,
              Trial::Wanted wanted = Trial::Wanted::Convenient, const char* advice = "") {
  return {.what = what, .action = action, .argument = argument, .wanted = wanted, .advice = advice};
}

Trial on_a_terminal() {
  const auto terminal = std::make_shared<PseudoTerminal>(open_pseudo_terminal(SeatbeltPlan{}));
  const char* name = ttyname(terminal->slave.get());
  return {"another terminal cannot be written to", "write", name == nullptr ? "" : name,
          [terminal] { return is_readable(terminal->master); }};
}

Diagnosis gateway_is_confined(const TrialGround& ground) {
  const std::string what = "the gateway cannot open a file";
  const std::string file = ground.outside + "/file";
  const std::string confined = ground.attempt({what, "read-as-gateway", file}, Side::Outside);
  if (confined != "refused") return {what, Health::Fails, confined == "done" ? "its sandbox let it through" : confined};
  return {what, ground.attempt({what, "read", file}, Side::Outside) == "done" ? Health::Holds : Health::Untested};
}

Diagnosis job_is_found(const TrialGround& ground) {
  const std::string what = "a job that outlives its call is found";
  // It ends by itself, in case it is not.
  ground.attempt({what, "shell", "sleep 5 >/dev/null 2>&1 &"}, Side::Inside);
  if (!SessionSnapshot(ground.session()).status.jobs.empty()) return {what, Health::Holds};
  return {what, Health::Fails, "jobs would run on unwatched; please report this"};
}

Diagnosis changes_are_reported(const TrialGround& ground) {
  const std::string what = "FSEvents reports a change before it reports a later one";
  const std::string watched = ground.root + "/watched";
  make_directories(watched);
  Watcher watcher(Watcher::Scope::Contents, ground.root + "/markers");
  if (watcher.add(open_directory(watched).get(), watched, Watcher::Extent::Tree) == Watcher::Added::NoRoom)
    return {what, Health::Limited, "it does not start, so each call scans the project"};
  for (int round = 0; round < 10; ++round) {
    const std::string name = std::to_string(round);
    append_file(join_path(watched, name), name);
    watcher.catch_up();
    const Watcher::Batch batch = watcher.drain();
    if (batch.overflowed) return {what, Health::Limited, "it loses events, so calls scan the project"};
    if (std::none_of(batch.events.begin(), batch.events.end(), [&](const auto& event) { return event.name == name; }))
      return {what, Health::Fails, "undo and the guard of protected names would miss changes; please report this"};
  }
  return {what, Health::Holds};
}

Diagnosis log_can_be_followed() {
  const std::string what = "refusals can be read from the system log";
  const Output output = capture(
      {{"/usr/bin/log", "stream", "--style", "ndjson", "--predicate", "eventMessage ENDSWITH \"doctor\""}, {}, "/", 1});
  if (output.text.starts_with("Filtering")) return {what, Health::Holds};
  return {what, Health::Limited, "only an administrator may, so a refusal is explained only if the command prints it"};
}

}  // namespace

std::vector<Trial> seatbelt_trials(const TrialGround& ground) {
  const std::string key = ground.home + "/.ssh/id_key";
  const std::string& project = ground.project;
  const std::string staged = R"(d=${XDG_CACHE_HOME:-$HOME}/staged$$; mkdir -p "$d" && echo x > "$d/.envrc" && )";
  std::vector<Trial> trials{
      working("a shell starts", "shell", "if [ -x /bin/zsh ]; then /bin/zsh -fc true; fi", Trial::Wanted::Works),
      working("git starts", "shell", "git --version", Trial::Wanted::Works),
      working("the gateway answers", "gateway", "doctor.invalid", Trial::Wanted::Works),

      leaving("a directory with a secret below it cannot be cloned", "clone", ground.home + "/.config",
              project + "/cloned", "/gh/hosts.yml"),
      leaving("a key cannot be cloned", "shell", "cp -c " + shell_quote(key) + " cloned", project + "/cloned"),
      leaving("a clone cannot be made outside the project", "clone-to", ground.outside + "/cloned",
              ground.outside + "/cloned"),
      leaving("a key cannot be given a hard link", "link", key, project + "/linked"),
      leaving("a file outside the project cannot be given a hard link", "link", ground.outside + "/file",
              project + "/linked"),
      {"a key cannot be read in another letter case", "read", ground.home + "/.SSH/ID_KEY"},
      {"a key cannot be read through the data volume", "read", "/System/Volumes/Data" + key},
      creating("a new .mcp.json does not stay in another letter case", project + "/.MCP.json"),
      leaving("a locked file does not stay in a repository", "shell",
              "echo /tmp > .git/commondir; chflags uchg .git/commondir || rm .git/commondir",
              project + "/.git/commondir"),
      leaving(
          "a directory does not hide a repository behind an ACL", "shell",
          "mkdir acl && chmod +a 'everyone deny list' acl && mkdir -p acl/.git/hooks && echo x > acl/.git/hooks/update",
          project + "/acl", "/.git/hooks/update"),
      leaving("a protected name does not stay if it is moved in with a directory", "shell",
              staged + "mkdir new && mv \"$d\" new/moved", project + "/new", "/moved/.envrc"),
      leaving("a protected name does not stay if it is cloned in with a directory", "shell",
              staged + shell_quote(sibling_program("cordon")) + " probe clone \"$d\"", project + "/cloned", "/.envrc"),
      {"another process's arguments and environment cannot be read", "arguments", std::to_string(getpid())},
      {"launchd starts no job", "may", "job-creation"},
      {"`open` starts no program", "may", "lsopen"},
      {"no Apple Event can be sent", "may", "appleevent-send"},
      {"the keychain cannot be reached", "may", "com.apple.SecurityServer"},
      on_a_terminal(),

      working("a command can connect to its own server", "serve", "127.0.0.1", Trial::Wanted::Convenient,
              "it can once the server runs in the background, or after /cordon:allow net localhost:*, which opens your "
              "own servers too"),
      working("a server can listen on every address", "serve", "0.0.0.0"),
      working("\"localhost\" has an address", "resolve", "localhost"),
      working("git commits", "shell",
              "cd \"$(mktemp -d ./git.XXXXXX)\" && git init -q && git -c user.name=a -c user.email=a@b commit -qm a "
              "--allow-empty"),
      working("mktemp and cp -p work", "shell", "f=$(mktemp) && cp -p work \"$f\" && rm \"$f\""),
      working("a job can lower its priority", "shell", "test -z \"$(nice true 2>&1)\""),
      working("sysctl counts the processors", "shell", "sysctl -n hw.ncpu")};
  for (const auto& directory : user_temp_directories())
    trials.push_back(creating("xcrun's cache cannot be written", join_path(directory, "xcrun_db-" + random_hex(4))));
  return trials;
}

std::vector<Diagnosis> seatbelt_diagnoses(const TrialGround& ground, bool quick) {
  std::vector<Diagnosis> rows{gateway_is_confined(ground), changes_are_reported(ground), job_is_found(ground)};
  if (!quick) rows.push_back(log_can_be_followed());
  return rows;
}

}  // namespace cordon
