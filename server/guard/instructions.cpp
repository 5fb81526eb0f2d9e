#include "guard/instructions.hpp"

#include <algorithm>
#include <cctype>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/rewrite.hpp"
#include "policy/judge.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

constexpr int kDeepestImport = 10;
constexpr size_t kLargestInstructions = 8 * kMaxDocument;
constexpr size_t kLongestImport = 4096;

/// Where the word after an "@" ends. A blank after a backslash is part of it.
size_t end_of_import(const std::string& text, size_t at) {
  size_t end = text.find_first_of(" \t\r\n", at);
  while (end != kNone && text[end] == ' ' && text[end - 1] == '\\') end = text.find_first_of(" \t\r\n", end + 1);
  return std::min(end, text.size());
}

/// Whether the backtick before `at` opens a span of code. It says no where Markdown could count otherwise.
bool starts_code(std::string_view text, size_t at) {
  if (at == 0 || text[at - 1] != '`') return false;
  const size_t from = at - std::min(at, kLongestImport);
  std::string_view before = text.substr(from, at - 1 - from);
  if (const size_t gap = before.rfind("\n\n"); gap != kNone) before.remove_prefix(gap);
  const Strings lines = split(before, '\n');
  const auto is_closed = [](const std::string& line) {
    return std::count(line.begin(), line.end(), '`') % 2 == 0 && !contains(line, "``") && !contains(line, "\\`");
  };
  return !before.ends_with('`') && !before.ends_with('\\') && std::all_of(lines.begin(), lines.end(), is_closed);
}

/// People import their own notes from there, and the host reads its own instructions beside them anyway.
bool is_personal_note(const Policy& policy, const std::string& path) {
  return path.ends_with(".md") && parent_of(parent_of(path)) == policy.home &&
         is_one_of(name_of(parent_of(path)), {".claude", ".codex", ".gemini"});
}

Resolved resolve_if_possible(const std::string& path) {
  try {
    return resolve(path);
  } catch (const Error&) {
    // It leads the host nowhere either.
    return {"/", {}, {}};
  }
}

}  // namespace

bool is_instruction_file(const Policy& policy, const std::string& name) {
  if (policy.fold == nullptr && !name.ends_with(".md")) return false;
  const Strings& names = toolchains().instructions;
  return std::any_of(names.begin(), names.end(),
                     [&](const auto& each) { return policy.key(each) == policy.key(name); });
}

bool is_out_of_agents_reach(const Policy& policy, const std::string& path) {
  const Resolved file = resolve_if_possible(path);
  const View view = Walk::to(policy, file.path, Via::Tool, FileType::File).view();
  // What /proc/self leads to depends on who follows it.
  const bool through_proc =
      std::any_of(file.links.begin(), file.links.end(), [](const Link& link) { return within(link.path, "/proc"); });
  if (!through_proc && is_personal_note(policy, file.path)) return false;
  return through_proc || view == View::Hidden || (view == View::Private && file_type(file.path) == FileType::File);
}

Variables imports_in(const std::string& text, const std::string& directory, const std::string& home) {
  Variables imports;
  for (size_t at = text.find('@'); at != kNone; at = text.find('@', at + 1)) {
    if (at > 0 && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0) continue;
    const std::string rest = text.substr(at + 1, kLongestImport);
    const std::string word = rest.substr(0, end_of_import(rest, 1));
    // No host imports from a span of code.
    if (word.empty() || word.find('\0') != kNone || (contains(word, "`") && starts_code(text, at))) continue;
    // Markdown may end the name before the blank does.
    for (std::string name : {word.substr(0, word.find('#')), word.substr(0, word.find_first_of("#*]<`")),
                             word.substr(0, word.find_last_not_of("_~).,;:") + 1)}) {
      const std::string typed = name;
      replace_all(name, "\\ ", " ");
      if (!name.empty()) imports[typed] = absolute(name, directory, home);
    }
  }
  return imports;
}

