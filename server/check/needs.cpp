#include <set>

#include "check/files.hpp"
#include "check/finding.hpp"
#include "containers/setup.hpp"
#include "formats/logins.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "policy/judge.hpp"
#include "policy/login.hpp"
#include "policy/objections.hpp"
#include "sandbox/system.hpp"
#include "session/git_values.hpp"
#include "session/logins.hpp"

namespace cordon {
namespace {

/// 0 if it is not known. A rule's URL of these further schemes names no port, and stored denials rely on that.
uint16_t port_for(const std::string& scheme) {
  static const std::map<std::string, uint16_t> kFurther{
      {"mongodb", 27017}, {"amqp", 5672}, {"amqps", 5671}, {"rediss", 6379}, {"mariadb", 3306}};
  return kFurther.contains(scheme) ? kFurther.at(scheme) : usual_port(scheme);
}

/// Takes a URL of any scheme, or git's USER@HOST:PATH.
std::optional<Endpoint> endpoint_in(const std::string& address) {
  const size_t mark = address.find("://");
  if (mark == kNone) {
    const size_t colon = address.find(':');
    const size_t start = address.find('@') < colon ? address.find('@') + 1 : 0;
    return colon == kNone || address.find('/') < colon ? std::nullopt
                                                       : parse_endpoint(address.substr(start, colon - start), 22);
  }
  std::string authority = address.substr(mark + 3, address.find_first_of("/?\"' ", mark + 3) - mark - 3);
  authority.erase(0, authority.rfind('@') + 1);
  // As in "jdbc:postgresql", "postgresql+asyncpg" and "sparse+https".
  for (const auto& part : split(address.substr(0, mark), '+')) {
    const std::string scheme = part.substr(part.find_last_of(":=\"' ") + 1);
    if (port_for(scheme) != 0 && !(scheme == "git" && part.size() < mark))
      return parse_endpoint(authority, port_for(scheme));
  }
  return std::nullopt;
}

class NeedFinder {
 public:
  NeedFinder(const SessionState& record, const Policy& policy) : record_(record), policy_(policy) {}

  std::vector<Finding> run(const Strings& dropped) {
    find_registries();
    find_logins(dropped);
    find_remotes();
    find_signing();
    find_variables(dropped);
    find_containers();
    return std::move(found_);
  }

 private:
  /// Or could have been, but for the ceiling.
  static bool could_be_granted(const Verdict& verdict) { return verdict.remedy || verdict.rule.tier == Tier::Ceiling; }

  void need(const std::string& text, const Access& access) {
    const auto is_it = [&](const Finding& each) { return each.access == access; };
    if (std::none_of(found_.begin(), found_.end(), is_it)) found_.push_back({text, access});
  }

  void need_secret(const std::string& text, const std::string& name) {
    if (could_be_granted(judge_secret(policy_, name))) need(text, UseSecret{name});
  }

  void need_host(const std::string& what, const Endpoint& host) {
    used_.insert(host.text());
    const Verdict verdict = judge_host(policy_, host);
    const Access access = verdict.remedy.value_or(Connect{host.text()});
    if (could_be_granted(verdict)) need(fmt::format("{} {}", what, target_of(access)), access);
  }

  void find_registries() {
    used_.insert(record_.registries.begin(), record_.registries.end());
    for (const ProjectRegistries& source : toolchains().project_registries) {
      if (source.keys.empty() && source.line.empty()) continue;
      const std::string text = read_untrusted(join_path(record_.project, source.file), 64 * kMaxDocument).value_or("");
      const auto is_wanted = [&](const std::string& key) {
        return std::any_of(source.keys.begin(), source.keys.end(),
                           [&](const auto& each) { return wildcard_match(each, key); });
      };
      Strings values = split(text, '\n');
      std::erase_if(values, [&](const std::string& line) {
        return !wildcard_match(source.line, trim(line)) || trim(line).starts_with('#');
      });
      try {
        if (source.line.empty())
          values = text.empty() ? Strings{} : values_in_settings(format_of_settings(source.file), text, is_wanted);
      } catch (const Error&) {
        // Its own tool will say so.
      }
      std::set<std::string> seen;
      for (const auto& url : urls_in(join(values, "\n"))) {
        const auto host = seen.insert(url.substr(0, url.find('/', 8))).second ? endpoint_in(url) : std::nullopt;
        if (host) need_host(source.file + " fetches from", *host);
      }
    }
  }

  void find_logins(const Strings& dropped) {
    Strings names = guess_login_secrets(record_, policy_, dropped);
    for (const auto& host : used_)
      add_once(names, LoginSecretName{"", parse_endpoint(host).value_or(Endpoint{})}.text());
    for (const auto& name : names) {
      const auto parsed = parse_login_secret(name);
      const auto secret = parsed ? login_secret(*parsed, policy_.logins) : std::nullopt;
      if (!secret) continue;
      for (const Login& login : secret->logins) served_.insert(login.variable);
      const std::string source = describe_source(*secret, policy_.home);
      if (parsed->login.empty()) {
        need_secret(fmt::format("your login for {}, from {}", parsed->host.host, source), name);
      } else if (could_be_granted(judge_secret(policy_, name))) {
        found_.push_back(
            {.text = fmt::format("{} for {}, a host that only the project names", source, parsed->host.host),
             .access = UseSecret{name},
             .needs_care = true});
      }
      allowed_by_secret(parsed->host);
    }
  }

