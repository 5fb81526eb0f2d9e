#include "git/checkout.hpp"
#include "guard/own_version.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "sandbox/backend_kind.hpp"
#include "verbs/undo_list.hpp"
#include "verbs/undo_report.hpp"
#include "workspace/undo/restore.hpp"
#include "workspace/undo/revision.hpp"

namespace cordon {
namespace {

Reply nothing_to_undo(const std::string& why) {
  return {"There is nothing to undo: " + why,
          {{"checkpoint", nullptr}, {"changes", Json::array()}, {"left", Json::array()}},
          1};
}

/// Which calls to take back.
struct UndoRequest {
  uint64_t number = 0;
  bool exact = false;
  Strings paths = {};

  std::string stored() const {
    return fmt::format("{} {}{}{}", number, exact ? "exact" : "calls", '\0', Database::list_value(paths));
  }
  static UndoRequest from_stored(const std::string& text) {
    const Strings parts = split(text, '\0');
    if (parts.empty()) return {};
    return {std::strtoull(text.c_str(), nullptr, 10), parts[0].ends_with("exact"), {parts.begin() + 1, parts.end()}};
  }
};

class Undo {
 public:
  /// The calls are those of `owner`, which is the settled session or an earlier one.
  Undo(SettledSession& settled, const SessionDir& owner, const ReviewOptions& options)
      : settled_(settled), owner_(owner), record_(owner.load()), options_(options) {
    try {
      revision_.emplace(owner, record_, options.report);
    } catch (const Error& error) {
      fail("nothing was changed, because the project as it is now could not be saved first: {}", error.what());
    }
    list_ = store().checkpoints.of(owner.id());
  }

  Reply run(const UndoOptions& asked) {
    const bool chosen = choose(asked);
    Reply reply = chosen ? carry_out(asked.dry_run)
                         : nothing_to_undo(request_.paths.empty() ? "no call has changed the project."
                                                                  : "no call has changed that.");
    if (!chosen) reply.text += left_out_after(0);
    if (const std::string& damage = revision_->history().damage(); !damage.empty())
      reply.text += "\nNote: " + damage + ".";
    return reply;
  }

 private:
  Store& store() { return revision_->history().store(); }
  const Checkpoint& numbered(uint64_t number) const {
    const auto found =
        std::find_if(list_.begin(), list_.end(), [&](const auto& each) { return each.number == number; });
    if (found == list_.end()) reject("there is no checkpoint {}; /cordon:undo --list shows them", number);
    return *found;
  }

  bool changes_paths(const Checkpoint& checkpoint) {
    for (const Segment& segment : store().checkpoints.segments(owner_.id(), checkpoint.number)) {
      if (segment.number != checkpoint.number) continue;
      for (const PathChange& change : store().trees.changes(segment.from, segment.to)) {
        if (UndoScope{request_.paths, {}, {}}.covers(change.path)) return true;
      }
    }
    return false;
  }

  /// False if there is no call to take back.
  bool choose(const UndoOptions& asked) {
    request_ = {asked.number, asked.exact, settled_.select(options_).paths};
    if (asked.number != 0) return true;
    if (!asked.exact && request_.paths.empty() && list_.back().unfinished.find('\0') != kNone) {
      request_ = UndoRequest::from_stored(list_.back().unfinished);
      return true;
    }
    const auto last = std::find_if(list_.rbegin(), list_.rend(), [&](const Checkpoint& each) {
      return each.number > 1 && !each.only_by_number && (request_.paths.empty() || changes_paths(each));
    });
    request_.number = last == list_.rend() ? 0 : last->number;
    return request_.number != 0;
  }

