#include "workspace/review/merging.hpp"

#include "git/merge.hpp"
#include "git/names.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"

namespace cordon {

bool merge_change(Change& change, std::string_view base, unsigned base_mode) {
  // A merge would show a hidden file, and would land something else than what was vetted.
  if (change.hidden || change.locked || change.vetted || is_in_git(change.path)) return false;
  if (!S_ISREG(change.old_mode) || !S_ISREG(change.new_mode)) return false;
  if (change.old_mode != change.new_mode && base_mode != change.old_mode && base_mode != change.new_mode) return false;
  const auto real = read_untrusted(change.path, 2 * kLargestBase);
  const auto held = read_untrusted(change.source, 2 * kLargestBase);
  change.merged = real && held ? merge_text(base, *real, *held) : std::nullopt;
  if (!change.merged) return false;
  if (change.new_mode == base_mode) change.new_mode = change.old_mode;
  change.conflict = false;
  return true;
}

}  // namespace cordon
