#include "workspace/review/held_refs.hpp"

#include "git/moved_refs.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

std::string risk_in_held_refs(const Policy& policy, const std::string& git, const std::vector<Change*>& changes) {
  try {
    GitFiles files = read_ref_files(git);
    const Variables before = ids_of_refs(files);
    std::string index;
    for (const Change* change : changes) {
      const std::string name = change->path.substr(std::min(git.size() + 1, change->path.size()));
      if (name == "index" && change->new_mode != 0) index = change->source;
      if (!(stores_git_refs(name) || wildcard_match("worktrees/*/HEAD", name)) || name.starts_with("logs/") ||
          S_ISDIR(change->new_mode))
        continue;
      files.erase(name);
      if (change->new_mode != 0) files[name] = read_untrusted(change->source, kMaxMoved).value_or("unreadable");
    }
    MovedRefsQuestion question = question_about(before, ids_of_refs(files), before);
    question.index = index;
    question.checkout = parent_of(git);
    question.object_directories = {git + "/objects", changes.front()->layer->upper_of(git + "/objects")};
    return describe_risk(policy, question.is_empty() ? std::vector<RiskyRef>{} : risky_refs(policy, question));
  } catch (const Error& error) {
    return std::string("its commits cannot be checked for protected files: ") + error.what();
  }
}

}  // namespace

void mark_risky_commits(std::vector<Change>& changes, const Policy& policy) {
  std::map<std::string, std::vector<Change*>> repositories;
  for (Change& change : changes) {
    // What has come back from a discard into the quarantine has kept its mark.
    if (change.layer != nullptr && change.group == Change::Group::Git && !is_git_object(change.path + "/") &&
        !S_ISDIR(change.new_mode))
      repositories[git_directory_of(change.path)].push_back(&change);
  }
  for (const auto& [git, held] : repositories) {
    const std::string risk = risk_in_held_refs(policy, git, held);
    for (Change* change : risk.empty() ? std::vector<Change*>{} : held) {
      change->mark = risk;
      change->marked_at = git;
    }
  }
}

}  // namespace cordon
