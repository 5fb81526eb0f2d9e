#include "workspace/store/checkpoints.hpp"

namespace cordon {
namespace {

Segment segment_in(const Database::Row& row) {
  Segment segment{row.number(0),
                  static_cast<uint64_t>(row.number(2)),
                  top_from(row.bytes(3)),
                  top_from(row.bytes(4)),
                  static_cast<Segment::Certainty>(row.number(5)),
                  row.list(6),
                  row.list(7)};
  const Strings listed = row.list(8);
  for (size_t i = 0; i + 1 < listed.size(); i += 2) segment.listed.push_back({listed[i], listed[i + 1]});
  segment.count = row.number(9);
  return segment;
}

std::string_view top_value(const TreeEntry& top) { return top.mode == 0 ? "" : bytes_of(top.id); }

int64_t signed_value(uint64_t number) { return static_cast<int64_t>(number); }

}  // namespace

std::vector<Checkpoint> Checkpoints::of(const std::string& session) const {
  std::vector<Checkpoint> list;
  database_.run("SELECT * FROM checkpoints WHERE session = ? ORDER BY number", {session},
                [&](const Database::Row& row) {
                  list.push_back({session, static_cast<uint64_t>(row.number(1)), row.number(2), top_from(row.bytes(3)),
                                  row.text(4), row.text(5), row.number(6) != 0, row.number(7) != 0, row.number(8) != 0,
                                  row.text(9)});
                });
  return list;
}

uint64_t Checkpoints::number_of(const std::string& session, const std::string& writer) const {
  return database_.number("SELECT number FROM checkpoints WHERE session = ? AND writer = ?", {session, writer});
}

bool Checkpoints::has_any(const std::string& session) const {
  return database_.run("SELECT 1 FROM checkpoints WHERE session = ? LIMIT 1", {session}) > 0;
}

Strings Checkpoints::sessions() const {
  Strings ids;
  database_.run("SELECT session FROM checkpoints GROUP BY session ORDER BY max(time)", {},
                [&](const Database::Row& row) { ids.push_back(row.text(0)); });
  return ids;
}

uint64_t Checkpoints::add(const Checkpoint& c) {
  const int64_t number =
      c.number != 0 ? signed_value(c.number)
                    : database_.number("SELECT max(number) FROM checkpoints WHERE session = ?", {c.session}) + 1;
  database_.run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                {c.session, number, c.time, top_value(c.top), c.before, c.writer, int64_t{c.by_verb},
                 int64_t{c.only_by_number}, int64_t{c.pruned}, c.unfinished});
  return number;
}

void Checkpoints::set_unfinished(const std::string& session, uint64_t number, const std::string& request) {
  database_.run("UPDATE checkpoints SET unfinished = ? WHERE session = ? AND number = ?",
                {request, session, signed_value(number)});
}

void Checkpoints::remove(const std::string& session, uint64_t number) {
  database_.run("DELETE FROM segments WHERE session = ? AND number = ?", {session, signed_value(number)});
  database_.run("DELETE FROM checkpoints WHERE session = ? AND number = ?", {session, signed_value(number)});
}

void Checkpoints::remove_session(const std::string& session) {
  database_.run("DELETE FROM segments WHERE session = ?", {session});
  database_.run("DELETE FROM checkpoints WHERE session = ?", {session});
}

std::vector<Segment> Checkpoints::segments(const std::string& session, uint64_t first) const {
  std::vector<Segment> found;
  database_.run("SELECT * FROM segments WHERE session = ? AND number >= ? ORDER BY position",
                {session, signed_value(first)}, [&](const Database::Row& row) { found.push_back(segment_in(row)); });
  return found;
}

std::vector<std::pair<std::string, Segment>> Checkpoints::planned_segments() const {
  std::vector<std::pair<std::string, Segment>> found;
  database_.run("SELECT * FROM segments WHERE certainty = ?", {static_cast<int64_t>(Segment::Certainty::Planned)},
                [&](const Database::Row& row) { found.emplace_back(row.text(1), segment_in(row)); });
  return found;
}

std::optional<Segment> Checkpoints::latest_segment(const std::string& session) const {
  std::optional<Segment> found;
  database_.run("SELECT * FROM segments WHERE session = ? ORDER BY position DESC LIMIT 1", {session},
                [&](const Database::Row& row) { found = segment_in(row); });
  return found;
}

int64_t Checkpoints::put_segment(const std::string& session, const Segment& s) {
  Strings listed;
  for (const auto& [kind, path] : s.listed) listed.insert(listed.end(), {kind, path});
  return database_.number(
      "INSERT OR REPLACE INTO segments VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING position",
      {s.order, session, signed_value(s.number), top_value(s.from), top_value(s.to), static_cast<int64_t>(s.certainty),
       Database::list_value(s.shared), Database::list_value(s.lost), Database::list_value(listed),
       signed_value(s.count)});
}

void Checkpoints::remove_segment(const std::string& session, const Segment& segment) {
  database_.run("DELETE FROM segments WHERE position = ?", {segment.order});
  if (database_.run("SELECT 1 FROM segments WHERE session = ? AND number = ?",
                    {session, signed_value(segment.number)}) == 0)
    remove(session, segment.number);
}

}  // namespace cordon
