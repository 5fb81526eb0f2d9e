#include "verbs/undo_list.hpp"

#include "os/time_text.hpp"
#include "workspace/undo/revision.hpp"

namespace cordon {
namespace {

constexpr size_t kLabelBytes = 80;
constexpr size_t kChangesNamed = 5;
constexpr size_t kEarlierSessions = 3;
constexpr size_t kEarlierCalls = 5;

struct CheckpointList {
  Json json = Json::array();
  Strings lines = {};
};

std::string describe_changes(const SettledSession& settled, const std::vector<ListedChange>& listed, size_t count) {
  Strings parts;
  for (size_t i = 0; i < listed.size(); ++i) {
    const bool same_kind = i > 0 && listed[i - 1].kind == listed[i].kind;
    parts.push_back((same_kind ? "" : listed[i].kind + " ") + settled.display_path(listed[i].path));
  }
  if (count > listed.size()) parts.push_back(fmt::format("and {} more", count - listed.size()));
  return parts.empty() ? "" : "\n        " + join(parts, ", ");
}

CheckpointList list_of(const SettledSession& settled, const SessionDir& session) {
  CheckpointList list;
  read_checkpoints(store_directory(session.state(), settled.record.project), [&](const Checkpoints& all) {
    std::map<uint64_t, Segment> sums;
    for (const Segment& segment : all.segments(session.id(), 1)) {
      Segment& sum = sums[segment.number];
      sum.count += segment.count;
      for (const ListedChange& change : segment.listed) {
        const auto is_it = [&](const ListedChange& each) { return each.path == change.path; };
        if (std::any_of(sum.listed.begin(), sum.listed.end(), is_it)) {
          --sum.count;
        } else if (sum.listed.size() < kChangesNamed) {
          sum.listed.push_back(change);
        }
      }
    }
    for (const Checkpoint& each : all.of(session.id())) {
      if (each.pruned) continue;
      const Segment& sum = sums[each.number];
      Json changes = Json::array();
      for (const auto& [kind, path] : sum.listed) changes.push_back({{"path", path}, {"kind", kind}});
      const Strings key = split(each.writer, '-');
      const auto call = key.size() == 3 && key[0] == "call" ? parse_number(key[1]) : std::nullopt;
      list.json.push_back({{"number", each.number},
                           {"call", call ? Json(*call) : Json()},
                           {"time", iso_time(each.time)},
                           {"before", each.before},
                           {"changes", changes},
                           {"changed", sum.count}});
      list.lines.push_back(fmt::format("{:>4}  {}{}", each.number, describe_checkpoint(each),
                                       describe_changes(settled, sum.listed, sum.count)));
    }
  });
  return list;
}

}  // namespace

std::string describe_checkpoint(const Checkpoint& checkpoint) {
  return fmt::format("{}  before {}", local_moment(checkpoint.time),
                     escape_controls(shortened(checkpoint.before, kLabelBytes)));
}

std::vector<SessionDir> earlier_sessions(const SessionDir& session, const SessionState& record) {
  std::vector<SessionDir> found;
  const std::vector<SessionDir> all = SessionDir::all(session.state());
  for (auto other = all.rbegin(); other != all.rend() && found.size() < kEarlierSessions; ++other) {
    const auto theirs = other->id() == session.id() ? std::nullopt : other->load_if_sound();
    if (theirs && theirs->project == record.project && !other->is_live(*theirs) &&
        has_calls_to_undo(*other, record.project))
      found.push_back(*other);
  }
  return found;
}

Reply list_undo(const SessionDir& session, const ReviewOptions& options) {
  const SettledSession settled(session, options.report);
  const std::vector<SessionDir> earlier = earlier_sessions(session, settled.record);
  if (has_unrecorded_changes(session) || std::any_of(earlier.begin(), earlier.end(), has_unrecorded_changes))
    const Revision catching_up(session, settled.record, options.report);
  auto [json, lines] = list_of(settled, session);
  Reply reply{"", {{"checkpoints", json}, {"earlier", Json::array()}}};
  if (options.in_host && lines.size() > kListed / 2 + 2) {
    lines.erase(lines.begin() + 2, lines.end() - kListed / 2);
    lines[1] = "      … `cordon undo --list` in a terminal shows them all";
  }
  lines.emplace_back(lines.empty() ? "There are no checkpoints yet."
                                   : "/cordon:undo N takes back this session's calls from there on.");
  for (const SessionDir& other : earlier) {
    const CheckpointList list = list_of(settled, other);
    reply.json["earlier"].push_back({{"session", other.id()}, {"checkpoints", list.json}});
    lines.push_back(fmt::format("\nFrom an earlier session, with /cordon:undo N --session {}", other.id()));
    lines.insert(lines.end(), list.lines.end() - static_cast<ptrdiff_t>(std::min(list.lines.size(), kEarlierCalls)),
                 list.lines.end());
  }
  reply.text = join(lines, "\n");
  return reply;
}

}  // namespace cordon
