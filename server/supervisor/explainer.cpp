#include "supervisor/explainer.hpp"

#include <sys/socket.h>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/socket.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxRefusals = 5;

/// Found without any traffic: a port that is listened on cannot be bound. On macOS that holds only for the same
/// address.
bool host_listens_on(uint16_t port) {
  const auto is_taken = [&](const char* address) {
    const Fd probe(socket(family_of(address), SOCK_STREAM, 0));
    const int on = 1;
    setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return !bind_to(probe, address, port) && errno == EADDRINUSE;
  };
  return is_taken("127.0.0.1") || is_taken("0.0.0.0") || is_taken("::1") || is_taken("::");
}

bool user_could_write(std::string path) {
  if (!exists(path)) path = parent_of(path);
  return access(path.c_str(), W_OK) == 0;
}

/// gpg fails on its hidden directory, which is not what the human should open.
std::optional<Refusal> refusal_of_gpg(const Policy& policy) {
  if (policy.features.contains(Feature::GpgAgent) || !exists(policy.gpg_home) ||
      Walk::to(policy, policy.gpg_home).view() != View::Hidden)
    return std::nullopt;
  return Refusal{"shell", "sign with the user's GnuPG keys", UseSecret{kGpgSecret}, judge_secret(policy, kGpgSecret)};
}

/// `shape` is what the writer meant to make, and ByName if it meant to remove or rename what is there.
Refusal write_refusal(const Policy& policy, const std::string& path, Shape shape) {
  const bool of_parent = shape == Shape::ByName && Walk::to(policy, parent_of(path)).view() == View::ReadOnly;
  const WriteFile place{of_parent ? parent_of(path) : path};
  Verdict verdict = judge_file(policy, path, Use::Write, Via::Command, file_type(path));
  if (verdict.allowed()) verdict = judge_file(policy, place.path, Use::Write, Via::Command, FileType::Directory);
  if (verdict.remedy) verdict.remedy = place;
  return {"shell", "write " + display_path(policy, path), place, verdict,
          of_parent ? Shape::ByName : shape_to_create(policy, path, shape)};
}

class Explainer {
 public:
  Explainer(const FailedCommand& failed, const Policy& policy, const Capabilities& can) : policy_(policy), can_(can) {
    std::string spaced = failed.command;
    for (const char* separator : {";", "&&", "("}) replace_all(spaced, separator, " ");
    words_ = shell_split(spaced).value_or(split(spaced, ' '));
    directory_ = failed.directory.starts_with('/') ? failed.directory : policy.project;
    for (size_t i = 1; i < words_.size(); ++i) {
      const std::string entered = absolute(words_[i], directory_, policy.home);
      if (words_[i - 1] == "cd" && exists(entered)) directory_ = entered;
    }
  }

  std::optional<Refusal> explain(const ErrorLine& line, const std::set<uint16_t>& own_ports) const {
    if (line.cause == ErrorLine::Cause::NoKey) return explain_key();
    if (line.cause == ErrorLine::Cause::NoGpgKey) return refusal_of_gpg(policy_);
    if (line.cause == ErrorLine::Cause::NotInLayer) return explain_layer(line);
    if (line.by_mode && can_.refuses_with_eperm) return std::nullopt;
    if (line.local_port != 0) return own_ports.contains(line.local_port) ? std::nullopt : explain_port(line);
    for (const auto& name : line.names) {
      const std::string path = locate(name);
      if (auto refusal = path.empty() ? std::nullopt : explain_path(line, path)) return refusal;
    }
    // Python and others do not say which socket it was.
    for (const auto& word : line.cause == ErrorLine::Cause::ReadOnly ? Strings{} : words_) {
      if (auto refusal = contains(word, "/") ? explain_socket(locate(word)) : std::nullopt) return refusal;
    }
    return std::nullopt;
  }

 private:
  std::string locate(const std::string& name) const {
    try {
      return name.empty() || escape_controls(name) != name ? ""
                                                           : resolve(absolute(name, directory_, policy_.home)).path;
    } catch (const Error&) {
      return "";
    }
  }

