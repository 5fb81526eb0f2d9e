#include "policy/file_rules.hpp"

#include <algorithm>

#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

constexpr int kDeepestInclude = 5;

/// Patterns below a git directory, each with the reason for protecting it.
const std::vector<std::pair<std::string, std::string>>& git_control_files() {
  static const auto kFiles = [] {
    std::vector<std::pair<std::string, std::string>> files;
    for (const std::string prefix : {"", "modules/*/**/", "worktrees/*/", "worktrees/*/modules/*/**/"}) {
      files.emplace_back(prefix + "hooks", "git runs its hooks outside the sandbox");
      files.emplace_back(prefix + "config", "git's configuration can name programs to run");
      files.emplace_back(prefix + "config.worktree", "git's configuration can name programs to run");
      files.emplace_back(prefix + "commondir", "it redirects git to other hooks and configuration");
    }
    return files;
  }();
  return kFiles;
}

bool starts_at_project(const std::string& typed) { return typed.find_first_of("/~$") != 0; }

/// What a rule becomes at another mount of its files. Nothing if that needs no rule.
std::optional<Effect> effect_at_alias(const Policy& draft, const FileRule& rule, const Alias& alias) {
  const View there = Walk::to(draft, alias.to).view();
  if (there == View::Private || (there == View::Hidden && rule.effect == Effect::Private)) return {};
  const bool is_part = alias.from != rule.path;
  // The system's own files, such as /etc/hosts, are often parts of /run or /dev.
  if (is_part &&
      (!rule.pattern.empty() || !(rule.locked || within(rule.path, draft.home)) || rule.effect == Effect::Private))
    return {};
  const View here = Walk::to(draft, alias.from).view();
  if (rule.effect == Effect::Private) return Effect::Hide;
  if (rule.effect == Effect::Hide)
    return here == View::Hidden || !rule.pattern.empty() ? std::optional(Effect::Hide) : std::nullopt;
  // It is read-only unless a rule makes it writable. That a place is only outside the project is no reason against
  // that.
  const bool guards = rule.locked || rule.in_layer == InLayer::Marks || rule.origin.tier > Tier::Builtin;
  const bool holds = here != View::Writable || !rule.pattern.empty();
  return rule.effect == Effect::Protect && guards && holds && there == View::Writable ? std::optional(Effect::Protect)
                                                                                      : std::nullopt;
}

}  // namespace

FileRules::FileRules(const CompileInputs& inputs, Policy& policy)
    : inputs_(inputs), policy_(policy), roots_{inputs.project} {
  roots_.insert(roots_.end(), inputs.other_roots.begin(), inputs.other_roots.end());
  policy_.checkouts.insert(roots_.begin(), roots_.end());
  policy_.checkouts.insert(inputs.checkouts.begin(), inputs.checkouts.end());
}

FileRule& FileRules::add(Effect effect, const std::string& path, Origin origin, const std::string& pattern) {
  Resolved resolved{normalize(path), {}, {}};
  try {
    resolved = inputs_.resolve(path);
  } catch (const Error& error) {
    policy_.notes.push_back(fmt::format("{}: {}", origin.text, error.what()));
  }
  links_.push_back(std::move(resolved.links));
  return policy_.files.emplace_back(FileRule{effect, resolved.path, components(pattern), std::move(origin)});
}

FileRule& FileRules::add_split(Effect effect, std::string base, std::string_view relative, const Origin& origin) {
  Strings pattern = components(relative);
  if (!pattern.empty() && pattern.back() == "**") pattern.pop_back();
  while (!pattern.empty() &&
         (!has_wildcard(pattern.front()) || within(inputs_.project, join_path(base, pattern.front())))) {
    base = join_path(base, pattern.front());
    pattern.erase(pattern.begin());
  }
  return add(effect, base, origin, join(pattern, "/"));
}

void FileRules::add_typed(Effect effect, const std::string& typed, const Profile& profile, const Origin& origin) {
  const std::string rooted = absolute(typed, "/", "/");
  if (starts_at_project(typed)) {
    for (const auto& root : roots_) add_split(effect, root, rooted, origin);
    return;
  }
  const bool narrows = effect == Effect::Protect || effect == Effect::Hide;
  const auto add_at = [&](const std::string& base, std::string_view relative) {
    const std::string path = add_split(effect, base, relative, origin).path;
    // A toolchain asks for its settings, and not for the credentials in them.
    const auto redaction = policy_.redacted.find(path);
    if (narrows || !profile.shipped || redaction == policy_.redacted.end()) return;
    redaction->second.needed = true;
    add(Effect::Hide, path, redaction->second.origin).redacts = redaction->second.parses;
  };
  add_at(typed.starts_with('/') ? "/" : inputs_.home, rooted);
  if (!narrows && !profile.shipped) return;
  const std::string path = absolute(typed, "/", inputs_.home);
  for (const Alias& move : inputs_.moves) {
    const bool whole = path == move.from || (effect == Effect::Hide && path != inputs_.home && within(move.from, path));
    if (whole && !within(inputs_.home, move.to) && !within(inputs_.project, move.to)) add_at(move.to, "");
    if (!whole && within(path, move.from)) add_at(move.to, path.substr(move.from.size()));
  }
}