  std::vector<Segment> segments_since(const Checkpoint& target) {
    std::vector<Segment> segments = store().checkpoints.segments(owner_.id(), target.number);
    if (request_.exact) {
      const bool first_format = !segments.empty() && segments[0].certainty == Segment::Certainty::FirstFormat;
      return {{.from = target.top,
               .to = revision_->history().present(),
               .certainty = first_format ? Segment::Certainty::FirstFormat : Segment::Certainty::Unheard}};
    }
    std::erase_if(segments, [&](const Segment& each) {
      return each.number != target.number && numbered(each.number).only_by_number;
    });
    return segments;
  }

  Reply carry_out(bool dry_run) {
    const Checkpoint& target = numbered(request_.number);
    if (target.top.mode == 0 || (target.pruned && request_.exact))
      reject("checkpoint {} has been pruned; /cordon:undo --list shows the others", target.number);
    const std::string checkout = checkout_of(record_.project, record_.home);
    const UndoScope scope{request_.paths, checkout.empty() ? Strings{} : state_of_other_worktrees(checkout),
                          record_.home};
    const GuardRules guards{*settled_.policy, list_.front().top,
                            backend_named(record_.backend).capabilities().guards_inside_writable};
    const std::vector<Segment> segments = segments_since(target);
    UndoPlan plan = plan_undo(store(), revision_->history().present(), segments, scope, guards);
    const uint64_t way_back = dry_run ? 0 : change_files(plan);

    Reply reply = report_undo(settled_, plan, dry_run ? std::map<std::string, std::string>() : keep_versions(plan));
    reply.json["checkpoint"] = target.number;
    reply.json["session"] = owner_.id();
    const bool changes = !reply.json["changes"].empty();
    reply.text = heading(target, dry_run, changes, reply.status) + (reply.text.empty() ? "." : ":\n") + reply.text +
                 caveats(target, segments);
    if (dry_run) reply.text += diff_of_undo(settled_, store(), plan, options_, reply.json["changes"]);
    if (!finished_) reply.text += "\nThe same command finishes the job.";
    if (way_back == 0) return reply;
    reply.json["way_back"] = way_back;
    reply.text += fmt::format("\nTo take this back: {}.", command_for(way_back));
    if (target.number > 2) reply.text += " To go further back: /cordon:undo --list.";
    return reply;
  }

  std::string command_for(uint64_t number) const {
    return fmt::format("/cordon:undo {}{}", number,
                       owner_.id() == settled_.session.id() ? "" : " --session " + owner_.id());
  }

  std::string heading(const Checkpoint& target, bool dry_run, bool changes, int status) const {
    const std::string where =
        fmt::format("checkpoint {}{} ({})", target.number,
                    owner_.id() == settled_.session.id() ? "" : " of an earlier session", describe_checkpoint(target));
    if (dry_run) return fmt::format("Going back to {} would change {}", where, changes ? "this" : "nothing");
    if (!changes)
      return (status == 0 ? "Nothing is left to take back since " : "Nothing was taken back since ") + where;
    if (target.by_verb && target.number == list_.back().number && target.before.starts_with("/cordon:undo") &&
        status == 0 && request_.paths.empty())
      return "Took back the last undo, so what it had removed is there again; that is " + where;
    if (request_.exact) return fmt::format("The project is {}back at {}", status == 0 ? "" : "partly ", where);
    return fmt::format("Took back {}what the session has done {}since {}", status == 0 ? "" : "part of ",
                       request_.paths.empty() ? "" : "there ", where);
  }

  std::string caveats(const Checkpoint& target, const std::vector<Segment>& segments) const {
    std::string text;
    const auto own = OwnVersion::all(owner_);
    if (std::any_of(own.begin(), own.end(), [](const OwnVersion& each) { return !each.differences().empty(); }))
      text +=
          "\nThe held changes to protected files stay held; /cordon:diff shows them, and /cordon:discard drops them.";
    if (request_.exact) return text;
    if (std::any_of(segments.begin(), segments.end(),
                    [](auto& each) { return each.certainty != Segment::Certainty::Heard; }))
      text +=
          "\nCordon could not tell who wrote what during these calls, so this covers all that changed in that time.";
    return text + left_out_after(target.number);
  }