  std::optional<Refusal> explain_key() const {
    const bool hidden = Walk::to(policy_, policy_.home + "/.ssh").view() == View::Hidden;
    const Verdict verdict = judge_secret(policy_, kSshSecret);
    if (policy_.features.contains(Feature::SshAgent) || !hidden || !exists(policy_.home + "/.ssh")) return std::nullopt;
    return Refusal{"shell", "use the user's ssh keys", UseSecret{kSshSecret}, verdict};
  }

  /// An overlay cannot rename a real directory, nor change what belongs to a group other than the user's first.
  std::optional<Refusal> explain_layer(const ErrorLine& line) const {
    std::string place;
    for (const auto& name : line.names) {
      const std::string path = locate(name);
      if (path.empty() || Walk::to(policy_, path).view() != View::Layered) continue;
      if (place.empty()) place = parent_of(path);
      while (!within(path, place) || !exists(place)) place = parent_of(place);
    }
    if (place.empty() || within(policy_.home, place) || within(place, policy_.project) || !user_could_write(place))
      return std::nullopt;
    const WriteFile access{place};
    return Refusal{"shell", "change " + display_path(policy_, place), access,
                   refused("changes there are held for review, which does not work for renaming a directory, or for "
                           "files of a secondary group",
                           access)};
  }

  std::optional<Refusal> explain_port(const ErrorLine& line) const {
    const Endpoint service{"localhost", line.local_port};
    const Verdict verdict = judge_host(policy_, service);
    if (verdict.allowed()) return std::nullopt;
    if (host_listens_on(service.port))
      return Refusal{"shell", "connect to the host's " + service.text(), Connect{service.text()}, verdict};
    if (can_.network != NetworkSupport::SharedLoopback || line.cause != ErrorLine::Cause::Denied) return std::nullopt;
    // It was most likely the command's own server, on a port that will be another one next time.
    const Connect any{"localhost:*"};
    return Refusal{
        "shell", "connect to " + service.text(), any,
        verdict.by_default ? refused("only the ports of earlier calls' servers are open here", any) : verdict};
  }

  std::optional<Refusal> explain_socket(const std::string& path) const {
    if (path.empty() || !S_ISSOCK(examine(path).st_mode) || access(path.c_str(), W_OK) != 0) return std::nullopt;
    const Walk walk = Walk::to(policy_, path);
    Verdict verdict = judge_socket(policy_, path);
    if (verdict.allowed() || walk.view() == View::Writable) return std::nullopt;
    if (walk.rights().read->locked) verdict = refused(walk.rights().read->origin.text);
    return Refusal{"shell", "connect to the socket " + display_path(policy_, path), UseSocket{path}, verdict};
  }

  std::optional<Refusal> explain_path(const ErrorLine& line, const std::string& path) const {
    if (auto refusal = explain_socket(path)) return refusal;
    if (line.cause == ErrorLine::Cause::Unreachable) return std::nullopt;
    const FileType type = file_type(path);
    const Walk walk = Walk::to(policy_, path, Via::Command, type);
    const bool in_temp = walk.view() == View::Private && !walk.rights().read->locked;
    const bool out_of_sight = walk.view() == View::Hidden || (in_temp && line.cause == ErrorLine::Cause::Missing);
    const bool writing = line.cause == ErrorLine::Cause::ReadOnly || line.aim != ErrorLine::Aim::Unknown ||
                         (line.cause == ErrorLine::Cause::Denied && (!out_of_sight || !exists(path)));
    if (!writing) {
      if (!out_of_sight || access(path.c_str(), R_OK) != 0) return std::nullopt;
      return Refusal{"shell", "read " + display_path(policy_, path), ReadFile{path},
                     judge_file(policy_, path, Use::Read, in_temp ? Via::Tool : Via::Command, type)};
    }
    // With mounts, a read-only place answers with EROFS and nothing else.
    const bool fits = walk.view() == View::Hidden || line.cause == ErrorLine::Cause::ReadOnly ||
                      (line.cause == ErrorLine::Cause::Denied && !can_.mounts_files);
    if (!fits || judge_file(policy_, path, Use::Write, Via::Command, type).allowed() || !user_could_write(path))
      return std::nullopt;
    if (line.aim == ErrorLine::Aim::ChangeDirectory) return write_refusal(policy_, path, Shape::ByName);
    return write_refusal(policy_, path, line.aim == ErrorLine::Aim::MakeDirectory ? Shape::Directory : Shape::File);
  }

