#include "workspace/review/patch.hpp"

#include <sys/stat.h>

#include "git/libgit.hpp"
#include "os/error.hpp"
#include "os/file.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

std::optional<std::string> content_at(const std::string& path, unsigned mode) {
  if (mode == 0) return "";
  if (!S_ISLNK(mode)) return read_untrusted(path, kLargestShown);
  return link_target(open_directory(parent_of(path)).get(), name_of(path)) + "\n";
}

std::string printable(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  std::string text;
  for (size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
    text += escape_controls(line.substr(0, tab)) + '\t';
    line.remove_prefix(tab + 1);
  }
  return text + escape_controls(line);
}

int take_line(const git_diff_delta* /*delta*/, const git_diff_hunk* /*hunk*/, const git_diff_line* line,
              void* payload) {
  Patch& patch = *static_cast<Patch*>(payload);
  const std::string_view text(line->content, line->content_len);
  patch.added += static_cast<size_t>(line->origin == GIT_DIFF_LINE_ADDITION);
  patch.removed += static_cast<size_t>(line->origin == GIT_DIFF_LINE_DELETION);
  if (contains(" +-", std::string(1, line->origin))) {
    patch.lines.push_back(line->origin + printable(text));
  } else if (line->origin != GIT_DIFF_LINE_FILE_HDR) {
    patch.lines.push_back(printable(trim(text)));
  }
  return 0;
}

}  // namespace

const char* kind_of_change(unsigned old_mode, unsigned new_mode) {
  if (old_mode == 0) return "added";
  return new_mode == 0 ? "deleted" : "changed";
}

Patch patch_of(const Change& change) {
  if (S_ISDIR(change.old_mode) || S_ISDIR(change.new_mode)) return {};
  return patch_between(content_at(change.path, change.hidden ? 0 : change.old_mode),
                       change.merged ? change.merged : content_at(change.source, change.new_mode));
}

Patch patch_between(const std::optional<std::string>& before, const std::optional<std::string>& after) {
  Patch patch;
  const auto is_binary = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (!before || !after) {
    patch.note = "too large to show, or unreadable";
  } else if (is_binary(*before) || is_binary(*after)) {
    patch.note = *before == *after ? "" : fmt::format("binary, {} to {} bytes", before->size(), after->size());
  } else {
    git_diff_options options{};
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT;
    const auto made = make_git(git_patch_free, "cannot compare", [&](git_patch** out) {
      return git_patch_from_buffers(out, before->data(), before->size(), nullptr, after->data(), after->size(), nullptr,
                                    &options);
    });
    check_git(git_patch_print(made.get(), take_line, &patch), "cannot compare");
  }
  return patch;
}

}  // namespace cordon