void FileRules::add_redacted(const std::string& typed, const Profile& profile, const Origin& origin) {
  const std::string usual = absolute(typed, inputs_.project, inputs_.home);
  const Strings moved = moved_paths(inputs_.moves, usual);
  Strings paths{usual};
  paths.insert(paths.end(), moved.begin(), moved.end());
  for (const auto& path : paths) {
    const bool always = std::count(profile.hide.begin(), profile.hide.end(), typed) > 0;
    const Redaction how{.usual = usual, .origin = origin, .always = always, .in_use = path == paths.back()};
    if (!profile.narrows_only()) {
      redact(path, how, origin, 0);
    } else if (always || inputs_.inspect(path, usual).has_credentials) {
      add(Effect::Hide, path, origin);
    }
  }
}

bool FileRules::is_hidden_by_name(const std::string& path) const {
  return std::any_of(policy_.files.begin(), policy_.files.end(), [&](const FileRule& rule) {
    return rule.effect == Effect::Hide && rule.origin.tier > Tier::Builtin && rule.pattern.empty() &&
           within(path, rule.path);
  });
}

/// Returns whether it has added a rule for the file.
bool FileRules::redact(const std::string& path, const Redaction& how, const Origin& origin, int depth) {
  const Inspection found = inputs_.inspect(path, how.usual);
  inspected_.emplace_back(found).named = path;
  for (const auto& sourced : found.needs_its_includes ? Strings{} : found.includes)
    add(Effect::Protect, sourced, {"protected: your shell runs it when it starts"}).in_layer = InLayer::Marks;
  // In a repository of dotfiles, git would take the copy for a change and commit it.
  const bool is_work =
      origin.tier == Tier::Baseline && !within(inputs_.home, inputs_.project) && within_any(found.path, roots_);
  if (!how.always && is_work) {
    if (found.has_credentials)
      add_once(policy_.notes,
               display_path(policy_, found.path) + " has a credential in it, and is readable as part of the project");
    return false;
  }
  bool hides = how.always || found.has_credentials;
  for (const auto& included : depth < kDeepestInclude ? found.includes : Strings{}) {
    if (is_hidden_by_name(inputs_.resolve(included).path)) continue;
    const bool redacted =
        redact(included, {.usual = how.usual, .origin = origin, .needed = found.needs_its_includes}, origin, depth + 1);
    hides = hides || (redacted && found.needs_its_includes);
  }
  if (!hides) return false;
  FileRule& rule = add(Effect::Hide, path, origin);
  rule.redacts = found.problem.empty();
  (policy_.redacted[rule.path] = how).parses = rule.redacts;
  if (!rule.redacts) {
    add_once(policy_.notes, fmt::format("{} is hidden, because it may have credentials and cannot be parsed: {}",
                                        display_path(policy_, path), found.problem));
  }
  return true;
}

void FileRules::show_copy_for(const Login& login, bool is_on) {
  if (login.file.empty()) return;
  const auto is_its_rule = [&](const FileRule& rule) {
    return rule.effect == Effect::Hide && rule.origin.tier == Tier::Baseline && rule.pattern.empty() &&
           (rule.path == login.file || (is_on && rule.path == parent_of(login.file)));
  };
  const auto found = std::find_if(policy_.files.rbegin(), policy_.files.rend(), is_its_rule);
  if (found == policy_.files.rend()) return;
  FileRule* rule = &*found;
  if (rule->path != login.file) {
    // It stands right behind the rule for its directory, so that later rules still outrank it.
    FileRule own = *rule;
    own.path = login.file;
    const auto position = found.base() - policy_.files.begin();
    links_.insert(links_.begin() + position, std::vector<Link>(links_[position - 1]));
    rule = &*policy_.files.insert(found.base(), std::move(own));
  }
  rule->redacts = true;
  const Redaction store{.usual = login.usual, .origin = rule->origin, .in_use = true, .only_logins = true};
  policy_.redacted.try_emplace(login.file, store).first->second.needed |= is_on;
}

