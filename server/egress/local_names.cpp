#include "egress/local_names.hpp"

#include <arpa/inet.h>

#include "os/file.hpp"
#include "os/hostile.hpp"

namespace cordon {
namespace {

std::vector<std::pair<std::string, uint32_t>> loopback_names_in(const std::string& hosts) {
  std::vector<std::pair<std::string, uint32_t>> names;
  for (std::string line : split(hosts, '\n')) {
    std::replace(line.begin(), line.end(), '\t', ' ');
    const Strings words = split(trim(std::string_view(line).substr(0, line.find('#'))), ' ');
    in_addr address{};
    if (words.empty() || !words[0].starts_with("127.") || inet_pton(AF_INET, words[0].c_str(), &address) != 1) continue;
    for (size_t i = 1; i < words.size(); ++i) names.emplace_back(lower(words[i]), ntohl(address.s_addr));
  }
  return names;
}

}  // namespace

void LocalNames::refresh() {
  constexpr const char* kHosts = "/etc/hosts";
  constexpr size_t kFew = 40;
  const std::string stamp = file_stamp(kHosts);
  if (std::exchange(stamp_, stamp) == stamp) return;
  addresses_.clear();
  first_.clear();
  for (const auto& [name, address] : loopback_names_in(read_through_links(kHosts, 16 * kMaxDocument).value_or(""))) {
    if (addresses_.emplace(name, address).second && first_.size() < kFew && name != "localhost") first_.push_back(name);
  }
}

std::optional<uint32_t> LocalNames::address_of(const std::string& name, const Policy& policy) {
  const auto names_it = [&](const NetRule& rule) {
    return rule.decision == Decision::Allow && rule.pattern.host == name;
  };
  if (std::any_of(policy.net.begin(), policy.net.end(), names_it)) return std::nullopt;
  refresh();
  const auto found = addresses_.find(name);
  return found == addresses_.end() ? std::nullopt : std::optional(found->second);
}

Strings LocalNames::first_few(const Policy& policy) {
  refresh();
  Strings names = first_;
  std::erase_if(names, [&](const std::string& name) { return !address_of(name, policy); });
  return names;
}

}  // namespace cordon
