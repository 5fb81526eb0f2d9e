#include "session/directory.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"
#include "session/stored.hpp"

namespace cordon {
namespace {

constexpr int64_t kIdleLimitMs = int64_t{24} * 60 * 60 * 1000;

}  // namespace

bool is_session_id(std::string_view id) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !id.empty() && id.size() <= 128 && id[0] != '.' && id[0] != '-' && std::all_of(id.begin(), id.end(), plain);
}

std::string project_key(const std::string& project) { return fmt::format("{:016x}", name_hash(project)); }

SessionDir::SessionDir(std::string state, std::string id) : state_(std::move(state)), id_(std::move(id)) {
  if (!is_session_id(id_))
    reject("\"{}\" is no session id: use letters, digits, - _ and .", escape_controls(id_.substr(0, 200)));
}

std::vector<SessionDir> SessionDir::all(const std::string& state) {
  std::vector<std::pair<int64_t, std::string>> found;
  for (const auto& id : list_names(state + "/sessions")) {
    if (is_session_id(id) && SessionDir(state, id).exists())
      found.emplace_back(SessionDir(state, id).last_active(), id);
  }
  std::sort(found.begin(), found.end());
  std::vector<SessionDir> sessions;
  sessions.reserve(found.size());
  for (const auto& [time, id] : found) sessions.emplace_back(state, id);
  return sessions;
}

std::string SessionDir::directory() const { return state_ + "/sessions/" + id_; }

std::string SessionDir::file(std::string_view name) const { return (directory() + "/").append(name); }

bool SessionDir::exists() const { return cordon::exists(record_file()); }

SessionState SessionDir::load() const {
  const std::string fix =
      fmt::format("run `cordon session stop {}` in a terminal to set it aside and start afresh", id_);
  const Json content = read_stored(record_file(), fix);
  if (content.is_null()) fail("there is no session \"{}\"; `cordon session list` shows the live ones", id_);
  try {
    auto record = state_from(content);
    if (record.project.starts_with('/') && record.home.starts_with('/')) return record;
  } catch (const Json::exception&) {
    // reported below
  }
  fail("{} is damaged; {}", record_file(), fix);
}

std::optional<SessionState> SessionDir::load_if_sound() const {
  try {
    return load();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string SessionDir::project_if_legible() const {
  return text_of(parse_json(read_file(record_file(), 16 * kMaxDocument).value_or("")), "project");
}

void SessionDir::create(const std::function<SessionState()>& make,
                        const std::function<bool(const SessionState&)>& keep) const {
  if (exists() && keep(load())) return;
  const SessionState fresh = make();
  make_directories(directory());
  const Fd lock = lock_file(file("session.lock"));
  if (!exists() || !keep(load())) write_stored(record_file(), json_of_state(fresh));
}

SessionState SessionDir::update(const std::function<void(SessionState&)>& change) const {
  load();
  const Fd lock = lock_file(file("session.lock"));
  SessionState record = load();
  change(record);
  write_stored(record_file(), json_of_state(record));
  return record;
}

int64_t SessionDir::last_active() const {
  int64_t latest = 0;
  for (const auto& path : {record_file(), journal_file()}) {
    struct stat info {};
    if (stat(path.c_str(), &info) == 0) latest = std::max(latest, change_time_ns(info) / 1'000'000);
  }
  return latest;
}

bool SessionDir::is_live(const SessionState& record) const {
  if (record.owners.empty()) return !record.stopped && now_ms() - last_active() < kIdleLimitMs;
  return std::any_of(record.owners.begin(), record.owners.end(), [](const Owner& owner) { return owner.alive(); });
}

}  // namespace cordon
