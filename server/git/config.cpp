#include "git/config.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "os/error.hpp"
#include "os/path.hpp"
#include "os/resolve.hpp"

namespace cordon {
namespace {

/// Follows git's own grammar. Wherever git is more lenient, this gives up, which counts as harmful.
class ConfigReader {
 public:
  explicit ConfigReader(std::string_view text) : text_(text), size_(text.size()) {
    if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
  }

  std::optional<std::vector<GitSetting>> read() {
    std::vector<GitSetting> settings;
    GitSetting current;
    while (!text_.empty()) {
      if (accept(' ') || accept('\t') || accept('\n') || skip_comment()) continue;
      if (accept('[')) {
        if (!read_header(current)) return std::nullopt;
        continue;
      }
      current.begin = size_ - text_.size();
      current.key = read_name("-");
      if (current.section.empty() || current.key.empty() || !read_value(current.value)) return std::nullopt;
      current.end = size_ - text_.size();
      settings.push_back(current);
    }
    return settings;
  }

 private:
  bool accept(char c) {
    if (c == '\n' && text_.starts_with("\r\n")) text_.remove_prefix(1);
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }

  char take() {
    const char c = text_.front();
    text_.remove_prefix(1);
    return c;
  }

  bool skip_comment() {
    if (!accept('#') && !accept(';')) return false;
    text_.remove_prefix(std::min(text_.find('\n'), text_.size()));
    return true;
  }

  void skip_blanks() { text_.remove_prefix(std::min(text_.find_first_not_of(" \t"), text_.size())); }

  std::string read_name(std::string_view extra) {
    std::string name;
    while (!text_.empty() &&
           (std::isalnum(static_cast<unsigned char>(text_[0])) != 0 || contains(extra, text_.substr(0, 1)))) {
      name += take();
    }
    return lower(name);
  }

  bool read_header(GitSetting& setting) {
    setting.section = read_name("-.");
    setting.subsection.reset();
    skip_blanks();
    if (accept('"')) {
      setting.subsection.emplace();
      while (!accept('"')) {
        accept('\\');
        if (text_.empty() || text_[0] == '\n') return false;
        *setting.subsection += take();
      }
    }
    return !setting.section.empty() && accept(']');
  }

  bool read_value(std::string& value) {
    skip_blanks();
    value = "true";
    if (!accept('=')) return text_.empty() || accept('\n');
    value.clear();
    std::string blanks;
    bool quoted = false;
    while (!text_.empty() && !accept('\n')) {
      if (!quoted && skip_comment()) continue;
      const char c = take();
      if (!quoted && (c == ' ' || c == '\t')) {
        if (!value.empty()) blanks += c;
        continue;
      }
      value += std::exchange(blanks, "");
      if (c == '"') {
        quoted = !quoted;
      } else if (c != '\\') {
        value += c;
      } else if (!accept('\n')) {
        const size_t escape = text_.empty() ? std::string_view::npos : std::string_view("ntb\"\\").find(take());
        if (escape == std::string_view::npos) return false;
        value += "\n\t\b\"\\"[escape];
      }
    }
    return !quoted;
  }

  std::string_view text_;
  size_t size_;
};

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') result += '\\';
    result += c == '\n' ? 'n' : c;
  }
  return result + '"';
}

/// "ext::COMMAND" and unknown schemes run a helper, and a leading dash becomes an option of ssh.
bool is_plain_url(const std::string& url) {
  const size_t scheme = url.find("://");
  if (scheme != std::string::npos && !is_one_of(url.substr(0, scheme), {"http", "https", "ssh", "git", "file"}))
    return false;
  return !url.starts_with('-') && url.find("::") >= url.find('[');
}

/// A push runs the hooks of a local repository, and the agent can arm one in its temp directory or a layer.
bool leads_into_sandbox(const std::string& url, const std::string& file) {
  if (contains(url, "://") && !url.starts_with("file://")) return false;
  const std::string typed =
      percent_decoded(url.starts_with("file://") ? url.substr(std::min(url.find('/', 7), url.size())) : url);
  const std::string path = absolute(typed, file.substr(0, file.find("/.git/")), "/");
  Strings readings{normalize(path)};
  try {
    readings.push_back(resolve(path).path);
  } catch (const Error&) {
    return true;
  }
  return std::any_of(readings.begin(), readings.end(), [](const std::string& each) {
    const Strings places{"/proc/*", "*/tmp/cordon-*", "*/cordon/sessions/*", "*/cordon/caches/*", "*/cordon-caches/*"};
    return std::any_of(places.begin(), places.end(), [&](const auto& place) { return wildcard_match(place, each); });
  });
}

