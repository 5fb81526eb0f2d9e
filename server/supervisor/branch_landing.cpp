#include "supervisor/branch_landing.hpp"

#include <fcntl.h>

#include "git/checkout.hpp"
#include "git/digest.hpp"
#include "git/names.hpp"
#include "loop/background.hpp"
#include "loop/workers.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/json_fields.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"
#include "session/journal.hpp"
#include "workspace/review/own_writes.hpp"
#include "workspace/review/pending.hpp"

namespace cordon {
namespace {

constexpr int kAnswerSeconds = 5;

/// An agent acts on these while it runs, so the agent must not choose even among the human's own versions.
bool configures_an_agent(const Policy& policy, const std::string& path) {
  const Strings names = components(policy.key(path.substr(within(path, policy.project) ? policy.project.size() : 0)));
  const auto is_agents = [](const std::string& name) {
    return is_one_of(name, {".claude", ".mcp.json", ".codex", ".agents", ".gemini", ".opencode", "opencode.json",
                            "opencode.jsonc", ".pi", "tui.json", "tui.jsonc", ".cursor", ".cordon.json"});
  };
  return std::any_of(names.begin(), names.end(), is_agents) ||
         std::any_of(policy.files.begin(), policy.files.end(),
                     [&](const FileRule& rule) { return rule.for_host && within(path, rule.path); });
}

/// The mounts of running jobs stay on a file that is not replaced.
void write_in_place(const std::string& path, const std::string& content, unsigned mode) {
  const Fd file = open_without_links(path, O_WRONLY | O_NONBLOCK);
  if (!file || !write_all(file.get(), content) || ftruncate(file.get(), static_cast<off_t>(content.size())) != 0 ||
      fchmod(file.get(), static_cast<mode_t>(mode & 0777)) != 0)
    fail_errno("cannot write {}", escape_controls(path));
}

}  // namespace

BranchLanding::BranchLanding(PolicyCache& cache, Backend& backend, PathGuard& guard, OwnPlaces& places)
    : cache_(cache), backend_(backend), guard_(guard), places_(places) {
  checkout_ = checkout_of(cache.record().project, cache.record().home);
  // If the agent makes a repository here, its branches have to be known as the agent's.
  if (checkout_.empty()) checkout_ = cache.record().project;
  own_directory_ = own_git_directory(checkout_);
  common_directory_ = common_git_directory(own_directory_);
}

void BranchLanding::before_call() {
  if (active_ || cache_.record().scratch) return;
  if (!log_) log_.emplace(cache_.session().state(), cache_.record().project, common_directory_);
  log_->observe(Who::Human);
  log_->begin_activity();
  active_ = true;
}

void BranchLanding::before_tool(const std::string& path) {
  if (!within(path, common_directory_)) return;
  before_call();
  tool_may_write_ = true;
}

void BranchLanding::on_idle() {
  if (!tool_may_write_ && std::exchange(active_, false)) log_->end_activity();
}

std::optional<BranchLanding::Candidate> BranchLanding::candidate_at(const OwnVersion& version,
                                                                    const std::string& path) const {
  if (!within(path, checkout_) || is_in_git(path) || configures_an_agent(*cache_.loaded().policy, path))
    return std::nullopt;
  const mode_t own = examine(version.own_of(path)).st_mode;
  Candidate candidate{path, version.place(), file_stamp(path), read_untrusted(version.own_of(path), kMaxDocument), {}};
  const auto real = read_untrusted(path, kMaxDocument);
  if ((own != 0 && !candidate.content) || (version.examine_real(path).st_mode != 0 && !real)) return std::nullopt;
  const auto id_of = [](const std::optional<std::string>& text) { return text ? git_hex_id(git_blob_id(*text)) : ""; };
  candidate.file = {path.substr(join_path(checkout_, "").size()), id_of(candidate.content),
                    (own & S_IXUSR) != 0 ? 0100755U : 0100644U, id_of(real)};
  return candidate;
}

std::vector<BranchLanding::Candidate> BranchLanding::copies_of_own_files(CallId id) const {
  const Policy& policy = *cache_.loaded().policy;
  std::vector<Candidate> copies;
  for (const OwnVersion& version : places_.written_by(id)) {
    const std::string worktree = checkout_of(parent_of(version.place()), policy.home);
    for (const auto& path : shares_repository(worktree, checkout_) ? version.differences() : Strings{}) {
      const std::string original = checkout_ + path.substr(worktree.size());
      if (is_in_git(path) || version.examine_real(path).st_mode != 0 ||
          !is_copy_of_protected(policy, version.own_of(path), original))
        continue;
      // A job could still change the session's version.
      Candidate copy{path, version.place(), file_stamp(path), read_untrusted(original, kMaxDocument), {}};
      copy.file.mode = examine(original).st_mode;
      if (copy.content) copies.push_back(std::move(copy));
    }
  }
  return copies;
}

Async<> BranchLanding::land(CallId id, BeforeWrite before_write) {
  if (!log_ || !cache_.loaded().policy) co_return;
  std::map<std::string, Candidate> candidates;
  off_t budget = kMaxMoved;
  LandingQuestion question{common_directory_, own_directory_, {}, {}};
  for (const OwnVersion& version : places_.written_by(id)) {
    for (const auto& path : version.differences()) {
      budget -= examine(version.own_of(path)).st_size;
      const auto candidate = budget >= 0 && escape_controls(path) == path ? candidate_at(version, path) : std::nullopt;
      if (!candidate) continue;
      question.files.push_back(candidate->file);
      candidates.emplace(candidate->file.path, *candidate);
    }
  }
  std::vector<Candidate> landing = copies_of_own_files(id);
  for (const Candidate& copy : landing)
    candidates.erase(copy.path.substr(std::min(copy.path.size(), checkout_.size() + 1)));
  if (!candidates.empty()) {
    log_->observe(Who::Agent);
    question.history = log_->history();
    const std::string file = cache_.session().file(fmt::format("landing-{}.json", id));
    replace_file(file, to_text(json_of(question)));
    const Command command{
        .arguments = {sibling_program("cordon"), "landing", file}, .environment = {}, .seconds = kAnswerSeconds};
    const Output output = co_await run_program(command);
    remove_file(file);
    const Json answer = parse_json(output.status == 0 ? output.text : "");
    for (const Json& path : member(answer, "paths")) {
      if (const auto found = candidates.find(path.get<std::string>()); found != candidates.end())
        landing.push_back(found->second);
    }
  }
  if (landing.empty()) co_return;
  // Whatever the call has planted goes first, so that it cannot pass for what lands.
  const bool idle = backend_.idle();
  guard_.sweep(Thoroughness::Thorough);
  uint64_t landed = 0;
  for (const Candidate& candidate : landing) {
    logging_failure([&] {
      before_write(candidate.path);
      write(candidate, idle);
      ++landed;
    });
  }
  guard_.sweep(Thoroughness::EventsOnly);
  if (landed > 0) journal_if_possible(cache_.session(), ApplyEvent{landed});
}

void BranchLanding::write(const Candidate& candidate, bool idle) {
  const std::string& path = candidate.path;
  const OwnVersion* version = places_.find(candidate.place);
  if (version == nullptr || file_stamp(path) != candidate.real_stamp) fail("{} has changed meanwhile", path);
  const bool is_new = version->examine_real(candidate.place).st_mode == 0;
  // A job could reach a new place before its mount does. So a place that went now could not come back either.
  if ((is_new || !exists(version->own_of(candidate.place))) && !idle) fail("{} cannot land while jobs run", path);
  if (is_new) places_.withdraw(*version);
  // The mode is the agent's to choose only as far as git records it.
  const unsigned mode = candidate.file.mode & (examine(version->own_of(path)).st_mode | S_IFREG | S_IRWXU);
  OwnWriteLog log(cache_.session());
  log.before({path});
  if (!candidate.content) {
    for (std::string at = path; within(at, candidate.place) && !exists(version->own_of(at)); at = parent_of(at)) {
      if (!remove_file(at)) break;
      guard_.release(at);
    }
  } else if (path == candidate.place && !is_new && !idle) {
    write_in_place(path, *candidate.content, mode);
  } else {
    put_file(path, mode, *candidate.content);
    if (is_new) guard_.adopt(candidate.place);
  }
  log.after();
}

}  // namespace cordon
