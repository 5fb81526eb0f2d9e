#include "session/ssh_setup.hpp"

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"

namespace cordon {
namespace {

constexpr size_t kMostConfigs = 200;

}  // namespace

SshSetup read_ssh_setup(const std::string& config, const std::string& home) {
  SshSetup setup{.configs = {config}};
  for (size_t i = 0; i < setup.configs.size() && i < kMostConfigs; ++i) {
    bool for_every_host = true;
    for (std::string line : split(read_through_links(setup.configs[i], 16 * kMaxDocument).value_or(""), '\n')) {
      if (const size_t sign = line.find('='); sign != kNone) line[sign] = ' ';
      Strings words = shell_split(trim(line)).value_or(Strings{});
      if (words.size() < 2) continue;
      const std::string keyword = lower(words[0]);
      if (keyword == "host" || keyword == "match") for_every_host = words[1] == "*" || lower(words[1]) == "all";
      for (auto word = words.begin() + 1; word != words.end() && !word->starts_with('#'); ++word) {
        replace_all(*word, "%d", home);
        const std::string path = normalize(absolute(*word, parent_of(config), home));
        for (const auto& file : keyword == "include" ? files_matching(path) : Strings{}) add_once(setup.configs, file);
        if (keyword == "include" && has_wildcard(name_of(path))) setup.listed.push_back(resolve(parent_of(path)).path);
        if (keyword == "userknownhostsfile" || keyword == "certificatefile") setup.public_files.push_back(path);
        if (keyword == "identityfile") {
          setup.public_files.push_back(path.ends_with(".pub") ? path : path + ".pub");
          setup.public_files.push_back(path + "-cert.pub");
        }
        if (keyword == "identityagent" && for_every_host && setup.agent.empty() && word->find_first_of("/~") == 0)
          setup.agent = path;
      }
    }
  }
  return setup;
}

std::vector<BuiltinRule> rules_for_ssh(const Policy& policy, const SshSetup& setup) {
  const std::string directory = policy.home + "/.ssh";
  Strings files = files_matching(directory + "/*.pub");
  const auto is_the_agents = [&](const auto& file) { return agent_can_influence(policy, resolve(file)); };
  if (std::none_of(setup.configs.begin(), setup.configs.end(), is_the_agents)) {
    files.insert(files.end(), setup.configs.begin(), setup.configs.end());
    files.insert(files.end(), setup.public_files.begin(), setup.public_files.end());
  }
  std::vector<BuiltinRule> rules;
  for (const auto& file : files) {
    const auto content = read_through_links(file, 16 * kMaxDocument);
    if (!content || contains(*content, "PRIVATE KEY")) continue;
    const Rights rights = Walk::to(policy, resolve(file).path, Via::Command, FileType::File).rights();
    const FileRule& rule = *rights.read;
    if (rights.view() != View::Hidden ||
        (rule.origin.tier <= Tier::Baseline && (rule.path == resolve(directory).path || rule.path == policy.home)))
      rules.push_back({Effect::Read, file, "a public part of your ssh set-up"});
  }
  return rules;
}

}  // namespace cordon
