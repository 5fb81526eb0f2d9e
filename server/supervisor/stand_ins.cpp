#include "supervisor/stand_ins.hpp"

#include "git/checkout.hpp"
#include "git/names.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "policy/redact.hpp"

namespace cordon {
namespace {

std::string some_of(const Policy& policy, const Strings& paths) {
  constexpr size_t kNamed = 3;
  Strings names;
  for (size_t i = 0; i < std::min(paths.size(), kNamed); ++i) names.push_back(display_path(policy, paths[i]));
  return join(names, ", ") + (paths.size() > kNamed ? fmt::format(" and {} more", paths.size() - kNamed) : "");
}

}  // namespace

StandIns::StandIns(SessionDir session, const SessionState& record, Backend& backend, Announce announce)
    : session_(std::move(session)),
      project_(record.project),
      home_(record.home),
      temp_(record.temp),
      backend_(backend),
      announce_(std::move(announce)),
      layers_(record.home),
      git_configs_(record.temp, session_.file("held")) {
  const std::string checkout = checkout_of(project_, home_);
  if (!checkout.empty() && backend.guards_inside_writable()) drift_.emplace(checkout, session_.directory());
}

bool StandIns::provide(const Policy& policy) {
  for (const auto& root : policy.layers) {
    if (layers_.find(root) != nullptr) continue;
    try {
      Layer layer = Layer::prepare(session_, root);
      if (root == home_) take_caches(layer, session_.state(), project_);
      backend_.open_layer(root, layer.place());
      layers_.add(std::move(layer));
    } catch (const Error& error) {
      session_.update([&](SessionState& record) { record.failed_layers[root] = error.what(); });
      return false;
    }
  }
  if (policy.no_home_layer.empty() || caches_) return true;
  const PrivateCaches& caches = caches_.emplace(session_.state(), project_, home_);
  session_.update([&](SessionState& record) { record.caches = caches.directory; });
  return false;
}

void StandIns::add_redacted(Survey& survey, const Policy& policy) {
  for (const auto& path : policy.redacted) {
    const auto found = survey.files.find(path);
    if (found == survey.files.end() || found->second != FileType::File) continue;
    const Walk parent = Walk::to(policy, parent_of(path));
    if (parent.view() == View::Hidden || !parent.into(name_of(path), false).access().read->redacts) continue;
    const std::string copy = fmt::format("{}/bin/{:016x}{}", temp_, name_hash(path), name_of(path));
    const std::string stamp = file_stamp(path);
    if (redacted_stamps_[path] != stamp)
      replace_file(copy, without_credentials(read_untrusted(path, kMaxDocument).value_or("")));
    redacted_stamps_[path] = stamp;
    survey.redacted_files[path] = copy;
  }
}

void StandIns::add_to(Survey& survey, const Policy& policy) {
  add_redacted(survey, policy);
  if (backend_.name() != "linux") return;
  for (const auto& [path, type] : survey.files) {
    if (type != FileType::File || !path.ends_with("/config") || !takes_harmless_changes(policy, path)) continue;
    if (auto link = git_configs_.link_for(path); !link.empty()) survey.redirected_files[path] = std::move(link);
  }
}

void StandIns::drain_events(const Policy& policy, const std::set<std::string>& guarded) {
  for (const auto& refusal : git_configs_.sync(policy)) {
    const std::string path = display_path(policy, refusal.file);
    const std::string rule =
        fmt::format("only harmless keys reach git's configuration, and not {}", join(refusal.keys, ", "));
    announce_("held", {{"path", refusal.file}, {"rule", rule}, {"kept_at", refusal.kept_at}},
              fmt::format("kept a change out of {}: {}. To accept it, the user can type: /cordon:apply {}", path, rule,
                          path));
  }
  announce_layered(policy, layers_.drain_events());
  const Strings behind = drift_ ? drift_->look(policy, guarded) : Strings{};
  if (behind.empty()) return;
  const std::string place = Walk::to(policy, behind.front(), Via::Command, false).marked_at();
  announce_(
      "drift", {{"paths", behind}},
      fmt::format("git could not update the protected {}, so the checkout differs there from what git expects. To "
                  "mend it, the user can type: /cordon:allow write {} --once; then restore those files with git",
                  some_of(policy, behind), display_path(policy, place)));
}

void StandIns::announce_layered(const Policy& policy, const Strings& changed) {
  Strings paths;
  for (const auto& path : changed) {
    // With the project or a repository in a layer, all work there is held, and once is enough to say so.
    const std::string whole =
        within(path, project_) ? project_ : (is_in_git(path) ? parent_of(git_directory_of(path)) : path);
    if (whole == path || told_of_.insert(whole).second) paths.push_back(whole);
  }
  if (paths.empty()) return;
  const std::string text = fmt::format(
      "changes to {} are held in a layer: the sandbox sees them, and the real files are "
      "unchanged until the user types /cordon:apply. /cordon:diff shows them",
      some_of(policy, paths));
  paths.resize(std::min<size_t>(paths.size(), 20));
  announce_("layered", {{"paths", paths}}, text);
}

bool StandIns::differs_at(const Policy& policy, const std::string& path) const {
  const FileRule* own = Walk::to(policy, path, Via::Tool).layer();
  if (own != nullptr && layers_.find(own->path)->differs_at(path)) return true;
  return std::any_of(policy.layers.begin(), policy.layers.end(), [&](const std::string& root) {
    return root != path && within(root, path) && layers_.find(root)->differs_at(root);
  });
}

void StandIns::finish() {
  if (const Layer* home = layers_.find(home_)) hand_on_caches(*home, session_.state(), project_);
  caches_.reset();
}

}  // namespace cordon
