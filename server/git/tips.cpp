#include "git/tips.hpp"

#include <algorithm>

#include "git/branches.hpp"
#include "git/commit_reader.hpp"
#include "os/error.hpp"
#include "os/json_fields.hpp"

namespace cordon {
namespace {

/// The rules, for one file.
struct LandingRules {
  CommitReader& commits;
  const std::vector<Tip>& history;
  const Branches& branches;
  const WantedFile& file;
  Strings names = split(file.path, '/');

  TreeItem at(const std::string& commit) const { return commits.find(commit, names); }

  bool is_wanted(const TreeItem& item) const {
    if (file.blob.empty()) return item.kind == TreeItem::Absent;
    return item.kind == TreeItem::File && item.id == file.blob && item.mode == file.mode;
  }

  /// Whether the branch is as wanted, both now and as the human last left it.
  bool branch_agrees(const std::string& branch) const {
    const auto now = branches.find(branch);
    const auto human = std::find_if(history.rbegin(), history.rend(),
                                    [&](const Tip& tip) { return tip.who == Who::Human && tip.branch == branch; });
    return now != branches.end() && human != history.rend() && is_wanted(at(human->commit)) &&
           is_wanted(at(now->second));
  }

  bool content_is_humans() const {
    for (const Tip& tip : history) {
      if (tip.commit.empty()) continue;
      const TreeItem item = at(tip.commit);
      // The agent could hide that it came first by removing its commit.
      if (item.kind == TreeItem::Unreadable) return false;
      if (is_wanted(item)) return tip.who == Who::Human && branch_agrees(tip.branch);
    }
    return false;
  }

  bool deletion_is_humans(const std::string& branch) const {
    bool human_lacks_it = false;
    for (const Tip& tip : history) {
      if (tip.branch != branch) continue;
      if (tip.who == Who::Human) {
        human_lacks_it = is_wanted(at(tip.commit));
      } else if (!human_lacks_it && !tip.commit.empty() && at(tip.commit).kind != TreeItem::File) {
        return false;
      }
    }
    return branch_agrees(branch);
  }

  bool real_file_is_committed() const {
    return std::any_of(history.begin(), history.end(), [&](const Tip& tip) {
      const TreeItem item = at(tip.commit);
      return item.kind == TreeItem::File && item.id == file.real_blob;
    });
  }

  bool lands(const std::string& head) const {
    const auto is_dots = [](const std::string& name) { return is_one_of(name, {".", ".."}); };
    if (join(names, "/") != file.path || std::any_of(names.begin(), names.end(), is_dots)) return false;
    return (file.blob.empty() ? deletion_is_humans(head) : content_is_humans()) &&
           (file.real_blob.empty() || real_file_is_committed());
  }
};

/// A file lands if the first tip to have it was the human's, and that branch still has it, both now and as the human
/// last left it. A deletion lands if HEAD's branch lacks the path in the same way, and the agent did not remove it
/// there first. Either replaces only a real file that some tip has. What rests on an unreadable object does not land.
LandingAnswer files_that_land(const LandingQuestion& question) {
  try {
    const auto branches = read_branches(question.common_directory, [](const std::string&) {});
    if (!branches) return {};
    const std::string head = current_branch(question.own_directory);
    CommitReader commits({question.common_directory + "/objects"});
    LandingAnswer answer;
    for (const WantedFile& file : question.files) {
      if (LandingRules{commits, question.history, *branches, file}.lands(head)) answer.paths.push_back(file.path);
    }
    return answer;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

std::string answer_landing_question(std::string_view request) {
  LandingQuestion question;
  try {
    read_json(parse_json(request), question);
  } catch (const std::exception&) {
    return to_text(json_of(LandingAnswer{}));
  }
  return to_text(json_of(files_that_land(question)));
}

}  // namespace cordon