void FileRules::note_granted(const std::string& path) {
  if (!within_any(path, roots_) && inputs_.is_directory(path)) policy_.granted.insert(path);
}

Strings FileRules::searched_trees() const {
  Strings trees = roots_;
  trees.insert(trees.end(), policy_.granted.begin(), policy_.granted.end());
  return trees;
}

FileRule& FileRules::add_git_rule(const std::string& base, const std::string& relative, const std::string& reason) {
  FileRule& rule = add_split(Effect::Protect, base, relative, {"protected: " + reason});
  // Where it is a symlink, the target is an ordinary protected file.
  rule.vetted = within(rule.path, base);
  rule.in_layer = InLayer::Marks;
  return rule;
}

void FileRules::add_git_rules() {
  const auto add_tree = [&](const std::string& top, GitPart kind) {
    FileRule& rule = add_git_rule(top, "**/.git", "it tells git where the repository is");
    rule.spares_directories = true;
    rule.starts = kind;
  };
  Strings directories = inputs_.git_directories;
  for (const auto& top : searched_trees()) {
    if (name_of(top) == ".git") {
      directories.push_back(top);
      continue;
    }
    if (!policy_.granted.contains(top)) directories.push_back(join_path(top, ".git"));
    add_tree(top, contains(top, "/.git/") && policy_.granted.contains(top) ? GitPart::Repository : GitPart::Checkout);
    for (const auto& [name, reason] : git_control_files()) add_git_rule(top, "**/.git/" + name, reason);
  }
  for (const auto& directory : inputs_.repositories) {
    add_tree(directory, GitPart::Repository);
    for (const auto& [name, reason] : git_control_files()) {
      if (!has_wildcard(name)) add_git_rule(directory, name, reason);
    }
  }
  // Spelled out once more, because only a rule without a pattern follows a symlink to what it protects.
  for (const auto& directory : directories) {
    if (!within_any(directory, roots_)) add_tree(directory, GitPart::Repository);
    for (const auto& [name, reason] : git_control_files()) add_git_rule(directory, name, reason);
  }
}

void FileRules::add_nested_rules(const Profile& baseline, const std::function<Origin(const std::string&)>& origin_of) {
  for (const auto& name : toolchains().at_any_depth) {
    // Only a rule without a pattern follows a symlink to what it protects.
    if (!has_wildcard(name)) add_typed(Effect::Protect, name, baseline, origin_of(name));
    for (const auto& top : searched_trees())
      add(Effect::Protect, top, origin_of(name), "**/" + name).spares_dependencies = true;
  }
  for (const auto& name : baseline.protect) {
    if (!starts_at_project(name)) continue;
    if (name.starts_with("**/")) {
      for (const auto& top : policy_.granted) add(Effect::Protect, top, origin_of(name), name);
      continue;
    }
    for (const auto& checkout : inputs_.checkouts) {
      if (std::count(roots_.begin(), roots_.end(), checkout) > 0) continue;
      FileRule& rule = add(Effect::Protect, checkout, origin_of(name), name);
      rule.only_if_present = true;
      rule.starts = GitPart::Checkout;
    }
  }
}

bool FileRules::speaks_for_user(const Policy& draft, const Inspection& file) const {
  return file.problem.empty() && !agent_can_influence(draft, inputs_.resolve(file.named));
}

