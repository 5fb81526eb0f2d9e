#include "hooks/claude_code/import.hpp"

#include "hooks/claude_code/settings.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/path.hpp"
#include "policy/document.hpp"
#include "policy/profile.hpp"

namespace cordon::claude_code {
namespace {

using Pointer = Json::json_pointer;

class Importer {
 public:
  Importer(std::string home, bool widens) : home_(std::move(home)), widens_(widens) {
    if (widens) profile_["extends"].push_back("default");
  }

  void add_file(const std::string& file) {
    const auto text = read_file(file);
    if (!text) reject("there is no file {}", escape_controls(file));
    const Json settings = Section::parse(*text, escape_controls(file), {}).json();
    const bool is_runtime = settings.contains("network") || settings.contains("filesystem");
    if (!is_runtime && !member(settings, "sandbox").is_object() && !settings.contains("permissions"))
      reject("{} has no sandbox settings; give Claude Code's settings.json, or an .srt-settings.json",
             escape_controls(file));
    base_ = parent_of(file) == ClaudeSettings::directory(home_) ? parent_of(file) : "";
    files_.push_back(escape_controls(abbreviate(file, home_)));
    if (const Json& sandbox = is_runtime ? settings : member(settings, "sandbox"); sandbox.is_object())
      add_sandbox(sandbox);
    add_permissions(member(settings, "permissions"));
  }

  Imported finish() const {
    std::string text = fmt::format(
        "// From {}.{}\n", join(files_, " and "),
        widens_ ? " It builds on \"default\", which also allows your package registries and the usual code hosts."
                : "");
    for (const auto& line : risks_) text += "// RISKY: " + line + "\n";
    for (const auto& line : left_out_) text += "// Left out: " + line + "\n";
    return {text + to_text(profile_, 2), left_out_};
  }

 private:
  void add_sandbox(const Json& sandbox) {
    if (widens_ && sandbox.value("autoAllowBashIfSandboxed", sandbox.value("enabled", Json())) == true)
      profile_["extends"].push_back("auto");
    for (const auto& [key, value] : sandbox.items()) {
      if (!is_one_of(key, {"network", "filesystem", "credentials"}) || !value.is_object()) {
        add_setting(key, value);
        continue;
      }
      for (const auto& [name, inner] : value.items()) add_setting(key + "." + name, inner);
    }
  }

  /// Claude Code gives these rules to its sandbox too. Without that, they bind only its file and fetch tools.
  void add_permissions(const Json& permissions) {
    for (const bool allows : {true, false}) {
      for (const auto& rule : texts_in(member(permissions, allows ? "allow" : "deny"))) {
        const size_t open = rule.find('(');
        if (open == kNone || !rule.ends_with(')')) continue;
        const std::string tool = rule.substr(0, open);
        const std::string about = rule.substr(open + 1, rule.size() - open - 2);
        if (tool == "WebFetch" && about.starts_with("domain:"))
          add(allows ? "/network/allow" : "/network/deny", about.substr(7), rule);
        if (!is_one_of(tool, {"Read", "Edit", "Write"})) continue;
        // In these rules a single slash starts at the settings, and a bare name matches at any depth.
        std::string path = about.starts_with("//") || about.starts_with('~') ? about
                           : about.starts_with('/')                          ? from_base("." + about)
                                                                             : about;
        if (!contains(about, "/") && !about.starts_with('~')) path = "**/" + about;
        if (!allows) add_path(tool == "Read" ? "/files/hide" : "/files/protect", path, rule);
        if (allows && tool != "Read" && (path.starts_with('/') || path.starts_with('~')))
          add_path("/files/write", path, rule);
      }
    }
  }

  static Strings texts_in(const Json& list) {
    Strings texts;
    for (const Json& item : list.is_array() ? list : Json::array())
      texts.push_back(item.is_string() ? item.get<std::string>() : to_text(item));
    return texts;
  }

  std::string from_base(const std::string& path) const {
    return base_.empty() || path.find_first_of("/~$") == 0 || path.starts_with("**")
               ? path
               : abbreviate(normalize(base_ + "/" + path), home_);
  }

  void leave_out(const std::string& what, const std::string& why) {
    add_once(left_out_, escape_controls(what.substr(0, 200) + ": " + why));
  }

  /// Only what a profile accepts goes in.
  bool put(const Pointer& place, const Json& value, const std::string& source) {
    if (!widens_ && !is_one_of(place.to_string(), {"/files/hide", "/files/protect", "/network/deny", "/env/drop"})) {
      leave_out(source, "a project's settings only narrow; `cordon import` prints the rest");
      return false;
    }
    Json alone;
    alone[place] = value;
    try {
      parse_profile(to_text(alone), "imported", "");
      return true;
    } catch (const Error& error) {
      const std::string problem = error.what();
      leave_out(source, problem.substr(problem.find_first_not_of(": ")));
      return false;
    }
  }

  void add(const char* list, const std::string& item, const std::string& source) {
    const Pointer place(list);
    if (!put(place, Json::array({item}), source)) return;
    Json& items = profile_[place];
    if (std::count(items.begin(), items.end(), item) == 0) items.push_back(item);
  }

