#pragma once

#include "policy/compile.hpp"

namespace cordon {

/// Collects a policy's file rules: it resolves their paths, and repeats each rule wherever else its file is found.
class FileRules {
 public:
  FileRules(const CompileInputs& inputs, Policy& policy);

  /// The project, and what counts as project.
  const Strings& roots() const { return roots_; }

  FileRule& add(Effect effect, const std::string& path, Origin origin, const std::string& pattern = "");
  /// Splits `relative` where its pattern starts. `base` is never a pattern, whatever characters it holds.
  FileRule& add_split(Effect effect, std::string base, std::string_view relative, const Origin& origin);
  /// For a path as a profile has it.
  void add_typed(Effect effect, const std::string& typed, const Profile& profile, const Origin& origin);
  /// Hides a tool's configuration if it has credentials, and lets commands have a copy without them.
  void add_redacted(const std::string& typed, const Profile& profile, const Origin& origin);
  /// Its tool gets a copy of its file, and if it is switched on, also in a hidden directory.
  void show_copy_for(const Login& login, bool is_on);

  /// A writable directory besides the roots, in which the same names are protected.
  void note_granted(const std::string& path);
  /// For every repository in the roots and the granted directories.
  void add_git_rules();
  /// Repeats the baseline's names in those directories and in every checkout.
  void add_nested_rules(const Profile& baseline, const std::function<Origin(const std::string&)>& origin_of);

  void finish();

 private:
  bool redact(const std::string& path, const Redaction& how, const Origin& origin, int depth);
  bool is_hidden_by_name(const std::string& path) const;
  FileRule& add_git_rule(const std::string& base, const std::string& relative, const std::string& reason);
  Strings searched_trees() const;
  bool speaks_for_user(const Policy& draft, const Inspection& file) const;
  void open_what_tools_need(const Policy& draft);
  void note_authorities(const Policy& draft);
  void drop_rules_that_the_agent_could_redirect(const Policy& draft);
  void repeat_at_other_mounts(const Policy& draft);

  const CompileInputs& inputs_;
  Policy& policy_;
  Strings roots_;
  std::vector<Inspection> inspected_;     ///< Each file stands before those that it includes.
  std::vector<std::vector<Link>> links_;  ///< The symlinks in the path of each rule.
};

}  // namespace cordon