  const Policy& policy_;
  const Capabilities& can_;
  Strings words_;
  std::string directory_;
};

}  // namespace

Shape shape_to_create(const Policy& policy, const std::string& path, Shape wanted) {
  return exists(path) || Walk::to(policy, parent_of(path)).view() == View::Writable ? Shape::ByName : wanted;
}

std::optional<Refusal> refusal_of_write(const RefusedWrite& write, const Policy& policy) {
  const std::string& path = write.path;
  if (!user_could_write(write.changes_directory ? parent_of(path) : path)) return std::nullopt;
  if (within(path, policy.gpg_home) && (name_of(path).starts_with(".#lk") || name_of(path).starts_with("pubring.")))
    return refusal_of_gpg(policy);
  // Python tries this for every module that it imports, and does not mind if it cannot.
  const bool is_bytecode = is_one_of("__pycache__", {name_of(path), name_of(parent_of(path))});
  if (is_bytecode && write.git == RefusedWrite::Git::NotInvolved) return std::nullopt;
  if (write.kind == WriteKind::RemoveDirectory && write.why.empty() && !list_names(path).empty()) return std::nullopt;
  Shape shape = write.kind == WriteKind::MakeDirectory ? Shape::Directory : Shape::File;
  if (write.changes_directory && (exists(path) || write.temporary || write.kind == WriteKind::Rename))
    shape = Shape::ByName;
  Refusal refusal = write_refusal(policy, path, shape);
  Verdict& verdict = refusal.verdict;
  if (verdict.allowed()) {
    refusal.action = "remove or rename " + display_path(policy, path);
    verdict = refused(write.why.empty() ? "protected files depend on this name" : write.why);
  } else if (!write.why.empty()) {
    verdict.rule.text = write.why;
  }
  if (write.git == RefusedWrite::Git::NotInvolved || !verdict.remedy) return refusal;
  // git replaces a file instead of writing to it, and has more files to change, so the grant has to be wider.
  const Walk walk = Walk::to(policy, path, Via::Command, file_type(path));
  const bool is_guarded = walk.mark() != nullptr && within(walk.marked_at(), write.checkout);
  const WriteFile wider{is_guarded ? walk.marked_at() : write.checkout};
  if (wider.path != path) refusal.shape = Shape::Directory;
  verdict.remedy = refusal.access = wider;
  return refusal;
}

std::optional<Refusal> refusal_behind(const ErrorLine& error, const Policy& policy, const Capabilities& can) {
  return Explainer({}, policy, can).explain(error, {});
}

std::vector<Refusal> refusals_behind(const FailedCommand& failed, const Policy& policy, const Capabilities& can,
                                     const std::set<uint16_t>& own_ports) {
  std::vector<Refusal> refusals;
  const std::vector<ErrorLine> errors = parse_error_output(failed.output, failed.command);
  if (errors.empty()) return refusals;
  const Explainer explainer(failed, policy, can);
  const bool signs = std::any_of(errors.begin(), errors.end(),
                                 [](const auto& each) { return each.cause == ErrorLine::Cause::NoGpgKey; });
  for (const ErrorLine& line : errors) {
    const auto refusal = explainer.explain(line, own_ports);
    if (refusal && signs && is_path(refusal->access) && within(target_of(refusal->access), policy.gpg_home)) continue;
    const auto covers_it = [&](const Refusal& known) {
      return kind_of(known.access) == kind_of(refusal->access) &&
             within(target_of(refusal->access), target_of(known.access));
    };
    if (refusal && std::none_of(refusals.begin(), refusals.end(), covers_it)) refusals.push_back(*refusal);
    if (refusals.size() == kMaxRefusals) break;
  }
  return refusals;
}

}  // namespace cordon
