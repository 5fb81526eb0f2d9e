#pragma once

#include <doctest/doctest.h>

#include <map>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/ceiling.hpp"
#include "policy/clamp.hpp"
#include "policy/compile.hpp"
#include "policy/judge.hpp"
#include "sandbox/backend_kind.hpp"

namespace cordon::test {

/// A policy for a machine that does not exist: the home is /r/home and the project /r/home/project.
struct Example {
  CompileInputs inputs{
      "/r/home/project", "/r/home", {}, {}, backend_rules(kNamespaceBackend, "/tmp/cordon-x"), false, {}};
  std::map<std::string, std::string> user_profiles;
  std::map<std::string, std::string> symlinks;
  Strings names{"default"};
  std::string untrusted;
  std::vector<Grant> grants;
  Strings ceilings;
  std::string account_home;

  Example& with(const std::string& profile) {
    names.push_back("p" + std::to_string(names.size()));
    user_profiles[names.back()] = profile;
    return *this;
  }

  Example& under(const std::string& ceiling) {
    ceilings.push_back(ceiling);
    return *this;
  }

  Example& grant(Decision decision, Access access) {
    grants.push_back({"id", decision, std::move(access)});
    return *this;
  }
  Example& allow(Access access) { return grant(Decision::Allow, std::move(access)); }
  Example& deny(Access access) { return grant(Decision::Deny, std::move(access)); }

  Policy policy() {
    inputs.resolve = [&](const std::string& path) {
      Resolved resolved{normalize(path), {}, {}};
      for (const auto& [link, target] : symlinks) {
        if (within(resolved.path, link)) resolved = {target + resolved.path.substr(link.size()), {{link, target}}, {}};
      }
      return resolved;
    };
    const auto lookup = [&](const std::string& name) -> std::optional<Profile> {
      if (!user_profiles.contains(name)) return std::nullopt;
      return parse_profile(user_profiles[name], name, name + ".json");
    };
    ProfileStack stack(lookup, shipped_profile_names());
    for (const auto& name : names) stack.add(name);
    if (!untrusted.empty()) {
      Profile profile = parse_profile(untrusted, ".cordon.json", ".cordon.json");
      profile.tier = Tier::UntrustedProject;
      stack.add(profile);
    }
    std::vector<Profile> profiles = stack.profiles();
    Ceiling ceiling;
    for (const auto& text : ceilings) {
      const CeilingFile file = parse_ceiling(text, fmt::format("/etc/c{}.json", ceiling.size()));
      lower_profiles(profiles, file, {names.begin() + 1, names.end()});
      ceiling.push_back(compile_bound(file, inputs, {inputs.rules, account_home}));
    }
    return clamp(compile(profiles, grants, inputs), ceiling);
  }

  /// For the report of a property that has failed.
  std::string text() const {
    Strings lines;
    for (const auto& [name, profile] : user_profiles) lines.push_back(profile);
    for (const Grant& each : grants) lines.push_back(word_for(each.decision) + " " + describe(each.access, ""));
    for (const auto& ceiling : ceilings) lines.push_back("under " + ceiling);
    return join(lines, "\n") + "\n" + untrusted;
  }

  /// "rw", "layer", "r" or "-" for a file. A relative path starts at the project.
  std::string access(const std::string& path, Via via = Via::Command) {
    const Policy compiled = policy();
    const auto may = [&](Use use) {
      return judge_file(compiled, absolute(path, inputs.project, inputs.home), use, via, FileType::File).allowed();
    };
    if (Walk::to(compiled, absolute(path, inputs.project, inputs.home), via, FileType::File).view() == View::Layered)
      return "layer";
    if (may(Use::Write)) return "rw";
    return may(Use::Read) ? "r" : "-";
  }
};

/// The message of what `work` throws.
template <typename Work>
std::string complaint(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace cordon::test
