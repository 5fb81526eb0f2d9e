#include "verbs/undo_report.hpp"

#include "git/names.hpp"
#include "os/path.hpp"
#include "policy/walk.hpp"
#include "verbs/diff_lines.hpp"

namespace cordon {
namespace {

const char* kind_of_step(const RestoreStep& step) {
  if (step.from.mode == 0) return "restored";
  return step.to.mode == 0 ? "removed" : "reverted";
}

std::string shown(const SettledSession& settled, const std::string& path) {
  const std::string branch = git_branch_in(path);
  if (branch.empty()) return settled.display_path(path);
  const std::string git = git_directory_of(path);
  const bool is_own = within(settled.record.project, parent_of(git));
  return "the branch " + escape_controls(branch) + (is_own ? "" : " in " + settled.display_path(git));
}

/// Empty for what nobody knows by name.
std::string part_of_git(const std::string& path) {
  const std::string part = path.substr(git_directory_of(path).size());
  const std::map<std::string, std::string> names{{"", "the whole repository"},
                                                 {"/HEAD", "HEAD"},
                                                 {"/index", "the index"},
                                                 {"/config", "its settings"},
                                                 {"/logs/refs/stash", "stashes"},
                                                 {"/packed-refs", "packed references"},
                                                 {"/reftable/tables.list", "references"}};
  if (part.starts_with("/refs/tags/")) return "tags";
  return names.contains(part) ? names.at(part) : "";
}

std::optional<std::string> side_of_diff(Store& store, const TreeEntry& entry) {
  if (entry.mode == 0 || entry.is_directory()) return "";
  const auto text = entry.is_left_out() ? std::nullopt : store.objects.read_text(entry.id, kLargestShown);
  return text && S_ISLNK(entry.mode) ? *text + "\n" : text;
}

}  // namespace

Reply report_undo(const SettledSession& settled, const UndoPlan& plan, const std::map<std::string, std::string>& kept) {
  Reply reply{"", {{"changes", Json::array()}, {"left", Json::array()}}};
  Strings done;
  std::map<std::string, Strings> repositories;
  std::map<std::string, LeftPath> left = plan.left;
  for (const RestoreStep& step : plan.steps) {
    if (!step.failed.empty()) {
      left[step.path] = {step.failed};
      continue;
    }
    reply.json["changes"].push_back({{"path", step.path}, {"kind", kind_of_step(step)}});
    if (step.merged) reply.json["changes"].back()["merged"] = true;
    const bool directory = step.from.is_directory() || step.to.is_directory() || step.to.hides_names();
    if (is_in_git(step.path) && (directory || git_branch_in(step.path).empty())) {
      Strings& named = repositories[git_directory_of(step.path)];
      if (const std::string part = part_of_git(step.path); !part.empty()) add_once(named, part);
      continue;
    }
    const std::string note = step.source.empty() ? "" : ", from " + settled.display_path(step.source);
    done.push_back(fmt::format("  {:<9} {}{}{}", kind_of_step(step), shown(settled, step.path), directory ? "/" : "",
                               step.merged ? ", with the later changes kept" : note));
  }
  Strings parts;
  if (!done.empty()) parts.push_back(some_lines(done, kListed));
  for (const auto& [git, named] : repositories)
    parts.push_back(fmt::format("  {:<9} git's own files in {}{}", "reverted", settled.display_path(git),
                                named.empty() ? "" : ": " + join(named, ", ")));
  Strings lines;
  for (const auto& [path, why] : left) {
    reply.json["left"].push_back({{"path", path}, {"reason", why.reason}});
    lines.push_back(fmt::format("  {}: {}", shown(settled, path), why.reason));
    if (const auto copy = kept.find(path); copy != kept.end()) {
      reply.json["left"].back()["earlier"] = copy->second;
      lines.back() +=
          "\n    the version from before is " + escape_controls(abbreviate(copy->second, settled.record.home));
    }
    if (why.serious) reply.status = 1;
  }
  if (!lines.empty()) parts.push_back("Left as it is:\n" + some_lines(lines, kListed));
  Strings gone;
  for (const auto& path : plan.gone) gone.push_back("  " + settled.display_path(path));
  if (!gone.empty())
    parts.push_back("Already without the change, which may have been moved or stashed:\n" +
                    some_lines(gone, kListed / 3));
  reply.text = join(parts, "\n");
  return reply;
}

std::string diff_of_undo(const SettledSession& settled, Store& store, const UndoPlan& plan,
                         const ReviewOptions& options, Json& changes) {
  DiffLines lines(options);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const RestoreStep& step = plan.steps[i];
    if (is_in_git(step.path) || !step.source.empty() || Walk::to(*settled.policy, step.path).view() == View::Hidden)
      continue;
    const Patch patch = patch_between(side_of_diff(store, step.from), side_of_diff(store, step.to));
    changes[i]["patch"] = join(patch.lines, "\n");
    lines.add(settled.display_path(step.path), step.from.mode, step.to.mode, patch);
  }
  return lines.text("undo --dry-run");
}

}  // namespace cordon
