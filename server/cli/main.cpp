#include <CLI/CLI.hpp>
#include <functional>

#include "cli/commands.hpp"
#include "cli/policy_show.hpp"
#include "dashboard/dashboard.hpp"
#include "doctor/doctor.hpp"
#include "doctor/trials.hpp"
#include "gateway/fetch.hpp"
#include "gateway/gateway.hpp"
#include "git/tips.hpp"
#include "mcp/server.hpp"
#include "os/error.hpp"
#include "os/process.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/locations.hpp"
#include "supervisor/server.hpp"
#include "verbs/pasted.hpp"
#include "verbs/snapshot.hpp"
#include "workspace/review/pending.hpp"
#include "workspace/undo/history.hpp"

namespace cordon {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "cordon " CORDON_VERSION);
    app_.require_subcommand(1);
    app_.footer("In Claude Code, each verb is also a slash command: /cordon:allow write ~/data");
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
    std::reverse(arguments.begin(), arguments.end());
    const bool bare = arguments.empty();
    try {
      app_.parse(arguments);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      if (bare) write_all(STDERR_FILENO, app_.help());
      reject("{}; --help shows the usage", escape_controls(error.what()));
    }
    return action_();
  }

 private:
  CLI::App* add(CLI::App& parent, const std::string& name, const std::string& description,
                const std::function<int()>& action) {
    CLI::App* command = parent.add_subcommand(name, description);
    command->group("Commands")->callback([this, action] { action_ = action; });
    return command;
  }

  CLI::App* add_reporting(CLI::App& parent, const std::string& name, const std::string& description,
                          const std::function<Reply()>& action) {
    CLI::App* command = add(parent, name, description, [this, action] {
      const Reply reply = action();
      const std::string text =
          both_ ? to_text({{"text", reply.text}, {"json", reply.json}}) : (json_ ? to_text(reply.json) : reply.text);
      if (!text.empty()) write_all(STDOUT_FILENO, text + "\n");
      return reply.status;
    });
    command->add_flag("--json", json_, "Print JSON");
    command->add_flag("--both", both_)->group("");
    return command;
  }

  CLI::App* as_verb(CLI::App* command) {
    command->group("Verbs")
        ->add_option("--session", session_, "The session; by default the live one of this project")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->type_name("ID");
    command->add_flag("--from-host", from_host_)->group("");
    return command;
  }

  CLI::App* add_verb(const std::string& name, const std::string& description, const std::function<Reply()>& action) {
    return as_verb(add_reporting(app_, name, description, action));
  }

  SessionDir session(const std::function<bool(const SessionDir&, const SessionState&)>& instead = {}) const {
    require_outside();
    return choose_session(Locations::from_environment().state, session_, instead);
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
    CLI::App* discard = add_verb("discard", "Drop held changes, or hold dropped ones again", [this] {
      if (list_) return list_discards();
      if (number_ == 0) return discard_held(session_with_changes(), review_options());
      return restore_discarded(latest_session(), number_, review_options());
    });
    CLI::Option* paths = discard->add_option("PATH", words_, "Only these files or directories");
    CLI::Option* all = discard->add_flag("--all", all_, "Also caches, which are not kept");
    CLI::Option* list =
        discard->add_flag("--list", list_, "List what was discarded in the last 30 days")->excludes(paths, all);
    discard->add_option("--restore", number_, "Hold a discard's changes again")
        ->type_name("N")
        ->check(CLI::PositiveNumber)
        ->excludes(paths, all, list);
  }

  void add_review_verbs() {
    const auto add_one = [this](const char* name, const char* description, auto verb) {
      CLI::App* command =
          add_verb(name, description, [this, verb] { return verb(session_with_changes(), review_options()); });
      command->add_option("PATH", words_, "Only these files or directories");
      return command;
    };
    CLI::App* diff = add_one("diff", "Show the changes that are held", show_diff);
    diff->add_flag("--all", all_, "Also git-ignored files and caches");
    add_colour_option(diff);
    add_one("apply", "Land held changes in the real files", apply_held)
        ->add_flag("--all", all_, "Also git-ignored files");
    add_discard();
    add_undo();
  }

  void add_undo() {
    CLI::App* back = add_verb("undo", "Take back what the last call did, or all calls since a checkpoint", [this] {
      const SessionDir chosen = session(
          [](const SessionDir& ended, const SessionState& record) { return has_calls_to_undo(ended, record.project); });
      if (const auto number = words_.empty() ? std::nullopt : parse_number(words_[0])) {
        if (*number <= 0) reject("there is no checkpoint {}; /cordon:undo --list shows them", *number);
        taking_back_.number = *number;
        words_.erase(words_.begin());
      }
      return list_ ? list_undo(chosen, review_options()) : undo(chosen, taking_back_, review_options());
    });
    CLI::Option* paths =
        back->add_option("N_PATH", words_, "A checkpoint's number, and then only these files or directories");
    CLI::Option* exact =
        back->add_flag("--exact", taking_back_.exact, "Put the whole project back, your own later work included");
    CLI::Option* dry_run = back->add_flag("--dry-run", taking_back_.dry_run, "Only show the diff");
    back->add_flag("--list", list_, "List the calls, and what each has changed")->excludes(paths, exact, dry_run);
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
    add_verb("status", "Show the backend, the profile and the grants", [this] {
      return line_ ? show_status(session(), StatusForm::OneLine) : show_status(latest_session(), StatusForm::Table);
    })->add_flag("--line", line_, "One line, for a status line");
    for (const Decision decision : {Decision::Allow, Decision::Deny}) {
      const bool allow = decision == Decision::Allow;
      CLI::App* verb = add_verb(word_for(decision), allow ? "Widen the sandbox" : "Narrow the sandbox",
                                [this, decision] { return give_grant(session(), decision, words(), grant_); });
      verb->add_option("KIND_TARGET", words_,
                       "read, write, net, socket, env, tool or secret, and what it is about; or a number");
      if (allow) verb->add_flag("--file", grant_.file, "Create a missing path as a file");
      verb->add_option("--for", grant_.duration, "End it after a time such as 10m")->type_name("TIME");
      if (allow) verb->add_flag("--once", grant_.once, "For one call");
      verb->add_flag("--save", grant_.save, "Keep it for this project");
    }
    CLI::App* revoke =
        add_verb("revoke", "Take grants back", [this] { return revoke_grants(session(), words(), revoke_); });
    revoke->add_option("KIND_TARGET", words_, "As given to allow or deny, or: all");
    revoke->add_flag("--kill", revoke_.kill_jobs, "Stop the running jobs that still hold the grant");
    add_verb("why", "Give the verdict and its rule; exit 0 if allowed, 1 if not", [this] {
      return explain(session(), words());
    })->add_option("KIND_TARGET", words_, "As for allow");
    add_verb("learn", "Print the smallest profile that allows this session's refusals",
             [this] { return learn(latest_session()); });
    add_verb("untaint", "Restore what untrusted content has suspended", [this] { return untaint(session()); });
    add_verb("dashboard", "Open the live dashboard, and print its address",
             [this] { return open_dashboard(session(), from_host_ ? Caller::Agent : Caller::Terminal); });
    profile_verb_ = add_verb("profile", "List profiles, or switch: NAME, +NAME, -NAME",
                             [this] { return change_profile(session(), words(profile_verb_)); });
    // No -h, which would swallow "-hardened".
    profile_verb_->allow_extras()->set_help_flag("--help");
    add_verb("trust", "Show what .cordon.json would widen, or accept it", [this] {
      return trust_project(session(), name_);
    })->add_option("HASH", name_, "Accept exactly the content with this hash");
    CLI::App* accept = add_verb("accept", "Let agents run under the weaker Landlock backend", [this] {
      require_outside();
      return (undo_ ? withdraw_landlock : accept_landlock)(Locations::from_environment().config);
    });
    accept->add_option("BACKEND", name_, "landlock")->required()->check(CLI::IsMember({"landlock"}));
    accept->add_flag("--undo", undo_, "Take it back");

    CLI::App* log = as_verb(add(app_, "log", "Show the journal", [this] {
      if (from_host_ && log_.follow) reject("--follow needs a terminal: run `cordon log --follow` in one");
      print_log(latest_session(), log_);
      return 0;
    }));
    log->add_flag("--denied", log_.denied, "Only refusals");
    log->add_flag("--follow", log_.follow, "Go on as entries arrive");
    log->add_flag("--all", log_.all, "Not only the latest");
    log->add_flag("--json", log_.json, "Every entry as one line of JSON");
    exec_verb_ = as_verb(add(app_, "exec", "Run your own command once, outside the sandbox", [this]() -> int {
      const Strings command = words(exec_verb_);
      run_unconfined(session(), command.size() == 1 ? command[0] : shell_join(command));
    }));
    exec_verb_->prefix_command();
  }

  void add_commands() {
    run_ = add(app_, "run", "Run a command confined: cordon run -- COMMAND...",
               [this] { return run_confined(profile_, session_, words(run_)); });
    run_->prefix_command();
    run_->add_option("--profile", profile_, "A profile's name or file")->type_name("NAME|FILE");
    run_->add_option("--session", session_, "Join or start this session; without it, the session ends with the command")
        ->type_name("ID");

    CLI::App* sessions =
        app_.add_subcommand("session", "List, stop or prune sessions")->group("Commands")->require_subcommand(1);
    add_reporting(*sessions, "list", "List the live sessions", [this] {
      return list_sessions(all_ ? SessionList::All : SessionList::Live);
    })->add_flag("--all", all_, "Also those that have ended");
    add_reporting(*sessions, "prune", "Free what old sessions and deleted projects have left; held changes stay",
                  prune_sessions);
    add_reporting(*sessions, "stop", "End a session and its jobs", [this] { return stop_session(name_); })
        ->add_option("ID", name_)
        ->required();

    CLI::App* policy =
        app_.add_subcommand("policy", "Check a profile, or print its plan")->group("Commands")->require_subcommand(1);
    add_reporting(*policy, "check", "Validate a profile", [this] { return check_profile(name_); })
        ->add_option("FILE", name_)
        ->required();
    CLI::App* show = add_reporting(*policy, "show", "Print the plan for this directory", [this] {
      return session_.empty() ? show_new_plan(profile_, backend_) : show_plan(session());
    });
    CLI::Option* live =
        show->add_option("--session", session_, "The plan of this session's next call")->type_name("ID");
    show->add_option("--profile", profile_, "A profile's name or file")->type_name("NAME|FILE")->excludes(live);
    show->add_option("--backend", backend_)->check(CLI::IsMember(backend_names()))->excludes(live);

    CLI::App* doctor =
        add_reporting(app_, "doctor", "Try each protection for real", [this] { return run_doctor(doctor_); });
    doctor->add_flag("--quick", doctor_.quick, "Only the sandbox, and only what fails");
    doctor->add_option("--state", doctor_.state)->group("");
    doctor->add_option("--backend", doctor_.backend)->group("");

    add(app_, "mcp", "Serve MCP on stdin and stdout", [this] { return serve_mcp(session_); })
        ->add_option("--session", session_, "By default the host's, or a new one for this directory")
        ->type_name("ID");
    wrap_ = add(app_, "mcp-wrap", "Run a stdio MCP server confined: cordon mcp-wrap -- SERVER...",
                [this] { return wrap_mcp_server(profile_, words(wrap_)); });
    wrap_->prefix_command()->add_option("--profile", profile_, "A profile's name or file")->type_name("NAME|FILE");
    CLI::App* setup = add_reporting(app_, "setup", "Attach Cordon to an agent",
                                    [this] { return (remove_ ? detach_agent : attach_agent)(*find_agent(name_)); });
    setup->add_option("HOST", name_)->required()->check(CLI::IsMember(agent_names()));
    setup->add_flag("--remove", remove_, "Detach it");
  }

  void add_internal_commands() {
    const auto add_server = [this](const char* name, const std::function<int(const SessionDir&, Fd)>& serve) {
      CLI::App* server = add(app_, name, "", [this, serve] {
                           dup2(STDOUT_FILENO, STDERR_FILENO);
                           return serve({state_, session_}, Fd(3));
                         })->group("");
      server->add_option("--state", state_)->required();
      server->add_option("--session", session_)->required();
    };
    add_server("supervisor",
               [](const SessionDir& session, Fd report) -> int { run_supervisor(session, std::move(report)); });
    add_server("dashboard-server", serve_dashboard);
    add_verb("request", "", [this] {
      const Strings all = words();
      return request_access(session(), {all.at(1), all.at(2)}, all.at(0));
    })->group("");
    add(app_, "fetch", "", [this] {
      const auto offset = static_cast<size_t>(parse_number(words().at(1)).value_or(0));
      return write_all(STDOUT_FILENO, to_text(fetch_url(words().at(0), offset, 100'000)) + "\n") ? 0 : 1;
    })->group("");
    add(app_, "landing", "",
        [this] {
          return write_all(STDOUT_FILENO,
                           answer_landing_question(read_file(words_.at(0), 16 * kMaxDocument).value_or("")))
                     ? 0
                     : 1;
        })
        ->group("")
        ->add_option("FILE", words_)
        ->required();
    add(app_, "moved-refs", "",
        [this] {
          return answer_moved_refs({words_.at(0), words_.at(1)}, words_.at(2));
        })
        ->group("")
        ->add_option("STATE_SESSION_FILE", words_)
        ->expected(3)
        ->required();
    add(app_, "probe", "", [this] { return run_probe(words_.at(0), words_.at(1)); })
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
  std::function<int()> action_;

  std::string session_, profile_, state_, backend_, colour_;
  std::string name_;  ///< The one positional argument of a command that has one.
  Strings words_, after_dashes_;
  bool json_ = false, both_ = false, from_host_ = false;
  bool all_ = false, list_ = false, line_ = false, undo_ = false, remove_ = false;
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
