#include "supervisor/container_mounts.hpp"

#include <climits>

#include "containers/layout.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/objections.hpp"

namespace cordon {
namespace {

bool is_hidden(const Policy& policy, const std::string& path) {
  return Walk::to(policy, path, Via::Command, file_type(path)).view() == View::Hidden;
}

bool may_create(const Policy& policy, const std::string& path) {
  const View view = Walk::to(policy, path).view();
  return (view == View::Writable || view == View::Private) && !is_in_git(path);
}

/// Where a command would arrive, or the hidden symlink at which it would fail.
std::string place_of_source(const Policy& policy, const std::string& source) {
  if (Walk::to(policy, source).view() == View::Private) return source;
  const Resolved resolved = resolve(source);
  for (const Link& link : resolved.links) {
    if (is_hidden(policy, link.path) && std::count(policy.links.begin(), policy.links.end(), link) == 0)
      return link.path;
  }
  return resolved.path;
}

}  // namespace

std::variant<LoanWish, Refusal> judge_mount(const Policy& policy, const std::string& temp, const WantedMount& mount,
                                            const std::vector<WantedMount>& all) {
  for (const auto& text : {mount.source, mount.target}) {
    if (text.size() >= PATH_MAX || text.find('\0') != kNone) fail("a mount's path is not valid");
  }
  const std::string source = normalize("/" + mount.source);
  const std::string path = place_of_source(policy, source);
  const auto type_inside = [&](const std::string& place) {
    if (Walk::to(policy, place).view() != View::Private) return file_type(place);
    return file_type(temp + (within(place, "/var/tmp") ? "/var-" + place.substr(std::strlen("/var/")) : place));
  };
  const FileType type = type_inside(path);
  const bool is_allowed_socket = type == FileType::Other && judge_socket(policy, path).allowed();
  if (is_hidden(policy, path) && !is_allowed_socket)
    return Refusal{"container", "mount " + display_path(policy, path), ReadFile{path},
                   judge_file(policy, path, Use::Read, Via::Command, type)};

  LoanWish wish{path, mount.read_only || type == FileType::Other ? LoanWish::Use::Reading : LoanWish::Use::Writing};
  // The engine has these already, and the kernel may refuse an overlay of them.
  const auto holds_it = [&](const char* directory) { return within(path, directory); };
  if (std::any_of(kSystemDirectories.begin(), kSystemDirectories.end(), holds_it) &&
      Walk::to(policy, path).view() == View::ReadOnly)
    wish.use = LoanWish::Use::System;
  // Docker makes a missing source, and the place for a mount inside another, as for /app/node_modules.
  if (type == FileType::Missing && may_create(policy, path)) wish.directories.push_back(path);
  const std::string target = normalize("/" + mount.target);
  for (const WantedMount& other : mount.read_only ? std::vector<WantedMount>{} : all) {
    const std::string inner = normalize("/" + other.target);
    if (inner == target || !within(inner, target) || target == "/" || other.is_file) continue;
    const std::string place = path + inner.substr(target.size());
    const FileType brought = other.source.empty() ? FileType::Directory : type_inside(normalize("/" + other.source));
    if (brought != FileType::File && brought != FileType::Other && type_inside(place) == FileType::Missing &&
        may_create(policy, place))
      wish.directories.push_back(place);
  }
  return wish;
}

ContainerMount::Mode mode_of(const Loan& loan) {
  if (loan.pieces.empty()) return ContainerMount::Mode::Read;
  return loan.pieces[0].path == loan.path ? ContainerMount::Mode::Write : ContainerMount::Mode::WriteInParts;
}

std::string describe_foreign_files(const Policy& policy, const std::string& path) {
  return fmt::format(
      "{}, because it has files of the user's own containers, or of an engine that a power cut has ended, or could not "
      "be looked through. If nothing is using them, the user can run: podman unshare chown -R 0:0 {}",
      display_path(policy, path), typed_path(policy, path));
}

std::string explain_loan(const Guards& guards, const Loan& loan) {
  if (mode_of(loan) == ContainerMount::Mode::Write) return "";
  if (!loan.obstacle.empty())
    return "containers cannot write " + loan.obstacle + "\n        a named volume works anywhere";
  const Policy& policy = guards.policy;
  const std::string path = display_path(policy, loan.path);
  const Walk walk = Walk::to(policy, loan.path, Via::Command, file_type(loan.path));
  if (walk.view() == View::ReadOnly) {
    const Verdict verdict = judge_file(policy, loan.path, Use::Write, Via::Command, file_type(loan.path));
    return fmt::format("{} is read-only in containers, as it is for commands ({})", path, verdict.rule.text) +
           (verdict.remedy
                ? "\n        to allow writing, the user can type: /cordon:allow write " + typed_path(policy, loan.path)
                : "");
  }
  if (walk.view() == View::Layered)
    return fmt::format(
        "{0} is read-only in containers, because changes there are held for review, and a container's cannot "
        "be. Use a named volume{1}",
        path,
        ceiling_on_grant(policy, WriteFile{loan.path})
            ? ""
            : "\n        or, for real writes, the user can type: /cordon:allow write " + typed_path(policy, loan.path));
  if (is_in_git(loan.path) || walk.in_repository())
    return fmt::format("{} is read-only in containers, like all of a repository. Run git in a command instead", path);
  Strings guarded;
  for (const auto& [file, type] : guards.survey.files) {
    if (file != loan.path && within(file, loan.path))
      add_once(guarded, is_in_git(file) ? git_directory_of(file) : file);
  }
  return fmt::format(
      "containers cannot change the files and names directly in {}, because it holds protected paths{}, which an "
      "engine "
      "could move. Its directories without protected paths are writable.\n"
      "        make a new directory with a command before the container starts, mount a file by itself, or use a named "
      "volume",
      path, guarded.empty() ? "" : " (" + display_paths(policy, guarded) + ")");
}

}  // namespace cordon
