#include "containers/linux/runtime.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include "containers/asking.hpp"
#include "containers/layout.hpp"
#include "containers/linux/health.hpp"
#include "os/file.hpp"
#include "os/json.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"

namespace cordon {
namespace {

std::string option_in(const Strings& arguments, const std::string& name) {
  const auto found = std::find(arguments.begin(), arguments.end(), name);
  return found == arguments.end() || found + 1 == arguments.end() ? "" : found[1];
}

bool has_option(const Json& mount, const char* option) {
  const Json& options = member(mount, "options");
  return options.is_array() && std::count(options.begin(), options.end(), option) > 0;
}

[[noreturn]] void become(const std::string& program, Strings arguments) {
  arguments.insert(arguments.begin(), program);
  execv(program.c_str(), c_strings(arguments).data());
  fail_errno("cannot run {}", program);
}

Channel connect_to_supervisor() {
  Fd socket = connect_unix(kRuntimeSocket);
  if (!socket) fail_errno("cannot reach the session's supervisor");
  return Channel(std::move(socket));
}

/// podman holds the container's lock now, so it cannot be asked. A step of a build has no entry.
StartContainer describe(const std::string& id) {
  for (const char* file : {"containers.json", "volatile-containers.json"}) {
    const std::string path = fmt::format("{}/storage/overlay-containers/{}", kEngineStore, file);
    for (const Json& each : parse_json(read_file(path, SIZE_MAX - 1).value_or("[]"))) {
      if (text_of(each, "id") != id) continue;
      const Json about = parse_json(text_of(each, "metadata"));
      return {text_of(about, "name"), text_of(about, "image-name")};
    }
  }
  return {id, "a step of a build"};
}

/// The machine's path that a mount's source stands for. Empty if it is the engine's own.
std::string path_behind(const Json& mount, const MountTable& table) {
  std::string source = text_of(mount, "source");
  if (text_of(mount, "type") != "bind" && !has_option(mount, "bind") && !has_option(mount, "rbind")) return "";
  const auto is_at = [](const std::string& place) { return [=](const Mount& each) { return each.place == place; }; };
  // A volume whose device is a directory is mounted from the engine's empty root.
  const auto volume = std::find_if(table.begin(), table.end(), is_at(source));
  const auto root = std::find_if(table.begin(), table.end(), is_at("/"));
  if (volume != table.end() && root != table.end() && volume->device == root->device) return volume->root;
  const Strings own{kEngineRun, kEngineStore, "/dev", "/proc", "/sys"};
  return std::any_of(own.begin(), own.end(), [&](auto& each) { return within(source, each); }) ? "" : source;
}

/// The engine has no cgroup, a read-only /sys, a socket of its own, and perhaps only one id.
void adapt_to_engine(Json& config) {
  if (!member(config, "mounts").is_array() || !member(config, "linux").is_object() ||
      !member(member(config, "process"), "user").is_object())
    fail("the container's configuration is not valid");
  const auto erase_cgroups = [](Json& list) {
    if (list.is_array())
      std::erase_if(list.get_ref<Json::array_t&>(), [](auto& each) { return text_of(each, "type") == "cgroup"; });
  };
  erase_cgroups(config["mounts"]);
  erase_cgroups(config["linux"]["namespaces"]);
  for (Json& mount : config["mounts"]) {
    // crun would mount it writable first, which the kernel refuses.
    if (text_of(mount, "type") == "sysfs")
      mount.update({{"type", "bind"}, {"source", "/sys"}, {"options", {"rbind", "ro"}}});
    // Tools that drive other containers look for the engine there.
    if (is_one_of(text_of(mount, "source"),
                  {"/var/run/docker.sock", "/run/docker.sock", std::string("/tmp") + kApiSocket}))
      mount["source"] = kEngineApi;
  }
  const Fd map(open("/proc/self/gid_map", O_RDONLY | O_CLOEXEC));
  if (split(read_all(map.get()), '\n').size() > 1) return;
  config["process"]["user"].erase("additionalGids");
  for (Json& mount : config["mounts"]) {
    if (has_option(mount, "gid=5")) std::erase(mount["options"].get_ref<Json::array_t&>(), "gid=5");
  }
}

int create_container(const std::string& crun, const std::string& podman, Strings arguments) {
  const std::string id = arguments.back();
  const std::string bundle = option_in(arguments, "--bundle");
  Json config = parse_json(read_file(bundle + "/config.json", SIZE_MAX - 1).value_or(""));
  adapt_to_engine(config);

  StartContainer request = describe(id);
  const MountTable table = mount_tables().back();
  for (const Json& mount : config["mounts"]) {
    request.mounts.push_back(
        {path_behind(mount, table), text_of(mount, "destination"), has_option(mount, "ro"),
         exists(text_of(mount, "source")) && file_type(text_of(mount, "source")) != FileType::Directory});
  }
  Channel supervisor = connect_to_supervisor();
  const Strings places = ask_on<RuntimeRequest>(supervisor, request);
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i].empty()) continue;
    Json& mount = config["mounts"][i];
    mount["source"] = places[i];
    // The kernel binds a loan only as a whole.
    mount["options"] = {"rbind", "rprivate"};
  }
  // podman reads its own file again for `docker inspect`.
  replace_file(bundle + "/cordon.json", to_text(config));
  arguments.insert(arguments.end() - 1, {"--no-new-keyring", "--config", bundle + "/cordon.json"});

  const pid_t child = check(fork(), "cannot start crun");
  if (child == 0) become(crun, arguments);
  if (const int status = wait_for(child); status != 0) {
    const Strings log = split(read_file(option_in(arguments, "--log")).value_or(""), '\n');
    if (!log.empty()) ask_on<RuntimeRequest>(supervisor, ContainerFailed{text_of(parse_json(log.back()), "msg")});
    return status;
  }
  const auto pid = parse_number(trim(read_file(option_in(arguments, "--pid-file")).value_or("")));
  const SharedFd process = share(Fd(check(syscall(SYS_pidfd_open, pid.value_or(-1), 0), "cannot find the container")));
  ask_on<RuntimeRequest>(supervisor, ContainerCreated{id, process});
  start_health_checks({podman, "--runtime", crun}, id, *process);
  return 0;
}

}  // namespace

int run_runtime(const std::string& crun, const std::string& podman, Strings arguments) {
  const auto verb = std::find_if(arguments.begin(), arguments.end(), [](const std::string& word) {
    return is_one_of(word, {"create", "exec"});
  });
  try {
    if (verb != arguments.end() && *verb == "create") return create_container(crun, podman, arguments);
    if (verb != arguments.end()) {
      Channel supervisor = connect_to_supervisor();
      ask_on<RuntimeRequest>(supervisor, EnterContainer{arguments.back()});
    }
  } catch (const Error& error) {
    // podman reads the reason from there.
    if (const std::string log = option_in(arguments, "--log"); !log.empty())
      append_file(log, to_text({{"level", "error"}, {"msg", std::string("cordon: ") + error.what()}}) + "\n");
    throw;
  }
  become(crun, arguments);
}

}  // namespace cordon