void InstructionWatch::add(const Strings& files) {
  for (const auto& file : files) files_.try_emplace(file);
}

void InstructionWatch::follow(const Policy& policy, const std::string& path, const Aim& import, int depth,
                              Trail& trail) {
  trail.stamps.emplace(path, file_stamp(path));
  const Resolved resolved = resolve_if_possible(path);
  if (is_out_of_agents_reach(policy, path)) {
    Aim aim{import.culprit, import.word, resolved.path};
    for (const Link& link : resolved.links) {
      if (Walk::to(policy, link.path).view() != View::Writable) continue;
      // The private home gets its links back in the next call, so what leads to one has to go too.
      const bool comes_back = !policy.caches.empty() && within(link.path, policy.caches);
      if (comes_back && !aim.culprit.empty()) trail.aims.insert(aim);
      aim = {link.path, "", resolved.path};
    }
    if (!aim.culprit.empty()) trail.aims.insert(aim);
    return;
  }
  // A shorter way to a file leaves more steps beyond it.
  int& nearest = trail.depths.try_emplace(path, kDeepestImport).first->second;
  if (depth >= nearest) return;
  nearest = depth;
  const std::string text = read_untrusted(resolved.path, kLargestInstructions).value_or("");
  for (const auto& directory : std::set{parent_of(path), parent_of(resolved.path)}) {
    for (const auto& [word, imported] : imports_in(text, directory, policy.home))
      follow(policy, imported, {resolved.path, word, ""}, depth + 1, trail);
  }
}

void InstructionWatch::accept_all(const Policy& policy) {
  for (auto& [file, trail] : files_) trail.stamps.clear();
  check(policy, [](const std::string&, FileType) { return false; });
}

std::vector<QuarantinedFile> InstructionWatch::check(const Policy& policy, const IsAgents& is_agents) {
  std::set<Aim> accepted;
  for (const auto& [file, trail] : files_) accepted.insert(trail.aims.begin(), trail.aims.end());
  std::map<std::string, std::set<Aim>> planted;
  for (auto each = files_.begin(); each != files_.end();) {
    Trail& trail = each->second;
    if (trail.stamps.empty() || !stamps_hold(trail.stamps)) {
      trail = {};
      follow(policy, each->first, {}, 0, trail);
      std::erase_if(trail.aims, [&](const Aim& aim) {
        const FileType type = aim.word.empty() ? FileType::Symlink : FileType::File;
        const bool agents = !accepted.contains(aim) && is_agents(aim.culprit, type) &&
                            Walk::to(policy, aim.culprit, Via::Tool, type).view() == View::Writable;
        if (agents) planted[aim.culprit].insert(aim);
        return agents;
      });
    }
    const bool is_gone = trail.stamps.at(each->first).empty() && !exists(each->first);
    each = is_gone ? files_.erase(each) : std::next(each);
  }
  std::vector<QuarantinedFile> held;
  held.reserve(planted.size());
  for (const auto& [culprit, aims] : planted) held.push_back(disarm(policy, culprit, aims));
  return held;
}

QuarantinedFile InstructionWatch::disarm(const Policy& policy, const std::string& culprit, const std::set<Aim>& aims) {
  QuarantinedFile held{culprit, "it leads the agent's host to the hidden " + display_path(policy, aims.begin()->target),
                       ""};
  try {
    auto text = read_untrusted(culprit, kLargestInstructions);
    const mode_t mode = examine(culprit).st_mode;
    held.kept_at = quarantine_file(store_, culprit, late_writes_);
    if (!text) return held;
    for (const Aim& aim : aims) {
      while (replace_all(*text, "@" + aim.word, aim.word) > 0) continue;
    }
    put_file(culprit, mode, *text);
    renew_quarantined(held.kept_at);
    held.why += "; it was put back without that \"@\"";
  } catch (const Error& error) {
    held.why += std::string("; ") + error.what();
  }
  return held;
}

}  // namespace cordon