/// A tool must not behave otherwise only because the home is empty, or because its link lies in /run. So this opens
/// the directories on the user's PATH, and the files that a readable configuration names.
void FileRules::open_what_tools_need(const Policy& draft) {
  std::set<std::string> opened;
  // `deepest` is the last tier whose hidden directories give way.
  const auto open = [&](const std::string& path, const std::string& why, Tier deepest) {
    Resolved resolved;
    try {
      resolved = inputs_.resolve(path);
    } catch (const Error&) {
      return;
    }
    if (within(inputs_.home, resolved.path) || agent_can_influence(draft, resolved)) return;
    const auto rule_that_hides = [&](const std::string& place) {
      const Rights rights = Walk::to(draft, place).rights();
      return rights.view() == View::Hidden ? rights.read : nullptr;
    };
    const FileRule* hiding = rule_that_hides(resolved.path);
    const auto forbids_it = [&](const FileRule& rule) {
      return rule.effect == Effect::Hide && rule.origin.tier > deepest && rule.pattern.empty() &&
             within(resolved.path, rule.path);
    };
    if (hiding != nullptr &&
        (std::any_of(draft.files.begin(), draft.files.end(), forbids_it) || hiding->locked ||
         hiding->origin.tier > deepest || !hiding->pattern.empty() || hiding->path == resolved.path ||
         (hiding->origin.tier == Tier::Builtin && hiding->path != inputs_.home)))
      return;
    if (hiding != nullptr && opened.insert(resolved.path).second) add(Effect::Read, path, {why});
    for (const Link& link : resolved.links) {
      if (rule_that_hides(link.path) != nullptr) add_once(policy_.links, link);
    }
  };
  for (const auto& entry : inputs_.search_path) {
    if (!entry.starts_with('/') || !inputs_.is_directory(entry + "/.")) continue;
    open(entry, "it is on your PATH", Tier::Baseline);
    const std::string prefix = parent_of(normalize(entry));
    if (name_of(normalize(entry)) != "bin" || prefix == inputs_.home) continue;
    for (const char* name : {"/lib", "/lib64", "/libexec", "/include", "/pyvenv.cfg"})
      open(prefix + name, "it belongs to programs on your PATH", Tier::Builtin);
  }
  for (const Inspection& file : inspected_) {
    if (!speaks_for_user(draft, file)) continue;
    const auto redaction = policy_.redacted.find(file.path);
    const bool has_copy = redaction != policy_.redacted.end() && redaction->second.needed;
    if (!has_copy && !opened.contains(file.path) && Walk::to(draft, file.path).view() == View::Hidden) continue;
    for (const Strings& paths :
         {file.named_files, file.authority_files, file.needs_its_includes ? file.includes : Strings{}}) {
      for (const auto& path : paths) open(path, display_path(policy_, file.path) + " names it", Tier::Builtin);
    }
  }
}

void FileRules::note_authorities(const Policy& draft) {
  Strings files = inputs_.authority_files;
  for (const Inspection& file : inspected_) {
    if (!file.authority_files.empty() && speaks_for_user(draft, file))
      files.insert(files.end(), file.authority_files.begin(), file.authority_files.end());
  }
  for (const auto& file : files) {
    if (!inputs_.is_directory(file) && !agent_can_influence(draft, inputs_.resolve(file)))
      add_once(policy_.authority_files, file);
  }
}

/// A symlink in a writable place could be pointed anywhere, so no rule that opens something may follow it.
void FileRules::drop_rules_that_the_agent_could_redirect(const Policy& draft) {
  for (size_t i = policy_.files.size(); i-- > 0;) {
    if (policy_.files[i].narrows() || policy_.files[i].effect == Effect::Private) continue;
    const auto writable = std::find_if(links_[i].begin(), links_[i].end(), [&](const Link& link) {
      return Walk::to(draft, parent_of(link.path)).view() == View::Writable;
    });
    if (writable == links_[i].end()) continue;
    policy_.notes.push_back(fmt::format("{} has no effect: the agent could redirect the symlink {}; name its target",
                                        policy_.files[i].origin.text, display_path(policy_, writable->path)));
    policy_.files.erase(policy_.files.begin() + static_cast<ptrdiff_t>(i));
    links_.erase(links_.begin() + static_cast<ptrdiff_t>(i));
  }
}

/// Each repetition stands right after its rule, so that it gives way to the same later ones.
void FileRules::repeat_at_other_mounts(const Policy& draft) {
  std::map<std::string, std::vector<Alias>> aliases;
  for (FileRule& rule : std::exchange(policy_.files, {})) {
    const auto [known, is_new] = aliases.try_emplace(rule.path);
    for (const MountTable& mounts : inputs_.mounts) {
      for (const Alias& alias : is_new ? aliases_by_mounts(mounts, rule.path) : std::vector<Alias>{})
        add_once(known->second, alias);
    }
    const size_t original = policy_.files.size();
    policy_.files.push_back(std::move(rule));
    for (const Alias& alias : known->second) {
      FileRule copy = policy_.files[original];
      const auto effect = effect_at_alias(draft, copy, alias);
      if (!effect) continue;
      copy.effect = *effect;
      copy.path = alias.to;
      copy.redacts = false;
      copy.origin.text += "; this is another mount of " + display_path(policy_, alias.from);
      policy_.files.push_back(std::move(copy));
    }
  }
}

void FileRules::finish() {
  Policy draft = policy_;
  index_rules(draft);
  const size_t count = policy_.files.size();
  drop_rules_that_the_agent_could_redirect(draft);
  if (policy_.files.size() != count) index_rules(draft = policy_);
  note_authorities(draft);
  const size_t kept = policy_.files.size();
  open_what_tools_need(draft);
  if (policy_.files.size() != kept) index_rules(draft = policy_);
  repeat_at_other_mounts(draft);
  for (const auto& links : links_) {
    for (const Link& link : links) add_once(policy_.links, link);
  }
  index_rules(policy_);
}

}  // namespace cordon
