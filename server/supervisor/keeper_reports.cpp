// What the keeper tells: the model and the user of events, and a verb of the session's state.

#include "os/error.hpp"
#include "os/path.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "supervisor/keeper.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxNotices = 20;

}  // namespace

Announce Keeper::announcer() {
  return [this](const std::string& event, Json fields, const std::string& text) {
    announce(event, std::move(fields), text);
  };
}

void Keeper::announce(const std::string& event, Json fields, const std::string& text) {
  journal_if_possible(session_, event, std::move(fields));
  leave_notice(session_, Audience::User, text);
  tell_model(text);
}

/// It reads it in the output of a call that is under way, or else with the host's next event or the next call.
void Keeper::tell_model(const std::string& text) {
  const auto open = std::find_if(calls_.rbegin(), calls_.rend(), [](const auto& entry) { return entry.second.open; });
  Strings* output = ending_notices_ ? &*ending_notices_ : nullptr;
  if (output == nullptr && open != calls_.rend()) output = &open->second.notices;
  if (output == nullptr && is_one_of(record_.host, {"", "mcp"})) output = &undelivered_;
  if (output == nullptr) {
    leave_notice(session_, Audience::Model, text);
  } else if (output->size() < kMaxNotices) {
    add_once(*output, text);
  }
}

/// The file may be the work of another session that was allowed to write it.
void Keeper::tell_other_sessions(const std::string& path, const std::string& text) const {
  for (const SessionDir& other : SessionDir::all(session_.state())) {
    if (other.id() == session_.id() || !exists(control_socket(other))) continue;
    const std::string project =
        text_of(parse_json(read_file(other.record_file(), 16 * kMaxDocument).value_or("")), "project");
    if (project.empty() || !within(path, project)) continue;
    for (const Audience audience : {Audience::User, Audience::Model})
      leave_notice(other, audience, fmt::format("the session {} {}", session_.id(), text));
  }
}

std::string Keeper::report_limit(const std::string& limit) {
  journal_if_possible(session_, "refusal",
                      {{"tool", "shell"}, {"kind", "limit"}, {"target", limit}, {"rule", "the profile's limit"}});
  return fmt::format("refused to use more than {}\n        to allow it, the user can raise that limit in the profile",
                     limit);
}

Strings Keeper::explain(const FailedCommand& failed) {
  Strings texts;
  if (!loaded_.policy) return texts;
  std::set<uint16_t> own_ports;
  for (const auto& [inside, outside] : egress_->gateway().published_ports()) own_ports.insert(outside);
  for (const Refusal& refusal : refusals_behind(failed, *loaded_.policy, record_, own_ports))
    texts.push_back(report_refusal(session_, record_.home, refusal));
  for (const auto& limit : limiter_->hit(failed.output)) texts.push_back(report_limit(limit));
  return texts;
}

Json Keeper::status() {
  settle();
  Json status{{"backend", backend_->name()},
              {"summary", backend_->summary()},
              {"gaps", Json::array()},
              {"jobs", Json::array()}};
  const auto add_gap = [&](const std::string& id, const std::string& text) {
    status["gaps"].push_back({{"id", id}, {"text", text}});
  };
  for (const Gap& gap : backend_->gaps()) add_gap(gap.id, gap.text);
  try {
    status["obstacle"] = Admission::obstacle(record_, current(), *backend_);
    status["warnings"] = loaded_.warnings;
  } catch (const Error& error) {
    status["obstacle"] = error.what();
    status["warnings"] = Json::array();
  }
  for (const auto& problem : egress_->gateway().problems()) add_gap("gateway", problem);
  status["limits"] = limiter_->status();
  status["ports"] = Json::array();
  for (const auto& [inside, outside] : egress_->gateway().published_ports())
    status["ports"].push_back({{"port", inside}, {"host_port", outside}});
  if (monitor_.scanning()) {
    add_gap("scanning",
            "the system is out of file watches, so the project is scanned on every call; on Linux, raise "
            "fs.inotify.max_user_watches");
  }
  if (const std::string limit = checkpointer_.limit(); !limit.empty()) add_gap("checkpoints", limit);
  for (const Job& job : backend_->jobs()) {
    const auto call = calls_.find(job.call);
    status["jobs"].push_back({{"pid", job.pid},
                              {"call", job.call},
                              {"command", escape_controls(job.command.substr(0, 200))},
                              {"grants", call == calls_.end() ? Strings{} : call->second.grants},
                              {"older_policy", call == calls_.end() || call->second.policy != loaded_.policy}});
  }
  return status;
}

}  // namespace cordon