  /// A secret's grant allows its host too.
  void allowed_by_secret(const Endpoint& host) {
    std::erase_if(found_, [&](const Finding& each) {
      return each.access && is<Connect>(*each.access) &&
             parse_endpoint(target_of(*each.access)).value_or(Endpoint{}).text() == host.text();
    });
  }

  void find_remotes() {
    Strings urls = git_settings(record_, "remote.*url");
    for (auto& url : git_values(join_path(record_.project, ".gitmodules"), "submodule.*.url"))
      urls.push_back(std::move(url));
    const bool has_helper = has_credential_helper(record_);
    for (const auto& url : urls) {
      const auto host = endpoint_in(url);
      if (!host) continue;
      if (url.starts_with("https://") && has_helper) {
        need_secret("git's login for " + host->host, LoginSecretName{kGitCredential, *host}.text());
        continue;
      }
      need_host("git has a remote at", *host);
      if (url.starts_with("ssh://") || !contains(url, "://"))
        need_ssh("git reaches " + host->host + " with your ssh keys");
    }
  }

  void need_ssh(const std::string& text) {
    if (!record_.user_variable("SSH_AUTH_SOCK").empty()) return need_secret(text, kSshSecret);
    found_.push_back({text + ", and no ssh agent is running", {}, "eval \"$(ssh-agent)\"; ssh-add"});
  }

  void find_signing() {
    const Strings signs = git_settings(record_, "commit..gpgsign");
    const Strings formats = git_settings(record_, "gpg..format");
    if (signs.empty() || is_one_of(lower(signs.back()), {"false", "no", "off", "0"})) return;
    if (!formats.empty() && formats.back() == "ssh") return need_ssh("git signs commits with your ssh key");
    need_secret("git signs commits with GnuPG", kGpgSecret);
  }

  void need_service(const std::string& source, const std::string& assignment) {
    const std::string value = assignment.substr(assignment.find('=') + 1);
    const auto host = contains(value, "://") ? endpoint_in(value) : std::nullopt;
    // A web address is more often the project's own server, or a link.
    if (host && !contains(value.substr(0, value.find("://")), "http")) need_host(source + " leads to", *host);
  }

  void find_variables(const Strings& dropped) {
    Strings unseen = dropped;
    for (const auto& entry : current_environment()) {
      if (contains(entry, "://")) add_once(unseen, entry.substr(0, entry.find('=')));
    }
    std::erase_if(unseen, [&](const std::string& name) {
      return served_.contains(name) || names_a_registry(name) || is_session_plumbing(name);
    });
    visit_readable_files(policy_, record_.project, 8, 20'000, [&](const std::string& path) {
      const std::string text = small_text(path);
      const std::string file = escape_controls(path.substr(record_.project.size() + 1));
      for (const auto& line : is_dotenv(path) ? split(text, '\n') : Strings{}) {
        if (!line.starts_with('#')) need_service(file, line);
      }
      // Prose and pipelines mention variables that no command here reads.
      if (path.ends_with(".md") || file.starts_with(".github/") || file.starts_with(".gitlab")) return;
      std::erase_if(unseen, [&](const std::string& name) {
        if (!has_word(text, name)) return false;
        if (std::count(dropped.begin(), dropped.end(), name) > 0)
          need(fmt::format("{} uses ${}, which is dropped", file, name),
               policy_.secrets.contains(name) ? Access(UseSecret{name}) : PassVariable{name});
        need_service("$" + name, "=" + environment_value(name.c_str()));
        return true;
      });
    });
    if (const std::string host = environment_value("PGHOST"); !host.empty() && !host.starts_with('/')) {
      const std::string port = environment_value("PGPORT");
      need_service("$PGHOST", "=postgres://" + host + (port.empty() ? "" : ":" + port));
    }
  }

  /// The project's file that asks for an engine. A Dockerfile alone is more often for a pipeline.
  std::string file_for_containers() const {
    for (const auto& name : list_names(record_.project)) {
      const bool is_manifest = is_one_of(name, {"package.json", "pom.xml", "build.gradle", "build.gradle.kts", "go.mod",
                                                "Cargo.toml", "pyproject.toml", "requirements.txt", "Gemfile"});
      if (wildcard_match("compose.y*ml", name) || wildcard_match("docker-compose.y*ml", name) ||
          (is_manifest && contains(small_text(join_path(record_.project, name)), "testcontainers")))
        return escape_controls(name);
    }
    return "";
  }

  void find_containers() {
    const std::string file = file_for_containers();
    if (file.empty() || !std::string_view(strongest_backend().capabilities().why_no_containers).empty() ||
        std::count(record_.addons.begin(), record_.addons.end(), "docker") > 0)
      return;
    if (!policy_.features.contains(Feature::Containers))
      found_.push_back({file + " needs a container engine", {}, "cordon profile +containers --save"});
    if (const std::string command = command_to_install_engine(); !command.empty())
      found_.push_back({file + " needs podman, which +containers runs", {}, command});
  }

  const SessionState& record_;
  const Policy& policy_;
  std::vector<Finding> found_;
  std::set<std::string> used_;    ///< The registries that the project or the user's tools name.
  std::set<std::string> served_;  ///< The variables that a login stands in for.
};

}  // namespace

std::vector<Finding> find_needs(const SessionState& record, const Policy& policy, const Strings& dropped) {
  return NeedFinder(record, policy).run(dropped);
}

}  // namespace cordon
