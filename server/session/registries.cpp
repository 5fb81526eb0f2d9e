#include "session/registries.hpp"

#include "formats/logins.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/json.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "session/policy_source.hpp"

namespace cordon {
namespace {

constexpr int kToolSeconds = 10;

}  // namespace

RegistryFinder::RegistryFinder(SessionState record, PolicyPtr policy, std::string state)
    : record_(std::move(record)), policy_(std::move(policy)), state_(std::move(state)) {}

std::optional<Command> RegistryFinder::next_question() {
  while (next_ < toolchains().registries.size()) {
    const RegistrySource& source = toolchains().registries[next_++];
    if (main_.contains(source.main_for)) continue;
    if (!source.variable.empty()) take(source, variables_like(source.variable));
    for (const auto& file : files_of(source)) take(source, text_in(file, source));
    auto question = source.command.empty() ? std::nullopt : question_for(source);
    if (!question) continue;
    const auto known = read_file(cache_);
    if (!known) return question;
    take(source, *known);
  }
  return std::nullopt;
}

void RegistryFinder::take_answer(const Output& output) {
  if (output.status != 0) return;
  make_directories(parent_of(cache_));
  replace_file(cache_, output.text);
  take(toolchains().registries.at(next_ - 1), output.text);
}

void RegistryFinder::store(SessionState& record) const {
  record.registries.assign(hosts_.begin(), hosts_.end());
  record.main_registries = main_;
  // Commands get to see these, so none may hold a login.
  std::erase_if(record.main_registries, [](const auto& each) { return contains(each.second, "@"); });
  record.registries_known = true;
}

/// Their values, one a line.
std::string RegistryFinder::variables_like(const std::string& pattern) const {
  std::string values;
  for (const auto& [name, value] : record_.user_environment) {
    if (wildcard_match(lower(pattern), lower(name))) values += value + "\n";
  }
  return values;
}

/// The last name of a source's path may be a pattern.
Strings RegistryFinder::files_of(const RegistrySource& source) const {
  if (source.file.empty()) return {};
  const std::string path = absolute(source.file, record_.project, record_.home);
  if (!has_wildcard(name_of(path))) {
    Strings files = moved_paths(record_.moves(), path);
    if (files.empty() || source.main_for.empty()) files.push_back(path);
    return files;
  }
  Strings files;
  for (const auto& name : list_names(parent_of(path))) {
    if (wildcard_match(name_of(path), name)) files.push_back(join_path(parent_of(path), name));
  }
  return files;
}

std::string RegistryFinder::text_in(const std::string& file, const RegistrySource& source) const {
  const Resolved resolved = resolve(file);
  if (agent_can_influence(*policy_, resolved)) return "";
  const std::string content = read_untrusted(resolved.path, kMaxDocument).value_or("");
  const auto is_wanted = [&](const std::string& key) {
    return std::any_of(source.keys.begin(), source.keys.end(),
                       [&](const auto& each) { return wildcard_match(each, key); });
  };
  try {
    Strings values = values_in_settings(format_of_settings(source.file), content, is_wanted);
    // Some formats leave a comment at the end of a line in its value.
    for (auto& value : values) value = value.substr(0, std::min(value.find(" #"), value.find(" ;")));
    return join(values, "\n");
  } catch (const Error&) {
    // It widens nothing. If it is the user's own, the policy has a note about it.
    return "";
  }
}

/// The tool runs in "/", where no project's configuration applies.
std::optional<Command> RegistryFinder::question_for(const RegistrySource& source) {
  const std::string& tool = source.command.front();
  const Strings search = safe_search_path(*policy_, record_.search_path);
  const auto directory = std::find_if(search.begin(), search.end(), [&](const auto& entry) {
    return access(join_path(entry, tool).c_str(), X_OK) == 0 &&
           !agent_can_influence(*policy_, resolve(join_path(entry, tool)));
  });
  // With the home as the project, the tool itself would read files that the agent can write.
  if (directory == search.end() || Walk::to(*policy_, record_.home).view() == View::Writable) return std::nullopt;
  Command command{source.command, {"HOME=" + record_.home, "PATH=" + join(search, ":")}, "/", kToolSeconds};
  command.arguments.front() = join_path(*directory, tool);
  std::string stamps = command.arguments.front() + file_stamp(command.arguments.front());
  for (const auto& file : source.depends_on) stamps += file_stamp(absolute(file, *directory, record_.home));
  cache_ = fmt::format("{}/registries/{:016x}", state_, name_hash(stamps));
  return command;
}

void RegistryFinder::take(const RegistrySource& source, const std::string& text) {
  Strings urls = urls_in(source.member.empty() ? text : to_text(member(parse_json(text), source.member.c_str())));
  if (!source.main_for.empty() && !urls.empty()) urls = {main_[source.main_for] = urls.back()};
  for (const auto& url : urls) {
    const auto endpoint = parse_endpoint(url);
    // Maven's settings switch a registry off by pointing it at this address.
    if (!endpoint || (endpoint->host == "0.0.0.0" && source.file.ends_with(".xml"))) continue;
    // With its port, a mirror on this machine is reachable too. Without, so is a redirect from http to https.
    hosts_.insert(endpoint->text());
    if (endpoint->port == 80) hosts_.insert(Endpoint{endpoint->host, 443}.text());
  }
}

}  // namespace cordon
