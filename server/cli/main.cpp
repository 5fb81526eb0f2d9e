#include <CLI/CLI.hpp>
#include <functional>

#include "check/check.hpp"
#include "cli/headless.hpp"
#include "cli/policy_check.hpp"
#include "cli/policy_show.hpp"
#include "cli/run.hpp"
#include "cli/sessions.hpp"
#include "cli/setup.hpp"
#include "cli/usage_errors.hpp"
#include "dashboard/dashboard.hpp"
#include "doctor/doctor.hpp"
#include "doctor/trials.hpp"
#include "gateway/fetch.hpp"
#include "gateway/gateway.hpp"
#include "git/moved_refs.hpp"
#include "git/tips.hpp"
#include "mcp/server.hpp"
#include "os/error.hpp"
#include "os/json_fields.hpp"
#include "os/process.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/locations.hpp"
#include "session/scratch_session.hpp"
#include "session/start.hpp"
#include "supervisor/server.hpp"
#include "verbs/pasted.hpp"
#include "verbs/snapshot.hpp"
#include "workspace/review/pending.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {
namespace {

/// Prints the RiskyRefs for the MovedRefsQuestion in the file.
int answer_moved_refs(const SessionDir& session, const std::string& file) {
  MovedRefsQuestion question;
  read_json(parse_json(read_file(file, 64 * kMaxDocument).value_or("")), question);
  const PolicyPtr policy = load_policy(session.state(), session.load()).policy;
  return write_all(STDOUT_FILENO, to_text(json_of(risky_refs(*policy, question)))) ? 0 : 1;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "cordon " CORDON_VERSION);
    app_.require_subcommand(1);
    add_verbs();
    add_review_verbs();
    add_commands();
    add_internal_commands();
  }

  int run(Strings arguments) {
    // What follows "--" is never an option, and CLI11 would hand it back to the parent command.
    const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
    if (dashes != arguments.end()) after_dashes_.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
    if (!arguments.empty() && is_one_of(arguments[0], {"allow", "deny", "revoke", "why", "profile", "diff", "apply",
                                                       "discard", "undo", "log"}))
      arguments = as_meant(arguments[0], arguments);
    if (arguments.empty()) {
      write_all(STDERR_FILENO, show_help("", Caller::Terminal).text + "\n");
      return kExitUsage;
    }
    try {
      app_.parse(Strings(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp&) {
      const bool in_agent = std::count(arguments.begin(), arguments.end(), "--from-host") > 0;
      const std::string verb = arguments[0].starts_with('-') ? "" : arguments[0];
      return write_all(STDOUT_FILENO, show_help(verb, in_agent ? Caller::Agent : Caller::Terminal).text + "\n") ? 0 : 1;
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      reject("{}", explain_usage_error(app_, error, arguments));
    }
    return action_();
  }

 private:
  CLI::App* add(CLI::App& parent, const std::string& name, const std::function<int()>& action) {
    CLI::App* command = parent.add_subcommand(name);
    command->callback([this, action] { action_ = action; });
    return command;
  }

  CLI::App* add_reporting(CLI::App& parent, const std::string& name, const std::function<Reply()>& action) {
    CLI::App* command = add(parent, name, [this, action] {
      const Reply reply = action();
      const std::string text =
          both_ ? to_text({{"text", reply.text}, {"json", reply.json}}) : (json_ ? to_text(reply.json) : reply.text);
      if (!text.empty()) write_all(STDOUT_FILENO, text + "\n");
      return reply.status;
    });
    command->add_flag("--json", json_);
    command->add_flag("--both", both_)->group("");
    return command;
  }

  CLI::App* as_verb(CLI::App* command) {
    command->add_option("--session", session_)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    command->add_flag("--from-host", from_host_)->group("");
    return command;
  }

  CLI::App* add_verb(const std::string& name, const std::function<Reply()>& action) {
    return as_verb(add_reporting(app_, name, action));
  }

  SessionDir session(const std::function<bool(const SessionDir&, const SessionState&)>& instead = {}) const {
    require_outside();
    return choose_session(Locations::from_environment().state, session_, instead);
  }

  /// What is saved for a project can also be changed between its sessions.
  SessionDir session_or_stand_in(bool is_about_project) {
    require_outside();
    const Locations places = Locations::from_environment();
    if (!session_.empty() || has_live_session(places.state)) return session();
    if (!is_about_project)
      reject("no session is live in {}. With --save, this applies to the project's later sessions",
             escape_controls(current_directory()));
    const SessionState record = new_record(places, current_directory(), "");
    load_policy(places.state, record);
    return stand_in_.emplace(places.state, "saving-" + random_hex(4), record);
  }

  ReviewOptions review_options() const {
    const bool terminal = isatty(STDOUT_FILENO) != 0 && environment_value("NO_COLOR").empty();
    return {.paths = words(),
            .all = all_,
            .colour = colour_ == "always" || (colour_ != "never" && (terminal || from_host_)),
            .in_host = from_host_,
            .report = from_host_ ? nullptr : Progress::Report(complain)};
  }

  SessionDir session_with_changes() const {
    try {
      return session(
          [](const SessionDir& ended, const SessionState& record) { return may_hold_changes(ended, record.home); });
    } catch (const Error&) {
      return latest_session();
    }
  }

  /// The live one, or else the last that has ended.
  SessionDir latest_session() const {
    return session([](const SessionDir&, const SessionState&) { return true; });
  }

  /// Discards outlive their sessions, so with none the current directory is the project.
  Reply list_discards() const {
    require_outside();
    const Locations places = Locations::from_environment();
    std::string project = current_directory();
    try {
      project = latest_session().load().project;
    } catch (const Error&) {
      if (!session_.empty()) throw;
    }
    return list_discarded(places.state, project, places.home);
  }

  void add_discard() {
    CLI::App* discard = add_verb("discard", [this] {
      if (list_) return list_discards();
      if (number_ == 0) return discard_held(session_with_changes(), review_options());
      return restore_discarded(latest_session(), number_, review_options());
    });
    CLI::Option* paths = discard->add_option("PATH", words_);
    CLI::Option* all = discard->add_flag("--all", all_);
    CLI::Option* list = discard->add_flag("--list", list_)->excludes(paths, all);
    discard->add_option("--restore", number_)->check(CLI::PositiveNumber)->excludes(paths, all, list);
  }

  void add_review_verbs() {
    const auto add_one = [this](const char* name, auto verb) {
      CLI::App* command = add_verb(name, [this, verb] { return verb(session_with_changes(), review_options()); });
      command->add_option("PATH", words_);
      return command;
    };
    CLI::App* diff = add_one("diff", show_diff);
    diff->add_flag("--all", all_);
    add_colour_option(diff);
    add_one("apply", apply_held)->add_flag("--all", all_);
    add_discard();
    add_undo();
  }

  void add_undo() {
    CLI::App* back = add_verb("undo", [this] {
      const SessionDir chosen = session(
          [](const SessionDir& ended, const SessionState& record) { return has_calls_to_undo(ended, record.project); });
      if (const auto number = words_.empty() ? std::nullopt : parse_number(words_[0])) {
        if (*number <= 0) reject("there is no checkpoint {}; /cordon:undo --list shows them", *number);
        taking_back_.number = *number;
        words_.erase(words_.begin());
      }
      return list_ ? list_undo(chosen, review_options()) : undo(chosen, taking_back_, review_options());
    });
    CLI::Option* paths = back->add_option("N_PATH", words_);
    CLI::Option* exact = back->add_flag("--exact", taking_back_.exact);
    CLI::Option* dry_run = back->add_flag("--dry-run", taking_back_.dry_run);
    back->add_flag("--list", list_)->excludes(paths, exact, dry_run);
    add_colour_option(back);
  }

  void add_colour_option(CLI::App* verb) {
    verb->add_option("--color", colour_)
        ->check(CLI::IsMember({"auto", "always", "never"}))
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  Strings words(const CLI::App* with_extras = nullptr) const {
    Strings all = with_extras == nullptr ? words_ : with_extras->remaining();
    all.insert(all.end(), after_dashes_.begin(), after_dashes_.end());
    return all;
  }

  void add_verbs() {
    CLI::App* status = add_verb("status", [this] {
      if (from_status_line_) return show_status_line();
      return line_ ? show_status(session(), StatusForm::OneLine) : show_status(latest_session(), StatusForm::Table);
    });
    status->add_flag("--line", line_);
    status->add_flag("--from-status-line", from_status_line_)->group("");
    for (const Decision decision : {Decision::Allow, Decision::Deny}) {
      const bool allow = decision == Decision::Allow;
      CLI::App* verb = add_verb(word_for(decision), [this, decision] {
        return give_grants(
            session_or_stand_in(grant_.save), [this] { return latest_session(); }, decision, words(), grant_);
      });
      verb->add_option("KIND_TARGET", words_);
      if (allow) verb->add_flag("--file", grant_.file);
      verb->add_option("--for", grant_.duration);
      if (allow) verb->add_flag("--once", grant_.once);
      verb->add_flag("--save", grant_.save);
    }
    CLI::App* revoke =
        add_verb("revoke", [this] { return revoke_grants(session_or_stand_in(true), words(), revoke_); });
    revoke->add_option("KIND_TARGET", words_);
    revoke->add_flag("--kill", revoke_.kill_jobs);
    add_verb("why", [this] { return explain(session_or_stand_in(true), words()); })->add_option("KIND_TARGET", words_);
    add_verb("learn", [this] { return learn(latest_session()); });
    add_verb("untaint", [this] { return untaint(session()); });
    add_verb("dashboard", [this] { return open_dashboard(session(), from_host_ ? Caller::Agent : Caller::Terminal); });
    profile_verb_ = add_verb("profile", [this] {
      const Strings chosen = words(profile_verb_);
      return change_profile(session_or_stand_in(grant_.save || chosen.empty()), chosen, grant_.save);
    });
    profile_verb_->add_flag("--save", grant_.save);
    add_verb("help", [this] {
      return show_help(name_, from_host_ ? Caller::Agent : Caller::Terminal);
    })->add_option("COMMAND", name_);
    // No -h, which would swallow "-hardened".
    profile_verb_->allow_extras()->set_help_flag("--help");
    add_verb("trust", [this] { return trust_project(session_or_stand_in(true), name_); })->add_option("HASH", name_);
    CLI::App* accept = add_verb("accept", [this] {
      require_outside();
      return (undo_ ? withdraw_landlock : accept_landlock)(Locations::from_environment().config);
    });
    accept->add_option("BACKEND", name_)->required()->check(CLI::IsMember({"landlock"}));
    accept->add_flag("--undo", undo_);

    add_log();
    exec_verb_ = as_verb(add(app_, "exec", [this]() -> int {
      const Strings command = words(exec_verb_);
      run_unconfined(session(), command.size() == 1 ? command[0] : shell_join(command));
    }));
    exec_verb_->prefix_command();
  }

  void add_log() {
    CLI::App* log = add_verb("log", [this] {
      if (verify_) return verify_log(latest_session());
      if (from_host_ && log_.follow) reject("--follow needs a terminal: run `cordon log --follow` in one");
      log_.format =
          parse_word<LogFormat>(format_).value_or(std::exchange(json_, false) ? LogFormat::JsonLines : LogFormat::Text);
      print_log(latest_session(), log_);
      return Reply{};
    });
    CLI::Option* denied = log->add_flag("--denied", log_.denied);
    CLI::Option* follow = log->add_flag("--follow", log_.follow);
    log->add_flag("--all", log_.all);
    CLI::Option* format =
        log->add_option("--format", format_)->check(CLI::IsMember(all_words<LogFormat>()))->excludes("--json");
    log->add_flag("--verify", verify_)->excludes(denied, follow, format);
  }

  void add_commands() {
    headless_ = add(app_, "headless", [this] {
      return run_headless(words(headless_), parse_word<LogFormat>(format_).value_or(LogFormat::JsonLines));
    });
    headless_->prefix_command()->add_option("--format", format_)->check(CLI::IsMember({"json", "otlp"}));
    run_ = add(app_, "run", [this] { return run_confined(profile_, session_, words(run_)); });
    run_->prefix_command();
    run_->add_option("--profile", profile_);
    run_->add_option("--session", session_);

    CLI::App* sessions = app_.add_subcommand("session")->require_subcommand(1);
    add_reporting(*sessions, "list", [this] {
      return list_sessions(all_ ? SessionList::All : SessionList::Live);
    })->add_flag("--all", all_);
    add_reporting(*sessions, "prune", [this] {
      return prune_sessions(all_ ? Images::All : Images::OfExpiredProjects);
    })->add_flag("--containers", all_);
    add_reporting(*sessions, "stop", [this] { return stop_session(name_); })->add_option("ID", name_)->required();

    CLI::App* policy = app_.add_subcommand("policy")->require_subcommand(1);
    CLI::App* check_one = add_reporting(*policy, "check", [this] { return check_profile(name_, ceiling_); });
    check_one->add_option("FILE", name_)->required();
    check_one->add_option("--ceiling", ceiling_);
    CLI::App* show = add_reporting(*policy, "show", [this] {
      return session_.empty() ? show_new_plan(profile_, backend_) : show_plan(session());
    });
    CLI::Option* live = show->add_option("--session", session_);
    show->add_option("--profile", profile_)->excludes(live);
    show->add_option("--backend", backend_)->check(CLI::IsMember(backend_names()))->excludes(live);

    add_reporting(app_, "check", [this] { return check_project(profile_); })->add_option("--profile", profile_);
    add_reporting(app_, "import", [this] { return import_settings(name_); })->add_option("FILE", name_)->required();

    CLI::App* doctor = add_reporting(app_, "doctor", [this] { return run_doctor(doctor_); });
    doctor->add_flag("--quick", doctor_.quick);
    doctor->add_option("--state", doctor_.state)->group("");
    doctor->add_option("--backend", doctor_.backend)->group("");

    add(app_, "mcp", [this] { return serve_mcp(session_); })->add_option("--session", session_);
    wrap_ = add(app_, "mcp-wrap", [this] { return wrap_mcp_server(profile_, words(wrap_)); });
    wrap_->prefix_command()->add_option("--profile", profile_);
    CLI::App* setup = add_reporting(app_, "setup", [this] {
      const Agent* agent = find_agent(name_);
      if (agent == nullptr) {
        const std::string meant = close_match(name_, agent_names());
        reject("there is no agent \"{}\"; {}", escape_controls(name_),
               meant.empty() ? "there are " + join(agent_names(), ", ") : "did you mean " + meant + "?");
      }
      if (managed_) return manage_agent(*agent, remove_);
      const bool may_ask = accepted_.empty() && !json_ && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
      return remove_ ? detach_agent(*agent) : attach_agent(*agent, accepted_, may_ask);
    });
    for (const std::string offer : {"import", "status-line"})
      setup->add_flag_callback("--" + offer, [this, offer] { accepted_.push_back(offer); });
    setup->add_option("HOST", name_)->required();
    setup->add_flag("--remove", remove_);
    setup->add_flag("--managed", managed_)->excludes("--import", "--status-line");
  }

  void add_internal_commands() {
    const auto add_server = [this](const char* name, const std::function<int(const SessionDir&, Fd)>& serve) {
      CLI::App* server = add(app_, name, [this, serve] {
                           dup2(STDOUT_FILENO, STDERR_FILENO);
                           return serve({state_, session_}, Fd(3));
                         })->group("");
      server->add_option("--state", state_)->required();
      server->add_option("--session", session_)->required();
    };
    add_server("supervisor",
               [](const SessionDir& session, Fd report) -> int { run_supervisor(session, std::move(report)); });
    add_server("dashboard-server", serve_dashboard);
    add_verb("request", [this] {
      const Strings all = words();
      return request_access(session(), {all.at(1), all.at(2)}, all.at(0));
    })->group("");
    add(app_, "fetch", [this] {
      const auto offset = static_cast<size_t>(parse_number(words().at(1)).value_or(0));
      return write_all(STDOUT_FILENO, to_text(fetch_url(words().at(0), offset, 100'000)) + "\n") ? 0 : 1;
    })->group("");
    add(app_, "landing",
        [this] {
          return write_all(STDOUT_FILENO,
                           answer_landing_question(read_file(words_.at(0), 16 * kMaxDocument).value_or("")))
                     ? 0
                     : 1;
        })
        ->group("")
        ->add_option("FILE", words_)
        ->required();
    add(app_, "moved-refs",
        [this] {
          return answer_moved_refs({words_.at(0), words_.at(1)}, words_.at(2));
        })
        ->group("")
        ->add_option("STATE_SESSION_FILE", words_)
        ->expected(3)
        ->required();
    add(app_, "probe", [this] { return run_probe(words_.at(0), words_.at(1)); })
        ->group("")
        ->add_option("ACTION", words_)
        ->expected(2)
        ->required();
  }

  CLI::App app_{"Runs every tool call of a coding agent inside an OS sandbox.", "cordon"};
  CLI::App* profile_verb_ = nullptr;
  CLI::App* exec_verb_ = nullptr;
  CLI::App* run_ = nullptr;
  CLI::App* wrap_ = nullptr;
  CLI::App* headless_ = nullptr;
  std::function<int()> action_;

  std::string session_, profile_, state_, backend_, colour_, ceiling_, format_;
  std::string name_;  ///< The one positional argument of a command that has one.
  Strings words_, after_dashes_, accepted_;
  std::optional<ScratchSession> stand_in_;
  bool json_ = false, both_ = false, from_host_ = false, from_status_line_ = false;
  bool all_ = false, list_ = false, line_ = false, undo_ = false, remove_ = false, verify_ = false, managed_ = false;
  uint64_t number_ = 0;
  UndoOptions taking_back_;
  GrantOptions grant_;
  RevokeOptions revoke_;
  LogOptions log_;
  DoctorOptions doctor_;
};

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) {
  // It confines itself before it does anything else.
  if (argc == 2 && argv[1] == std::string_view("gateway")) cordon::run_gateway(cordon::Fd(3));
  return cordon::exit_status_of([&] { return cordon::CommandLine().run({argv + 1, argv + argc}); });
}