  void add_path(const std::string& list, std::string path, const std::string& source) {
    if (path.starts_with("//")) path.erase(0, 1);
    while (path.ends_with("/**") || (path.size() > 1 && path.ends_with('/'))) path.erase(path.rfind('/'));
    if (path.starts_with("./") && path.find_first_of("~$!") != 2) path.erase(0, 2);
    const bool narrows = list == "/files/hide" || list == "/files/protect";
    const bool is_temp =
        is_one_of(path, {"/tmp", "/private/tmp", "/var/tmp", "$TMPDIR", "/private/var/folders", "/var/folders"}) ||
        within(path, "/dev");
    // The session has those already.
    if (!narrows && (is_temp || path == ".")) return;
    if (list == "/files/hide" && is_one_of(path, {"~", "$HOME", home_}))
      return void(profile_["extends"].push_back("private-home"));
    if (narrows && is_one_of(path, {"", "/"}))
      return leave_out(source, "the system has to stay readable; the profile strict comes closest");
    if (widens_ && list == "/files/write" && is_one_of(path, {"", "/", "~", home_}))
      risks_.push_back(escape_controls(source) + " lets the agent change all of your home");
    if (widens_ && list == "/sockets" && contains(path, "docker"))
      risks_.push_back(escape_controls(source) + " amounts to full access to this machine");
    add(list.c_str(), path.empty() ? "/" : path, source);
  }

  void add_credentials(const std::string& key, const Json& entries) {
    for (const Json& entry : entries) {
      const std::string name = text_of(entry, key == "credentials.files" ? "path" : "name");
      const std::string source = key + " " + name;
      const Json secret{{"from", {{"env", name}}}, {"hosts", member(entry, "injectHosts")}, {"enabled", true}};
      key == "credentials.files" ? add_path("/files/hide", from_base(name), source) : add("/env/drop", name, source);
      if (text_of(entry, "mode") != "mask") continue;
      if (key == "credentials.files" || !secret["hosts"].is_array() || entry.contains("extract")) {
        leave_out(source, "it is hidden instead of masked. To let the agent use it, define a secret with its hosts");
      } else if (put(Pointer("/secrets") / name, secret, source)) {
        profile_["secrets"][name] = secret;
      }
    }
  }

  void add_setting(const std::string& key, const Json& value) {
    static const Variables kLists{{"network.allowedDomains", "/network/allow"},
                                  {"network.deniedDomains", "/network/deny"},
                                  {"network.allowMachLookup", "/system/mach_services"}};
    static const Variables kPaths{{"filesystem.allowWrite", "/files/write"},
                                  {"filesystem.denyWrite", "/files/protect"},
                                  {"filesystem.denyRead", "/files/hide"},
                                  {"filesystem.allowRead", "/files/read"},
                                  {"network.allowUnixSockets", "/sockets"}};
    static const Variables kAdvice{
        {"excludedCommands",
         "no command of the agent's runs outside. `cordon check` says what they need, and /cordon:exec runs your own"},
        {"allowUnsandboxedCommands", "the agent cannot leave the sandbox; it asks you for what it needs"},
        {"network.allowAllUnixSockets", "the session's own sockets work; allow each of yours with `allow socket PATH`"},
        {"network.allowLocalBinding",
         "the agent can start servers already; allow each service of yours with `allow localhost:PORT`"},
        {"network.httpProxyPort", "Cordon goes through the proxy in your HTTPS_PROXY"},
        {"network.socksProxyPort", "Cordon goes through the proxy in your HTTPS_PROXY"}};
    if (value == false || value.empty() ||
        is_one_of(key, {"enabled", "autoAllowBashIfSandboxed", "$schema", "allowPty", "failIfUnavailable"}))
      return;
    if (value.is_array() && is_one_of(key, {"credentials.files", "credentials.envVars"}))
      return add_credentials(key, value);
    if (!value.is_array() || (!kLists.contains(key) && !kPaths.contains(key))) {
      return leave_out(value.is_array() ? key + " " + join(texts_in(value), ", ") : key,
                       kAdvice.contains(key) ? kAdvice.at(key) : "Cordon has no such setting");
    }
    for (const auto& item : texts_in(value)) {
      kLists.contains(key) ? add(kLists.at(key).c_str(), item, key + " " + item)
                           : add_path(kPaths.at(key), from_base(item), key + " " + item);
    }
  }

  std::string home_;
  bool widens_;
  std::string base_;  ///< Where the file's relative paths start, if that is not the project.
  Json profile_{{"description", "imported sandbox settings"}};
  Strings files_;
  Strings risks_;
  Strings left_out_;
};

}  // namespace

Imported import_sandbox_settings(const std::string& file, const std::string& home) {
  Importer importer(home, true);
  importer.add_file(file);
  return importer.finish();
}

Imported import_restrictions(const Strings& files, const std::string& home) {
  Importer importer(home, false);
  for (const auto& file : files) importer.add_file(file);
  return importer.finish();
}

}  // namespace cordon::claude_code