/// A submodule's work tree lies in the checkout that holds its git directory, and in no dot directory there.
bool is_submodule_work_tree(const std::string& value, const std::string& file) {
  const size_t git = file.find("/.git/");
  if (git == std::string::npos || !contains(file, "/modules/") || value.starts_with('/')) return false;
  const std::string checkout = file.substr(0, git + 1);
  const std::string tree = normalize(join_path(parent_of(file), value));
  return tree.starts_with(checkout) && !contains(tree.substr(git), "/.");
}

}  // namespace

std::string GitSetting::name() const { return section + (subsection ? "." + *subsection : "") + "." + key; }

std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;

  return ConfigReader(text).read();
}

std::string format_git_config(const std::vector<GitSetting>& settings) {
  std::string text;
  std::string open_header;
  for (const GitSetting& setting : settings) {
    const std::string header =
        "[" + setting.section + (setting.subsection ? " " + in_quotes(*setting.subsection) : "") + "]\n";
    if (header != open_header) text += open_header = header;
    text += "\t" + setting.key + " = " + in_quotes(setting.value) + "\n";
  }
  return text;
}

bool is_harmless(const GitSetting& setting, const std::string& file) {
  // "section.*.key" stands for any subsection.
  static const Strings kHarmless = split(
      "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks "
      "core.precomposeunicode core.autocrlf core.eol core.safecrlf core.sparsecheckout core.sparsecheckoutcone "
      "core.quotepath core.untrackedcache core.commitgraph core.longpaths extensions.objectformat "
      "extensions.refstorage extensions.worktreeconfig extensions.relativeworktrees user.name user.email "
      "init.defaultbranch commit.gpgsign tag.gpgsign pull.rebase pull.ff push.default push.autosetupremote "
      "fetch.prune merge.ff merge.conflictstyle rebase.autosquash rebase.autostash rerere.enabled gc.auto "
      "index.sparse index.version color.ui advice.detachedhead lfs.repositoryformatversion submodule.active "
      "submodule.recurse submodule.*.active submodule.*.branch branch.*.merge branch.*.rebase branch.*.description "
      "remote.*.fetch remote.*.push remote.*.mirror remote.*.prune remote.*.tagopt remote.*.promisor "
      "remote.*.partialclonefilter remote.*.gh-resolved remote.*.followremotehead branch.*.vscode-merge-base "
      "branch.*.gh-merge-base branch.*.github-pr-owner-number branch.*.github-pr-base-branch author.name author.email "
      "committer.name committer.email user.useconfigonly branch.autosetupmerge branch.autosetuprebase",
      ' ');
  const std::string name = setting.section + (setting.subsection ? ".*." : ".") + setting.key;
  if (is_one_of(name, {"remote.*.url", "remote.*.pushurl", "submodule.*.url", "branch.*.remote", "branch.*.pushremote",
                       "remote.pushdefault"})) {
    return is_plain_url(setting.value) && !leads_into_sandbox(setting.value, file);
  }
  if (name == "core.worktree") return is_submodule_work_tree(setting.value, file);
  return std::count(kHarmless.begin(), kHarmless.end(), name) > 0;
}

std::string merge_git_config(const std::string& base, const std::string& changed, const std::string& real,
                             const std::function<bool(const GitSetting&)>& may_move) {
  const auto old = parse_git_config(base);
  const auto now = parse_git_config(changed);
  const auto present = parse_git_config(real);
  if (!old || !now || !present) return real;
  using ByName = std::map<std::string, std::vector<GitSetting>>;
  const auto by_name = [](const std::vector<GitSetting>& settings) {
    ByName names;
    for (const GitSetting& setting : settings) names[setting.name()].push_back(setting);
    return names;
  };
  ByName before = by_name(*old);
  ByName after = by_name(*now);
  ByName theirs = by_name(*present);
  const auto movable = [&](const std::vector<GitSetting>& settings) {
    return std::all_of(settings.begin(), settings.end(), may_move);
  };
  // Where the user has changed the same key, theirs stays.
  const auto moves = [&](const GitSetting& setting) {
    const std::string name = setting.name();
    return before[name] != after[name] && before[name] == theirs[name] && movable(before[name]) && movable(after[name]);
  };
  std::string text = real;
  for (auto setting = present->rbegin(); setting != present->rend(); ++setting) {
    if (!moves(*setting)) continue;
    const size_t start = text.find_last_not_of(" \t", setting->begin - 1) + 1;
    text.replace(start, setting->end - start, text[start - 1] == '\n' ? "" : "\n");
  }
  std::vector<GitSetting> added;
  std::copy_if(now->begin(), now->end(), std::back_inserter(added), moves);
  if (!added.empty() && !text.empty() && !text.ends_with('\n')) text += '\n';
  return text + format_git_config(added);
}

}  // namespace cordon