  std::string left_out_after(uint64_t number) const {
    std::string text;
    for (const Checkpoint& each : list_) {
      if (each.number <= number) continue;
      if (each.only_by_number)
        text +=
            fmt::format("\nThe {} may be yours, and stay; {} takes them back.", each.before, command_for(each.number));
      if (each.top.mode == 0)
        text += fmt::format("\nThe changes after checkpoint {} have been pruned, and stay.", each.number);
    }
    return text;
  }

  /// Returns the number of the checkpoint that takes it back, or 0 if nothing has changed.
  uint64_t change_files(UndoPlan& plan) {
    const bool resumes = list_.back().unfinished == request_.stored();
    if (plan.steps.empty() && !resumes) return 0;
    Trees& trees = store().trees;
    const TreeEntry& present = revision_->history().present();
    const std::string label = fmt::format("/cordon:undo {}{}", request_.number, request_.exact ? " --exact" : "");
    const uint64_t number = revision_->begin(label, request_.stored(), plan.entries(trees, present));
    Strings guarded;
    Strings written;
    for (const RestoreStep& step : plan.steps) {
      if (step.guarded) guarded.push_back(step.path);
      written.push_back(step.path);
    }
    settled_.expect_writes(guarded);
    OwnWriteLog own_writes(settled_.session);
    own_writes.before(written);
    Progress progress("restoring", options_.report);
    restore(store().objects, plan.steps, progress);
    own_writes.after();
    finished_ = std::all_of(plan.steps.begin(), plan.steps.end(), [](const auto& step) { return step.failed.empty(); });
    return revision_->end(plan.entries(trees, present), finished_) ? number : 0;
  }

  /// Puts the earlier version of each file that stays as it is where the user can compare the two.
  std::map<std::string, std::string> keep_versions(const UndoPlan& plan) {
    std::map<std::string, std::string> kept;
    for (const auto& [path, why] : plan.left) {
      const TreeEntry& earlier = why.earlier;
      if (!earlier.is_file() || kept.size() == kListed) continue;
      const bool inside = within(path, record_.project);
      const std::string copy =
          owner_.file(fmt::format("before/{}{}", request_.number, path.substr(inside ? record_.project.size() : 0)));
      try {
        put_file(copy, S_IFREG | 0600, [&](const Sink& sink) { store().objects.read(earlier.id, sink); });
        kept[path] = copy;
      } catch (const Error&) {
        // The checkpoint has it, if anything does.
      }
    }
    return kept;
  }

  SettledSession& settled_;
  SessionDir owner_;
  SessionState record_;
  const ReviewOptions& options_;
  std::optional<Revision> revision_;
  std::vector<Checkpoint> list_;
  UndoRequest request_;
  bool finished_ = true;
};

}  // namespace

Reply undo(const SessionDir& session, const UndoOptions& asked, const ReviewOptions& options) {
  SettledSession settled(session, options.report);
  const SessionState& record = settled.record;
  const bool looks_back = asked.number == 0 && !has_calls_to_undo(session, record.project);
  const std::vector<SessionDir> earlier = looks_back ? earlier_sessions(session, record) : std::vector<SessionDir>();
  const SessionDir& owner = earlier.empty() ? session : earlier.front();
  if (list_checkpoints(owner, record.project).empty() && !exists(mark_log_of(owner)))
    return nothing_to_undo("this session has no checkpoint. /cordon:discard drops held changes.");
  Reply reply = Undo(settled, owner, options).run(asked);
  if (!reply.json.contains("way_back")) return reply;
  reply.text += settled.conclude(
      UndoEvent{reply.json["checkpoint"].get<uint64_t>(), reply.json["changes"].size()},
      "the user has taken back changes to the project with undo; read files again before you edit them");
  return reply;
}

}  // namespace cordon
