#include "hooks/pipeline.hpp"

#include "hooks/slash_verbs.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "sandbox/launch.hpp"
#include "session/journal.hpp"
#include "session/link.hpp"
#include "session/notices.hpp"

namespace cordon {
namespace {

constexpr const char* kAlreadyConfined =
    "cordon: nothing was changed: this whole agent runs inside a Cordon sandbox, which only `cordon` in another "
    "terminal can change";

constexpr const char* kHowToAsk =
    "- When the sandbox hinders a call, a line from cordon says what was refused and how the user can allow it.\n"
    "- You cannot widen the sandbox, so do not look for a way round. Ask with Cordon's `request_access` tool, or ask "
    "the user to type the /cordon:allow command that the refusal names. Then try again.";
constexpr const char* kNobodyToAsk =
    "- When the sandbox hinders a call, a line from cordon says what was refused.\n"
    "- You cannot widen the sandbox, so do not look for a way round. Nobody is there to ask: do what you can without "
    "it, and say in your answer what was refused.";

/// Tells the model what it may do and how to ask.
std::string briefing(const SessionState& record) {
  return fmt::format(
      "Cordon confines your tool calls in an OS sandbox (profile: {}).\n"
      "- Work in the project {} and in $TMPDIR. Other places are read-only, or hold your writes in a layer for the "
      "user to review. Secrets such as ~/.ssh are hidden, and only allowed hosts can be reached. Git hooks, and agent "
      "and editor settings, are protected.\n"
      "{}",
      record.profile_text(), escape_controls(record.project), record.headless.empty() ? kHowToAsk : kNobodyToAsk);
}

std::string opening(const SessionState& record, const std::string& verb_prefix) {
  const size_t grants = record.grants.size();
  return fmt::format("on, with the profile {}{}. {}help lists the commands", record.profile_text(),
                     grants == 0 ? "" : fmt::format(" and {} grant{}", grants, grants == 1 ? "" : "s"), verb_prefix);
}

class Pipeline {
 public:
  Pipeline(const Agent& agent, const Json& event, int started_by, HookOutcome& outcome)
      : agent_(agent), visit_(agent, event, started_by), outcome_(outcome) {}

  void run(Step step) {
    switch (step) {
      case Step::Start:
        return start();
      case Step::Prompt:
        return prompt();
      case Step::Command:
        return command();
      case Step::BeforeTool:
        return before_tool();
      case Step::AfterTool:
        return after_tool();
      case Step::Own:
        return agent_.handle_own_event(visit_, outcome_);
    }
  }

  /// It spends no grant, and journals only a refusal.
  void only_refuse() {
    for (ToolCall& call : agent_.tool_use_in(visit_).calls) {
      call.can_ask = call.can_stage = true;
      const ToolVerdict verdict = SupervisorLink::open(visit_.session()).ask(JudgeTool{.call = call, .peek = true});
      if (verdict.decision != Decision::Deny) continue;
      outcome_.decision = verdict.decision;
      outcome_.reason = verdict.text;
    }
  }

 private:
  void start() {
    agent_.before_start(visit_);
    // pi reports a start before every prompt.
    const SessionDir& session = agent_.traits().reports_every_start ? visit_.join() : visit_.session();
    const SupervisorStatus status = SupervisorLink::open(session).ask(Greet{});
    const SessionState record = session.load();
    outcome_.for_model = {briefing(record)};
    outcome_.for_user = status.warnings;
    if (visit_.has_just_joined()) outcome_.opening = opening(record, *agent_.traits().verb_prefix);
    if (visit_.has_just_joined() && status.has_gap(GapId::ProtectedFiles)) {
      std::string limits =
          "this system forbids user namespaces, so only Landlock confines commands (`cordon doctor` has the fix):";
      for (const Gap& gap : status.gaps) limits += "\n  - " + gap.text;
      outcome_.for_user.push_back(limits);
    }
    if (!status.obstacle.empty()) outcome_.for_user.push_back(status.obstacle);
    agent_.amend_greeting(visit_.event(), record, outcome_);
    if (!outcome_.opening.empty()) outcome_.for_user.insert(outcome_.for_user.begin(), outcome_.opening);
  }

  void prompt() {
    const std::string prefix = *agent_.traits().verb_prefix;
    if (const std::string verb = misplaced_verb_in(agent_.message_in(visit_.event())); !verb.empty()) {
      outcome_.for_user.push_back(fmt::format(
          "nothing was granted or changed: {}{} counts only when you type it at the very start of a message", prefix,
          verb));
      outcome_.for_model.push_back(
          fmt::format("cordon: the {} command in this message was not run, and the sandbox is unchanged", prefix));
    }
    deliver_notices(true);
  }

  void command() {
    const TypedVerb typed = agent_.verb_in(visit_.event());
    outcome_.reply = run_verb(visit_.session(), typed);
  }

