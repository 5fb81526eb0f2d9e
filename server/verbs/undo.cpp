#include <algorithm>

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/journal.hpp"
#include "session/stored.hpp"
#include "verbs/review.hpp"
#include "workspace/undo/history.hpp"
#include "workspace/undo/restore.hpp"

namespace cordon {
namespace {

constexpr size_t kLabelBytes = 80;

std::string describe(const Checkpoint& checkpoint) {
  std::string label = checkpoint.before;
  if (label.size() > kLabelBytes) label = label.substr(0, start_of_character(label, kLabelBytes)) + "…";
  return fmt::format("{}  before {}", local_time(checkpoint.time), escape_controls(label));
}

/// The number of an undo that did not finish, and of the checkpoint that it made first.
struct Unfinished {
  uint64_t target = 0;
  uint64_t way_back = 0;
};

Unfinished read_unfinished(const std::string& file) {
  const Json stored = read_stored(file, "delete it");
  return stored.is_null() ? Unfinished{}
                          : Unfinished{stored.value("target", uint64_t{0}), stored.value("way_back", uint64_t{0})};
}

Reply describe_steps(const SettledSession& settled, const std::vector<RestoreStep>& steps) {
  Reply reply{"", {{"changes", Json::array()}, {"left", Json::array()}}};
  Strings done;
  Strings left;
  for (const RestoreStep& step : steps) {
    const std::string why_not = step.left + step.failed;
    const std::string git = git_directory_of(step.path);
    const char* kind = step.from.mode == 0 ? "restored" : (step.to.mode == 0 ? "removed" : "reverted");
    if (!why_not.empty()) {
      reply.json["left"].push_back({{"path", step.path}, {"reason", why_not}});
      left.push_back(fmt::format("  {}: {}", settled.display_path(step.path), why_not));
      if (!step.failed.empty()) reply.status = 1;
      continue;
    }
    reply.json["changes"].push_back({{"path", step.path}, {"kind", kind}});
    const bool directory = step.from.is_directory() || step.to.is_directory();
    const std::string branch = git_branch_in(step.path);
    if (git.empty()) {
      done.push_back(fmt::format("  {:<9} {}{}", kind, settled.display_path(step.path), directory ? "/" : ""));
    } else if (!branch.empty() && !directory) {
      done.push_back(fmt::format("  {:<9} the branch {}", kind, escape_controls(branch)));
    } else {
      add_once(done, fmt::format("  {:<9} git's own files in {}", "reverted", settled.display_path(git)));
    }
  }
  reply.text = some_lines(done, kListed);
  if (!left.empty()) reply.text += (done.empty() ? "" : "\n") + ("Left as it is:\n" + some_lines(left, kListed));
  return reply;
}

}  // namespace

Reply list_undo(const SessionDir& session, const ReviewOptions& options) {
  const SettledSession settled(session, options.report);
  Reply reply{"", {{"checkpoints", Json::array()}}};
  Strings lines;
  for (const Checkpoint& checkpoint : list_checkpoints(session, settled.record.project)) {
    reply.json["checkpoints"].push_back(
        {{"number", checkpoint.number}, {"time", iso_time(checkpoint.time)}, {"before", checkpoint.before}});
    lines.push_back(fmt::format("{:>4}  {}", checkpoint.number, describe(checkpoint)));
  }
  if (options.in_host && lines.size() > kListed + 2) {
    lines.erase(lines.begin() + 2, lines.end() - kListed);
    lines[1] = "      … `cordon undo --list` in a terminal shows them all";
  }
  reply.text =
      lines.empty() ? "There are no checkpoints yet." : join(lines, "\n") + "\n/cordon:undo N goes back to one.";
  return reply;
}

Reply undo(const SessionDir& session, uint64_t number, const ReviewOptions& options) {
  SettledSession settled(session, options.report);
  const SessionState& record = settled.record;
  const Json nothing{{"checkpoint", nullptr}, {"changes", Json::array()}, {"left", Json::array()}};
  if (list_checkpoints(session, record.project).empty()) {
    return {"There is nothing to undo: this session has no checkpoint. /cordon:discard drops held changes.", nothing,
            1};
  }
  History history(session, record, Upkeep::OneOff);
  const Fd held = history.hold();
  const Strings roots = checkpoint_roots(record);
  Progress scanning("making a checkpoint", options.report);
  try {
    history.record(roots, "", scanning);
  } catch (const Error& error) {
    fail("nothing was changed, because the project as it is now could not be saved first: {}", error.what());
  }
  if (!settled.link) history.close();

  const std::vector<Checkpoint> list = list_checkpoints(session, record.project);
  const std::string intent = history.file("undoing.json");
  Unfinished unfinished = read_unfinished(intent);
  const auto find = [&](uint64_t wanted) {
    return std::find_if(list.begin(), list.end(), [&](const Checkpoint& each) { return each.number == wanted; });
  };
  if (find(unfinished.target) == list.end() || (number != 0 && number != unfinished.target)) unfinished = {};
  if (number == 0 && unfinished.target == 0 && list.size() == 1)
    return {"There is nothing to undo: no call has changed the project.", nothing, 1};
  const auto target = number + unfinished.target == 0 ? list.end() - 1 : find(std::max(number, unfinished.target));
  if (target == list.end()) reject("there is no checkpoint {}; /cordon:undo --list shows them", number);

  const std::string checkout = checkout_of(record.project, record.home);
  const RestoreScope scope{*settled.policy, list.front().top,
                           checkout.empty() ? Strings{} : state_of_other_worktrees(checkout),
                           backend_named(record.backend).capabilities().guards_inside_writable};
  auto steps = plan_restore(history.objects(), history.latest(), target->top, scope);
  Strings guarded;
  bool any = false;
  for (const RestoreStep& step : steps) {
    any = any || step.left.empty();
    if (step.guarded && step.left.empty()) guarded.push_back(step.path);
  }
  if (any && unfinished.target == 0) {
    // In this order, a run that is cut short in between is finished, not reversed, by the next.
    write_stored(intent, {{"target", target->number}, {"way_back", list.back().number + 1}});
    unfinished.way_back = history.list_latest(fmt::format("/cordon:undo {}", target->number));
  } else if (any && unfinished.way_back > list.back().number) {
    history.list_latest(fmt::format("/cordon:undo {}", target->number));
  }
  settled.expect_writes(guarded);
  Progress restoring("restoring", options.report);
  Strings written;
  for (const RestoreStep& step : steps) {
    if (step.left.empty()) written.push_back(step.path);
  }
  OwnWriteLog own_writes(session);
  own_writes.before(written);
  restore(history.objects(), steps, restoring);
  own_writes.after();

  Reply reply = describe_steps(settled, steps);
  reply.json["checkpoint"] = target->number;
  const std::string where = fmt::format("checkpoint {} ({})", target->number, describe(*target));
  if (reply.status != 0) {
    reply.text =
        fmt::format("The project is partly back at {}:\n{}\nThe same command finishes the job.", where, reply.text);
    return reply;
  }
  reply.text = fmt::format("The project is {} at {}{}{}", any ? "back" : "already", where,
                           reply.text.empty() ? "." : ":\n", reply.text);
  if (unfinished.way_back != 0) {
    reply.json["way_back"] = unfinished.way_back;
    reply.text += fmt::format("\nTo take this back: /cordon:undo {}.", unfinished.way_back);
    if (target != list.begin()) reply.text += " To go further back: /cordon:undo --list.";
    try {
      history.record(roots, "", scanning);
      if (!settled.link) history.close();
    } catch (const Error&) {
      // The next call tries again, and says so.
    }
    reply.text +=
        settled.conclude(UndoEvent{target->number, reply.json["changes"].size()},
                         fmt::format("the user has put the project back as it was before {}; read files again "
                                     "before you edit them",
                                     escape_controls(target->before)));
  }
  unlink(intent.c_str());
  return reply;
}

}  // namespace cordon
