#include "git/harmless.hpp"

#include <fcntl.h>

#include <algorithm>

#include "git/checkout.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"

namespace cordon {
namespace {

/// "ext::COMMAND" and unknown schemes run a helper, and a leading dash becomes an option of ssh.
bool is_plain_url(const std::string& url) {
  const size_t scheme = url.find("://");
  if (scheme != std::string::npos && !is_one_of(url.substr(0, scheme), {"http", "https", "ssh", "git", "file"}))
    return false;
  return !url.starts_with('-') && url.find("::") >= url.find('[');
}

/// A push runs the hooks of a local repository, and the agent can put one of its own in its temp directory, a layer or
/// a granted directory.
bool leads_into_sandbox(const Policy& policy, const std::string& url, const std::string& file) {
  if (contains(url, "://") && !url.starts_with("file://")) return false;
  // This is ssh's "host:path".
  if (url.find(':') < url.find('/') && !url.starts_with("file://")) return false;
  const std::string typed =
      percent_decoded(url.starts_with("file://") ? url.substr(std::min(url.find('/', 7), url.size())) : url);
  const std::string path = absolute(typed, file.substr(0, file.find("/.git/")), "/");
  Strings readings{normalize(path)};
  try {
    readings.push_back(resolve(path).path);
  } catch (const Error&) {
    return true;
  }
  return std::any_of(readings.begin(), readings.end(), [&](const std::string& each) {
    const bool is_project = within(each, policy.project) || within(policy.project, each) || within(file, each);
    if (!is_project && contains(url, "/") && Walk::to(policy, each).view() == View::Writable) return true;
    const Strings places{"/proc/*", "*/tmp/cordon-*", "*/cordon/sessions/*", "*/cordon/caches/*", "*/cordon-caches/*"};
    return std::any_of(places.begin(), places.end(), [&](const auto& place) { return wildcard_match(place, each); });
  });
}

/// The hooks and configuration of such a repository are guarded already.
bool is_known_repository(const Policy& policy, const std::string& path) {
  return path.starts_with('/') && path == normalize(path) && open_without_links(path, O_RDONLY | O_DIRECTORY) &&
         !contains(path, "%") && is_git_directory(path) && !exists(path + "/.git") &&
         Walk::to(policy, path + "/hooks").mark() != nullptr;
}

/// A submodule's work tree lies in the checkout that holds its git directory, and in no dot directory there.
bool is_submodule_work_tree(const std::string& value, const std::string& file) {
  const size_t git = file.find("/.git/");
  if (git == std::string::npos || !contains(file, "/modules/") || value.starts_with('/')) return false;
  const std::string checkout = file.substr(0, git + 1);
  const std::string tree = normalize(join_path(parent_of(file), value));
  return tree.starts_with(checkout) && !contains(tree.substr(git), "/.");
}

bool is_off(const std::string& value) { return is_one_of(lower(value), {"false", "no", "off", "0", ""}); }

bool is_word(const std::string& value) {
  return lower(value).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == kNone;
}

/// A fetch may write to remote-tracking branches, and copy a tag or a note.
bool spares_branches(std::string_view refspec) {
  if (refspec.starts_with('+')) refspec.remove_prefix(1);
  const size_t colon = refspec.find(':');
  const std::string_view to = colon == kNone ? "" : refspec.substr(colon + 1);
  return to.empty() || to.starts_with("refs/remotes/") ||
         (to == refspec.substr(0, colon) && (to.starts_with("refs/tags/") || to.starts_with("refs/notes/")));
}

/// It neither forces nor deletes, and names one branch.
bool is_plain_push(const std::string& refspec) {
  return refspec.find_first_of("+:") != 0 && !contains(refspec, "*") && !refspec.empty();
}

/// A bare repository that the project does not commit to, as `git clone --mirror` makes one.
bool stands_alone(const Policy& policy, const std::string& file) {
  const FileRule& rule = *Walk::to(policy, parent_of(file)).rights().write;
  return !contains(file, "/.git/") && (rule.path != parent_of(file) || rule.origin.tier != Tier::Builtin);
}

/// Such a setting is harmless only in a new repository. In one that exists, it breaks git or makes it fetch unasked.
bool defines_a_repository(const GitSetting& setting) {
  return is_one_of(setting.name(), {"extensions.objectformat", "extensions.refstorage"}) ||
         (setting.section == "remote" && is_one_of(setting.key, {"promisor", "partialclonefilter"}));
}

}  // namespace

bool is_harmless(const Policy& policy, const GitSetting& setting, const std::string& file) {
  // "section.*.key" stands for any subsection.
  static const Strings kTakeText = split(
      "user.name user.email author.name author.email committer.name committer.email init.defaultbranch "
      "submodule.active submodule.*.branch branch.*.merge branch.*.description remote.*.gh-resolved "
      "remote.*.followremotehead branch.*.vscode-merge-base branch.*.gh-merge-base branch.*.github-pr-owner-number "
      "branch.*.github-pr-base-branch",
      ' ');
  static const Strings kTakeWord = split(
      "core.repositoryformatversion core.filemode core.logallrefupdates core.ignorecase core.symlinks "
      "core.precomposeunicode core.autocrlf core.eol core.safecrlf core.sparsecheckout core.sparsecheckoutcone "
      "core.quotepath core.untrackedcache core.commitgraph core.longpaths extensions.objectformat "
      "extensions.refstorage extensions.worktreeconfig extensions.relativeworktrees commit.gpgsign tag.gpgsign "
      "pull.rebase pull.ff push.autosetupremote fetch.prune merge.ff merge.conflictstyle rebase.autosquash "
      "rebase.autostash rerere.enabled gc.auto index.sparse index.version color.ui advice.detachedhead "
      "lfs.repositoryformatversion submodule.recurse submodule.*.active branch.*.rebase remote.*.prune "
      "remote.*.tagopt remote.*.promisor user.useconfigonly branch.autosetupmerge branch.autosetuprebase",
      ' ');
  const std::string name = setting.general_name();
  const std::string& value = setting.value;
  if (std::count(kTakeText.begin(), kTakeText.end(), name) > 0) return true;
  if (std::count(kTakeWord.begin(), kTakeWord.end(), name) > 0) return is_word(value);
  if (escape_controls(value) != value || setting.subsection.value_or("").starts_with('-')) return false;
  if (is_one_of(name, {"remote.*.url", "remote.*.pushurl", "submodule.*.url", "branch.*.remote", "branch.*.pushremote",
                       "remote.pushdefault"})) {
    return is_plain_url(value) &&
           (!leads_into_sandbox(policy, value, file) || (name == "remote.*.url" && is_known_repository(policy, value)));
  }
  if (is_one_of(name, {"core.bare", "remote.*.mirror"})) return is_off(value) || stands_alone(policy, file);
  if (name == "remote.*.fetch") return spares_branches(value) || stands_alone(policy, file);
  if (name == "remote.*.push") return is_plain_push(value);
  if (name == "push.default") return is_word(value) && lower(value) != "matching";
  if (name == "remote.*.partialclonefilter") return value.starts_with("blob:") || value.starts_with("tree:");
  return name == "core.worktree" && is_submodule_work_tree(value, file);
}

bool may_change(const Policy& policy, const GitSetting& setting, const std::string& file, std::string_view content) {
  return is_harmless(policy, setting, file) && (content.empty() || !defines_a_repository(setting));
}

}  // namespace cordon
