#include "session/requests.hpp"

#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "session/journal.hpp"

namespace cordon {

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
NLOHMANN_JSON_SERIALIZE_ENUM(Request::State, {{Request::State::Refused, "refused"},
                                              {Request::State::Waiting, "waiting"},
                                              {Request::State::Declined, "declined"},
                                              {Request::State::Granted, "granted"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kind, target, shape, reason, state, number, time)

namespace {

constexpr size_t kKept = 300;

std::string requests_file(const SessionDir& session) { return session.file("requests.json"); }

}  // namespace

std::string Request::text(const std::string& home) const {
  std::string word = escape_controls(target.starts_with('/') ? abbreviate(target, home) : target);
  const bool dotted = contains(name_of(target), ".");
  if (shape == "directory" && dotted) word += "/";
  // The agent chooses the name, which must not read as an option.
  if (word.find_first_of("'\"\\") != std::string::npos || contains(word, " ")) word = shell_quote(word);
  return fmt::format("{} {}{}", kind, word, shape == "file" && !dotted ? " --file" : "");
}

std::vector<Request> load_requests(const SessionDir& session) {
  const Json stored = read_stored(requests_file(session), "delete it");
  try {
    return stored.is_null() ? std::vector<Request>{} : stored.at("requests").get<std::vector<Request>>();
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
  auto found = std::find_if(all.begin(), all.end(), [&](const Request& each) {
    return each.kind == wanted.kind && each.target == wanted.target;
  });
  if (found != all.end() && !change) return *found;
  if (found == all.end()) {
    // A number is never used again: the human may be about to type it.
    const uint64_t number = all.empty() ? 1 : all.back().number + 1;
    const auto oldest =
        std::find_if(all.begin(), all.end(), [](const Request& each) { return each.state != Request::State::Waiting; });
    if (all.size() >= kKept && oldest != all.end()) all.erase(oldest);
    found = all.insert(all.end(), {wanted.kind, wanted.target, wanted.shape, "", {}, number, now_ms()});
  }
  if (change) change(*found, all);
  write_stored(requests_file(session), {{"requests", all}});
  return *found;
}

std::string report_refusal(const SessionDir& session, const std::string& home, const Refusal& refusal) {
  Verdict verdict = refusal.verdict;
  Json entry = refusal.details;
  entry.update({{"tool", refusal.tool}, {"kind", refusal.kind}, {"target", refusal.target}, {"rule", verdict.rule}});
  if (!verdict.remedy.empty()) {
    const size_t space = verdict.remedy.find(' ');
    Request wanted{verdict.remedy.substr(0, space), verdict.remedy.substr(space + 1), refusal.shape};
    if (is_one_of(wanted.kind, {"read", "write", "socket"})) wanted.target = refusal.target;
    entry["remedy"] = {{"kind", wanted.kind}, {"target", wanted.target}};
    verdict.remedy = wanted.text(home);
    try {
      const Request stored = store_request(session, wanted);
      entry["number"] = stored.number;
      verdict.remedy = fmt::format("{}  (or /cordon:allow {})", stored.text(home), stored.number);
    } catch (const Error&) {
      // The long form does without a number.
    }
  }
  journal_if_possible(session, "refusal", std::move(entry));
  return refusal_text(refusal.action, verdict);
}

}  // namespace cordon
