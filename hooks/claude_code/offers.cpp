#include "hooks/claude_code/offers.hpp"

#include "hooks/claude_code/import.hpp"
#include "hooks/claude_code/settings.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "os/resolve.hpp"
#include "session/locations.hpp"
#include "session/settings.hpp"

namespace cordon::claude_code {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr std::string_view kStatusArguments = " status --line --from-status-line";

std::string own_settings_file() {
  return ClaudeSettings::directory(Locations::from_environment().home) + "/settings.json";
}

/// It keeps the order of the keys, and a symlink into a repository of dotfiles.
void edit_json_file(const std::string& file, const std::function<void(OrderedJson&)>& change) {
  const std::string path = resolve(file).path;
  OrderedJson content = OrderedJson::parse(read_file(path).value_or("{}"), nullptr, false);
  if (!content.is_object()) reject("{} is not plain JSON, so it was left as it is", escape_controls(file));
  change(content);
  make_directories(parent_of(path));
  replace_file(path, content.dump(2) + "\n", exists(path) ? examine(path).st_mode & 0777 : 0600);
}

std::string add_status_line() {
  edit_json_file(own_settings_file(), [](OrderedJson& settings) {
    settings["statusLine"] = {{"type", "command"},
                              {"command", shell_quote(sibling_program("cordon")) += kStatusArguments}};
  });
  return "Claude Code's status line now shows Cordon's profile, and what waits for you.";
}

/// Claude Code's sandbox obeys the user's and the project's settings together, whichever of them switches it on.
class Move {
 public:
  explicit Move(const ClaudeSettings& settings) {
    for (const auto& [path, content] : settings.files()) {
      const bool is_users = path == own_settings_file();
      if (!is_users && !path.starts_with(project_ + "/.claude/settings")) continue;
      const Json& sandbox = member(content, "sandbox");
      if (sandbox.contains("enabled")) (is_users ? on_for_user_ : on_in_project_) = sandbox["enabled"] == true;
      if (sandbox.size() == (sandbox.contains("enabled") ? 1 : 0) && !member(content, "permissions").contains("deny") &&
          !(is_users && on_for_user_))
        continue;
      if (is_users)
        has_user_rules_ = true;
      else
        project_files_.push_back(path);
    }
  }

  /// After the user's settings have moved, each project with rules of its own is still to follow.
  bool is_due() const {
    return on_for_user_ || on_in_project_ || (has_moved() && !project_files_.empty() && !exists(file_of(addon_)));
  }

  /// The sandbox is switched off last, so that its rules never go without a replacement.
  std::string run() const {
    Variables profiles;
    if (on_for_user_ || (has_user_rules_ && !has_moved())) {
      if (const std::string usual = load_user_settings(places_.config).profile;
          usual != "default" && usual != kImported)
        reject(
            "you have chosen the profile {}. Add to it what `cordon import {}` prints, and switch the sandbox off with "
            "/sandbox",
            usual, shell_quote(own_settings_file()));
      profiles[kImported] = import_sandbox_settings(own_settings_file(), places_.home).profile + "\n";
    }
    if (!project_files_.empty()) profiles[addon_] = import_restrictions(project_files_, places_.home).profile + "\n";
    for (const auto& [name, text] : profiles) {
      if (read_file(file_of(name)).value_or(text) != text)
        reject("{} exists already; move it away, and try again", file_of(name));
    }
    std::string report;
    for (const auto& [name, text] : profiles) {
      make_directories(parent_of(file_of(name)));
      replace_file(file_of(name), text);
      choose(name);
      report += fmt::format("New sessions{} use {}:\n\n{}\n", name == addon_ ? " of this project also" : "",
                            abbreviate(file_of(name), places_.home), text);
    }
    const auto switch_off = [](OrderedJson& settings) { settings["sandbox"]["enabled"] = false; };
    if (on_for_user_) edit_json_file(own_settings_file(), switch_off);
    // A project's own file is shared with people who may not use Cordon.
    if (on_in_project_) edit_json_file(project_ + "/.claude/settings.local.json", switch_off);
    return report + "Claude Code's own sandbox is off. Run this again in each other project that has sandbox settings.";
  }

 private:
  static constexpr const char* kImported = "imported";

  std::string file_of(const std::string& name) const {
    return fmt::format("{}/profiles/{}.json", places_.config, name);
  }
  bool has_moved() const { return exists(file_of(kImported)); }

  void choose(const std::string& name) const {
    if (name == kImported)
      return edit_json_file(places_.config + "/config.json", [&](OrderedJson& config) { config["profile"] = name; });
    update_project_settings(places_.config, project_,
                            [&](ProjectSettings& settings) { add_once(settings.addons, name); });
  }

  Locations places_ = Locations::from_environment();
  std::string project_ = current_directory();
  std::string addon_ = "imported-" + project_key(project_).substr(0, 8);
  Strings project_files_;
  bool has_user_rules_ = false;
  bool on_for_user_ = false;
  bool on_in_project_ = false;
};

}  // namespace

std::vector<SetupOffer> setup_offers() {
  const ClaudeSettings settings(Locations::from_environment().home, current_directory());
  std::vector<SetupOffer> offers;
  if (const Move move(settings); move.is_due())
    offers.push_back({"import",
                      "Cordon cannot start inside Claude Code's own sandbox. It can carry that sandbox's settings "
                      "over, and switch it off",
                      [move] { return move.run(); }});
  if (std::none_of(settings.files().begin(), settings.files().end(),
                   [](const auto& file) { return file.content.contains("statusLine"); }))
    offers.push_back({"status-line",
                      "Cordon can show its profile, and what waits for you, in Claude Code's status line",
                      add_status_line});
  return offers;
}

void withdraw_status_line() {
  if (text_of(member(ClaudeSettings::read(own_settings_file()), "statusLine"), "command").ends_with(kStatusArguments))
    edit_json_file(own_settings_file(), [](OrderedJson& settings) { settings.erase("statusLine"); });
}

}  // namespace cordon::claude_code
