#pragma once

// An agent's host reads CLAUDE.md and its kin outside the sandbox and with no tool call, and so it does what they link
// to or import with "@". The agent may write these files, but must not aim them at a hidden one.

#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "guard/monitor.hpp"

namespace cordon {

bool is_instruction_file(const Policy& policy, const std::string& name);
/// Whether the host would get from there what the agent cannot read.
bool is_out_of_agents_reach(const Policy& policy, const std::string& path);

/// The words after an "@" in a text, each with the path that it names from `directory`.
Variables imports_in(const std::string& text, const std::string& directory, const std::string& home);

class InstructionWatch {
 public:
  /// It is given a path that has changed, and its type.
  using IsAgents = std::function<bool(const std::string&, FileType)>;

  explicit InstructionWatch(std::string store) : store_(std::move(store)) {}
  void add(const Strings& files);
  /// What they are aimed at under this policy is the human's choice.
  void accept_all(const Policy& policy);
  /// Moves a symlink of the agent's into quarantine, and likewise a file with such an import, which it puts back
  /// without.
  std::vector<QuarantinedFile> check(const Policy& policy, const IsAgents& is_agents);

 private:
  struct Aim {
    std::string culprit;
    std::string word;  ///< It is empty if the culprit is a symlink.
    std::string target;
    bool operator<(const Aim& other) const {
      return std::tie(culprit, word, target) < std::tie(other.culprit, other.word, other.target);
    }
  };
  struct Trail {
    Variables stamps;
    std::set<Aim> aims;
    std::map<std::string, int> depths;
  };
  static void follow(const Policy& policy, const std::string& path, const Aim& import, int depth, Trail& trail);
  QuarantinedFile disarm(const Policy& policy, const std::string& culprit, const std::set<Aim>& aims);

  std::string store_;
  std::map<std::string, Trail> files_;
  LateWrites late_writes_;
};

}  // namespace cordon
