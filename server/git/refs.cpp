#include "git/refs.hpp"

#include "git/reftable.hpp"

namespace cordon {
namespace {

constexpr std::string_view kLogs = "logs/";

bool is_loose_ref(std::string_view path) { return path == "HEAD" || path.starts_with("refs/"); }

GitRefs parse_packed_refs(const GitFiles& files) {
  GitRefs refs;
  const auto file = files.find(kPackedRefs);
  GitRef* last = nullptr;
  for (const auto& line : split(file == files.end() ? "" : file->second, '\n')) {
    const size_t space = line.find(' ');
    if (line[0] == '^' && last != nullptr) last->peeled = line.substr(1);
    if (line[0] != '#' && space != kNone) last = &(refs[line.substr(space + 1)] = {line.substr(0, space)});
  }
  return refs;
}

std::string without_packed_refs(const std::string& text, const GitRefs& unwanted) {
  std::string rest;
  bool dropping = false;
  for (const auto& line : split(text, '\n')) {
    if (line[0] != '^') dropping = line[0] != '#' && unwanted.contains(line.substr(line.find(' ') + 1));
    if (!dropping) rest += line + "\n";
  }
  return rest;
}

/// A name may come from a file that the agent wrote, and becomes a path.
bool is_safe_ref_name(const std::string& name) {
  return is_loose_ref(name) && !contains(name, "..") && !contains(name, "//") && !contains(name, "/.") &&
         !name.ends_with('/') && name.find('\0') == kNone;
}

}  // namespace

bool stores_git_refs(std::string_view path) {
  if (path.starts_with(kLogs)) return is_loose_ref(path.substr(kLogs.size()));
  return is_loose_ref(path) || path == kPackedRefs || path.starts_with("reftable/");
}

GitRefs parse_git_refs(const GitFiles& files) {
  if (files.contains(kReftableList)) return parse_reftables(files);
  GitRefs refs = parse_packed_refs(files);
  for (const auto& [path, content] : files) {
    if (path.starts_with(kLogs)) refs[path.substr(kLogs.size())].log = split(content, '\n');
    if (!is_loose_ref(path)) continue;
    refs[path].value = trim(content);
    refs[path].peeled.clear();
  }
  return refs;
}

GitFiles store_git_refs(const GitRefs& wanted, GitFiles files) {
  if (files.contains(kReftableList)) return store_in_reftable(wanted, std::move(files));
  GitRefs present = parse_git_refs(files);
  const GitRefs packed = parse_packed_refs(files);
  GitRefs unpacked;
  for (const auto& [name, ref] : wanted) present.try_emplace(name);
  for (const auto& [name, now] : present) {
    const auto found = wanted.find(name);
    const GitRef ref = found == wanted.end() ? GitRef{} : found->second;
    if (ref.value.empty() && packed.contains(name)) unpacked[name];
    if (!is_safe_ref_name(name)) continue;
    if (ref.value != now.value) {
      files[name] = ref.value + "\n";
      if (ref.value.empty() || (packed.contains(name) && packed.at(name).value == ref.value)) files.erase(name);
    }
    const std::string log = std::string(kLogs) + name;
    if (ref.log != now.log) files[log] = join(ref.log, "\n") + "\n";
    if (ref.log.empty() && (ref.value.empty() || !now.log.empty())) files.erase(log);
  }
  if (!unpacked.empty()) files[kPackedRefs] = without_packed_refs(files[kPackedRefs], unpacked);
  return files;
}

std::string old_id_in_log(const std::string& line) { return line.substr(0, line.find(' ')); }

std::string new_id_in_log(const std::string& line) { return old_id_in_log(line.substr(line.find(' ') + 1)); }

}  // namespace cordon