  void before_tool() {
    ToolUse use = agent_.tool_use_in(visit_);
    outcome_.approved = !use.calls.empty();
    // A file tool can plant what a shell that no hook hears of will load, so this holds for every tool.
    const Variables loaded = agent_.loaded_outside(visit_.event(), visit_.places().home);
    for (ToolCall& call : use.calls) {
      call.loaded_outside = loaded;
      call.can_ask = agent_.traits().can_ask;
      const ToolVerdict verdict = SupervisorLink::open(visit_.session()).ask(JudgeTool{call});
      outcome_.approved = outcome_.approved && verdict.approved;
      if (verdict.decision > outcome_.decision) {
        outcome_.decision = verdict.decision;
        outcome_.reason = verdict.text;
      }
      if (verdict.decision == Decision::Deny) break;
      if (call.kind == ToolKind::Shell) agent_.confine_shell(visit_, use, outcome_);
    }
    if (outcome_.decision != Decision::Deny && use.input != member(visit_.event(), "tool_input"))
      outcome_.input = use.input;
    if (agent_.traits().hears_before_tools) deliver_notices(use.model_listens);
  }

  void after_tool() {
    const ToolResult result = agent_.tool_result_in(visit_);
    bool bypassed = false;
    for (const auto& id : result.call_ids) {
      const ToolRecheck recheck = recheck_call(visit_.session(), id, Moment::Finished);
      bypassed = bypassed || recheck.bypassed;
      if (recheck.objection.empty()) continue;
      outcome_.decision = Decision::Deny;
      tell_both(outcome_.reason = recheck.objection);
    }
    if (const auto& shell = result.shell) {
      for (const auto& line :
           explain_output(visit_.session(), {shell->output, shell->command, text_of(visit_.event(), "cwd")}))
        tell_both(line);
      if (bypassed && shell->completed) report_bypass(shell->command);
    }
    deliver_notices(result.model_listens);
  }

  void report_bypass(const std::string& command) {
    const std::string remedy = agent_.mend_bypass(visit_);
    SupervisorLink::open(visit_.session()).ask(JournalEvent{UnconfinedEvent{command}});
    tell_both(fmt::format("that command did not go through the sandbox: {} ignored the wrapper. {}; please report this",
                          *agent_.traits().title, remedy));
  }

  void tell_both(const std::string& text) {
    outcome_.for_user.push_back(text);
    outcome_.for_model.push_back(signed_lines({text}));
  }

  void deliver_notices(bool model_listens) {
    for (auto& line : split(take_notices(visit_.session(), Audience::User), '\n'))
      outcome_.for_user.push_back(std::move(line));
    if (!model_listens) return;
    if (std::string text = take_model_notices(visit_.session()); !text.empty())
      outcome_.for_model.push_back(std::move(text));
  }

  const Agent& agent_;
  Visit visit_;
  HookOutcome& outcome_;
};

void note_failure(Step step, const std::string& cause, HookOutcome& outcome) {
  outcome.decision = Decision::Deny;
  outcome.approved = false;
  outcome.input = nullptr;
  outcome.reason = cause;
  if (step == Step::Command) outcome.reply = "cordon: " + cause;
  if (step == Step::Start) outcome.for_user.push_back(cause + "\nEvery tool call is refused until that is fixed.");
  if (step == Step::Prompt || step == Step::AfterTool) outcome.for_user.push_back(cause);
}

}  // namespace

Json answer_hook(const Agent& agent, const Json& event, int started_by, Attachment attachment) {
  const Step step = agent.step_of(event);
  HookOutcome outcome;
  // The kernel then confines every tool already, and keeps the session out of reach.
  if (is_confined()) {
    if (step == Step::Command) outcome.reply = kAlreadyConfined;
    return agent.format(event, outcome);
  }
  try {
    if (const std::string proof = environment_value(kProofVariable); !proof.empty()) {
      append_file(proof, "fired\n");
      fail("this agent was started by `cordon doctor`, and may do nothing");
    }
    const Share share = share_of_event(agent, event, started_by, attachment);
    if (share == Share::Nothing) return nullptr;
    Pipeline pipeline(agent, event, started_by, outcome);
    share == Share::All ? pipeline.run(step) : pipeline.only_refuse();
  } catch (const std::exception& error) {
    note_failure(step, error.what(), outcome);
  }
  return agent.format(event, outcome);
}

ToolRecheck recheck_call(const SessionDir& session, const std::string& id, Moment moment) {
  auto link = SupervisorLink::open_if_running(session);
  // With no supervisor there are no jobs either.
  return link ? link->ask(RecheckTool{id, moment}) : ToolRecheck{};
}

std::string take_model_notices(const SessionDir& session) {
  return signed_lines(split(take_notices(session, Audience::Model), '\n'));
}

std::string signed_lines(const Strings& lines) {
  Strings result;
  for (const auto& line : lines)
    result.push_back(line.starts_with(' ') || line.starts_with("cordon: ") ? line : "cordon: " + line);
  return join(result, "\n");
}

}  // namespace cordon
