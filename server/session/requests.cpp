#include "session/requests.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/objections.hpp"
#include "session/journal.hpp"
#include "session/stored.hpp"

namespace cordon {

namespace {

constexpr size_t kKept = 300;

struct StoredRequest {
  AccessKind kind = {};
  std::string target;
  Shape shape = {};
  std::string reason;
  Request::State state = {};
  uint64_t number = 0;
  int64_t time = 0;
  CORDON_FIELDS(kind, target, shape, reason, state, number, time)
};

std::string requests_file(const SessionDir& session) { return session.file("requests.json"); }

}  // namespace

std::string Request::text(const std::string& home) const {
  const std::string& target = target_of(access);
  std::string word = escape_controls(target.starts_with('/') ? abbreviate(target, home) : target);
  const bool dotted = contains(name_of(target), ".");
  if (shape == Shape::Directory && dotted) word += "/";
  // The agent chooses the name, which must not read as an option.
  if (word.find_first_of("'\"\\") != std::string::npos || contains(word, " ")) word = shell_quote(word);
  return fmt::format("{} {}{}", word_for(kind_of(access)), word, shape == Shape::File && !dotted ? " --file" : "");
}

std::vector<Request> load_requests(const SessionDir& session) {
  const Json stored = read_stored(requests_file(session), "delete it");
  try {
    std::vector<StoredRequest> list;
    if (!stored.is_null()) read_json(stored.at("requests"), list);
    std::vector<Request> requests;
    for (const StoredRequest& each : list)
      requests.push_back(
          {make_access(each.kind, each.target), each.shape, each.reason, each.state, each.number, each.time});
    return requests;
  } catch (const Json::exception&) {
    fail("{} is damaged; delete it", requests_file(session));
  }
}

Request find_request(const SessionDir& session, uint64_t number) {
  for (Request& request : load_requests(session)) {
    if (request.number == number) return std::move(request);
  }
  reject("there is no refusal or request {}; /cordon:log --denied lists them", number);
}

Request store_request(const SessionDir& session, const Request& wanted,
                      const std::function<void(Request&, const std::vector<Request>&)>& change) {
  const Fd lock = lock_file(session.file("requests.lock"));
  std::vector<Request> all = load_requests(session);
  auto found = std::find_if(all.begin(), all.end(), [&](const Request& each) { return each.access == wanted.access; });
  if (found != all.end() && !change) return *found;
  if (found == all.end()) {
    // A number is never used again: the human may be about to type it.
    const uint64_t number = all.empty() ? 1 : all.back().number + 1;
    const auto oldest =
        std::find_if(all.begin(), all.end(), [](const Request& each) { return each.state != Request::State::Waiting; });
    if (all.size() >= kKept && oldest != all.end()) all.erase(oldest);
    found = all.insert(all.end(), {wanted.access, wanted.shape, "", {}, number, now_ms()});
  }
  if (change) change(*found, all);
  std::vector<StoredRequest> list;
  for (const Request& each : all)
    list.push_back(
        {kind_of(each.access), target_of(each.access), each.shape, each.reason, each.state, each.number, each.time});
  write_stored(requests_file(session), {{"requests", json_of(list)}});
  return *found;
}

std::string report_refusal(const SessionDir& session, const Policy& policy, const Refusal& refusal,
                           RefusalEvent entry) {
  const Verdict verdict = without_useless_remedy(policy, refusal.verdict);
  entry.tool = refusal.tool;
  entry.kind = refusal_kind(refusal.access);
  entry.target = target_of(refusal.access);
  entry.rule = verdict.rule.text;
  std::string way_on = "no grant can allow this";
  if (const auto& remedy = verdict.remedy) {
    entry.remedy = {kind_of(*remedy), target_of(*remedy)};
    Request request{*remedy, refusal.shape};
    try {
      request = store_request(session, request);
      entry.number = request.number;
    } catch (const Error&) {
      // The long form does without a number.
    }
    way_on = "to allow it, the user can type: /cordon:allow " + request.text(policy.home);
    if (entry.number) way_on += fmt::format("  (or /cordon:allow {})", request.number);
    if (policy.headless)
      way_on = "nobody is there to allow it; a later run's profile would need: " + request.text(policy.home);
  }
  journal_if_possible(session, entry);
  return fmt::format("refused to {} ({})\n        {}", refusal.action, entry.rule, way_on);
}

}  // namespace cordon
